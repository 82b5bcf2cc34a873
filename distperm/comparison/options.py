"""The options of a permutation test of each gene."""

from typing import Annotated, Literal

from pydantic import Field

from distperm.options.base import Seed
from distperm.options.cohort import CohortOptions

KeepSuspects = Annotated[bool, Field(description="Go on although a sample's explanatory values look broken.")]
Alternative = Literal["greater", "less", "two-sided"]


class PermutationOptions(CohortOptions):
    """How each gene is tested."""

    method: Literal["auto", "fixed"] = Field(
        "auto", description="auto enumerates, samples and estimates tails; fixed gives every gene the same draws."
    )
    permutations: int = Field(10_000, ge=1, le=10**9, description="Draws per gene; with auto, before a tail estimate.")
    seed: Seed = 0
    fdr: Literal["bh", "by", "discrete"] = Field("bh", description="How q-values are computed.")
    fwer: bool = Field(False, description="Add p_fwer: max-T for t with no gaps or covariates, else Holm.")


class ComparisonOptions(PermutationOptions):
    """How each gene is tested."""

    alternative: Alternative | None = Field(
        None, description="By default greater; less for a rule that labels low values; two-sided with by_column."
    )
    min_group: int = Field(2, ge=1, description="Samples that a gene needs in each group.")
    tail_depth: int = Field(12, ge=6, le=1000, description="copa, ort, most and lsoss resolve p down to 10^-N.")

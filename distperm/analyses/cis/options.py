"""The options of `cis`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from distperm.analyses.cis.catalog import CAUSES
from distperm.comparison.options import Alternative, KeepSuspects, PermutationOptions
from distperm.options.base import OneOrMore, choose, flag
from distperm.options.matrices import with_prefix
from distperm.stats.correlation.catalog import CORRELATIONS, DEFAULT_CORRELATION

_CopyNumber = with_prefix("copy_number_", "the copy number")
_Methylation = with_prefix("methylation_", "the methylation")
_Mutations = with_prefix("mutations_", "the mutation table")
_By = with_prefix("by_", "the explanatory matrix")


class CisOptions(PermutationOptions, _CopyNumber, _Methylation, _Mutations, _By):  # type: ignore[misc, valid-type]
    """Test each gene against its own copy number, methylation and mutations, and name the drivers of focal peaks.

    Pick `cis` to test every gene against the values themselves, and `explain` to compare two groups that you define.
    """

    command = "cis"

    copy_number: OneOrMore = Field(None, description="Copy number: a matrix, GISTIC's calls, or segments.")
    methylation: OneOrMore = Field(None, description="Methylation matrix. A gene's probes are averaged.")
    mutations: OneOrMore = Field(None, description="Mutations: a MAF, or a matrix.")
    by: OneOrMore = Field(None, description="Any other matrix of the same genes.")
    statistic: Annotated[str, BeforeValidator(lambda name: choose(name, CORRELATIONS))] = Field(
        DEFAULT_CORRELATION, description=f"{', '.join(CORRELATIONS)}."
    )
    alternative: Alternative | None = Field(
        None, description="For all causes. By default greater for copy number, less for methylation, else two-sided."
    )
    copy_number_scale: Literal["log2", "ratio", "copies", "calls"] | None = Field(
        None, description="Log2 ratios, linear ratios, total copy numbers or calls; by default as the values look."
    )
    min_carriers: int = Field(2, ge=1, description="Mutated samples that a gene needs for a test of its mutations.")
    keep_suspect_samples: KeepSuspects = False
    fdr: Literal["bh", "by"] = Field("bh", description="How each cause's q-values are computed.")
    fwer: bool = Field(False, description="Add p_fwer, by Holm's method.")

    @property
    def alternatives(self) -> dict[str, str]:
        """The side to test, for each cause that was given."""
        given = [name for name in CAUSES if getattr(self, name) is not None]
        return {name: self.alternative or CAUSES[name].alternative for name in given}

    @model_validator(mode="after")
    def _has_causes(self) -> Self:
        if not self.alternatives:
            raise ValueError(f"Give at least one cause: {', '.join(map(flag, CAUSES))}")
        return self

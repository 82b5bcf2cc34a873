"""The options of `trans`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from distperm.comparison.options import KeepSuspects
from distperm.options.base import OneOrMore, Seed, choose, comma_list
from distperm.options.cohort import CohortOptions
from distperm.options.matrices import with_prefix
from distperm.stats.correlation.catalog import DEFAULT_CORRELATION

_ADJUSTMENTS = "cis", "instability"
_CopyNumber = with_prefix("copy_number_", "the copy number")


def _adjustments(value: Any) -> list[str]:
    chosen = {choose(name, (*_ADJUSTMENTS, "none")) for name in comma_list(value)}
    if "none" in chosen and len(chosen) > 1:
        raise ValueError("none cannot be combined with an adjustment")
    return sorted(chosen) or ["none"]


class TransOptions(CohortOptions, _CopyNumber):  # type: ignore[misc, valid-type]
    """Test every locus of copy number against every gene on the other chromosomes, and find the hotspots.

    Pick `trans` to ask what a gain or loss does to the rest of the genome, and `cis` for the genes inside it.
    """

    command = "trans"

    copy_number: OneOrMore = Field(description="Copy number: a matrix, GISTIC's calls, or segments.")
    adjust: Annotated[list[str], BeforeValidator(_adjustments)] = Field(
        list(_ADJUSTMENTS),
        description="What to regress out: cis (the gene's own copy number), instability (the sample's), both, or none.",
    )
    statistic: Annotated[str, BeforeValidator(lambda name: choose(name, (DEFAULT_CORRELATION, "pearson")))] = Field(
        DEFAULT_CORRELATION, description="normal-scores, or pearson for the expression values themselves."
    )
    permutations: int = Field(1_000, ge=1, le=10**7, description="Shuffles of the samples, shared by all genes.")
    seed: Seed = 0
    copy_number_scale: Literal["log2", "ratio", "copies", "calls"] | None = Field(
        None, description="Log2 ratios, linear ratios, total copy numbers or calls; by default as the values look."
    )
    keep_suspect_samples: KeepSuspects = False

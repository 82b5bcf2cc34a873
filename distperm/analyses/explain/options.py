"""The options of `explain`."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from distperm.comparison.options import ComparisonOptions, KeepSuspects
from distperm.options.base import COLUMN, Metavar, OneOrMore, as_list, choose
from distperm.options.matrices import with_prefix
from distperm.options.syntax import RULES, parse_rule, usage
from distperm.stats.catalog import WITHOUT_CALLS

_Rule = Annotated[str, AfterValidator(lambda rule: str(parse_rule(rule)))]
_ByOptions = with_prefix("by_", "the explanatory matrix")


class ExplainOptions(ComparisonOptions, _ByOptions):  # type: ignore[misc, valid-type]
    """Find the genes whose expression follows an explanatory measurement, such as their copy number.

    Pick `explain` to compare two groups, such as amplified against the rest, and `cis` to use the values themselves.
    """

    command = "explain"

    by: OneOrMore = Field(None, description="Explanatory matrix, segments or MAF. Several files are joined.")
    by_column: Annotated[str | None, COLUMN] = Field(
        None, description="Sheet column to use for all genes, instead of by."
    )
    label: Annotated[_Rule | None, Metavar("RULE")] = Field(
        None, description=f"Who is in group 1: {usage(RULES)}. By default top:0.05, or what suits discrete calls."
    )
    neutral: Annotated[tuple[float, float] | None, Metavar("LOW:HIGH")] = Field(
        None, description="LOW:HIGH. Group 0 is only the values in this range."
    )
    statistic: Annotated[
        str | Callable[..., Any], BeforeValidator(lambda name: name if callable(name) else choose(name, WITHOUT_CALLS))
    ] = Field("snr", description=f"{', '.join(WITHOUT_CALLS)}; in Python also a function of (group1, group0, axis).")
    keep_suspect_samples: KeepSuspects = False

    @field_validator("neutral", mode="before")
    @classmethod
    def _range(cls, value: Any) -> Any:
        if value is None:
            return None
        ends = value.split(":") if isinstance(value, str) else as_list(value)
        if len(ends) == 2:
            ends = [limit if end in (None, "") else end for end, limit in zip(ends, ("-inf", "inf"), strict=True)]
        if len(ends) != 2 or not float(str(ends[0])) <= float(str(ends[1])):
            raise ValueError("write it as LOW:HIGH, with LOW at most HIGH")
        return ends

    @model_validator(mode="after")
    def _one_explanatory(self) -> Self:
        if (self.by is None) == (self.by_column is None):
            raise ValueError("Give either --by, an explanatory matrix, or --by-column, a column of the sample sheet")
        if self.by_column and (self.by_quality_mask or self.by_reference is not None):
            raise ValueError("by_reference and by_quality_mask need a matrix in --by")
        return self

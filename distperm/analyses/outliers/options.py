"""The options of `outliers`."""

import shlex
from functools import partial
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from distperm.comparison.options import ComparisonOptions
from distperm.options.base import COLUMN, Names, Text, choose, comma_list
from distperm.stats.catalog import RARE, WITH_CALLS

DEFAULT_STATISTIC = "lsoss"
FEWEST_CASES = 40
"""For a run with no controls."""


def _outlier_statistics(value: Any, also: tuple[str, ...] = ()) -> list[str]:
    names = [choose(name, (*WITH_CALLS, *also, "all")) for name in comma_list(value) or [""]]
    return list(WITH_CALLS if "all" in names else dict.fromkeys(names))


OutlierStatistics = Annotated[list[str], BeforeValidator(_outlier_statistics)]
_WithRare = Annotated[list[str], BeforeValidator(partial(_outlier_statistics, also=(RARE.name,)))]


class OutliersOptions(ComparisonOptions):
    """Find the genes that are switched on or off in only some of the cases, with or without controls."""

    command = "outliers"

    group: Annotated[str | None, COLUMN] = Field(
        None, description="Sheet column that tells cases from controls. Without it, every sample is a case."
    )
    case: Text | None = Field(None, description="Its value for the cases; VALUE,VALUE means either.")
    control: Text | None = Field(None, description="Its value or values for the controls; by default all others.")
    statistic: _WithRare = Field(
        [DEFAULT_STATISTIC], description=f"Any of {','.join(WITH_CALLS)}, or all. With no group it is {RARE.name}."
    )
    copa_quantile: float = Field(0.9, gt=0, le=1, description="The quantile of the cases that copa takes.")
    min_group: int = Field(2, ge=2, description="Samples that a gene needs in each group.")
    show_columns: Names = Field([], description="Sheet columns to keep in the result, for subtypes.")

    @property
    def cases(self) -> tuple[str, str]:
        """The column and its value for the cases, in a run with controls."""
        assert self.group is not None
        assert self.case is not None
        return self.group, self.case

    @model_validator(mode="before")
    @classmethod
    def _default_without_controls(cls, values: dict[str, Any]) -> dict[str, Any]:
        return values if values.get("group") is not None else {"statistic": RARE.name} | values

    @model_validator(mode="after")
    def _controls_or_none(self) -> Self:
        if self.group is None:
            if self.case is not None or self.control is not None:
                raise ValueError("--case and --control are values of a sheet's column. Name it with --group")
            if compared := [name for name in self.statistic if name in WITH_CALLS]:
                raise ValueError(
                    f"--statistic {','.join(compared)} compares cases with controls. Add --samples, --group and "
                    "--case, or leave --statistic out to use the cases alone"
                )
        elif self.case is None:
            raise ValueError(f"Add --case, with the value of {self.group!r} that marks the cases")
        elif RARE.name in self.statistic:
            raise ValueError(
                f"{RARE.name} uses the cases alone. In place of --group and --case, give "
                f"--where {shlex.quote(f'{self.group}={self.case}')}"
            )
        return self

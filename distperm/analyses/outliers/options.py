"""The options of `outliers`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from distperm.comparison.options import ComparisonOptions
from distperm.options.base import COLUMN, Names, Text, choose, comma_list
from distperm.stats.catalog import WITH_CALLS

DEFAULT_STATISTIC = "lsoss"


def _outlier_statistics(value: Any) -> list[str]:
    names = [choose(name, (*WITH_CALLS, "all")) for name in comma_list(value) or [""]]
    return list(WITH_CALLS if "all" in names else dict.fromkeys(names))


OutlierStatistics = Annotated[list[str], BeforeValidator(_outlier_statistics)]


class OutliersOptions(ComparisonOptions):
    """Find the genes that are activated in only some of the cases."""

    command = "outliers"

    group: Annotated[str, COLUMN] = Field(description="Sheet column that tells cases from controls.")
    case: Text = Field(description="Its value for the cases; VALUE,VALUE means either.")
    control: Text | None = Field(None, description="Its value or values for the controls; by default all others.")
    statistic: OutlierStatistics = Field([DEFAULT_STATISTIC], description=f"Any of {','.join(WITH_CALLS)}, or all.")
    copa_quantile: float = Field(0.9, gt=0, le=1, description="The quantile of the cases that copa takes.")
    min_group: int = Field(2, ge=2, description="Samples that a gene needs in each group.")
    show_columns: Names = Field([], description="Sheet columns to keep in the result, for subtypes.")

"""The options of `subtypes`."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from distperm.options.base import Mark, Names, Seed, Source, choose
from distperm.options.running import Running
from distperm.options.sheets import SheetOptions
from distperm.stats.catalog import WITH_CALLS

_Statistic = Annotated[str, BeforeValidator(lambda name: choose(name, WITH_CALLS))]


class SubtypesOptions(SheetOptions, Running):
    """Find the classes of cases that share their outlier genes."""

    command = "subtypes"

    outliers: Annotated[Source, Mark.ARGUMENT, Mark.RESULT] = Field(description="A result of the outliers analysis.")
    statistic: Annotated[_Statistic | None, Mark.OWN] = Field(
        None, description="Whose calls to use; by default lsoss, or the only one in the result."
    )
    max_p: float | None = Field(None, gt=0, le=1, description="Use the genes with a p-value below this; 0.05 if unset.")
    max_q: float | None = Field(None, gt=0, le=1, description="Select genes by q-value instead.")
    bootstraps: int = Field(5000, ge=1, le=10**7, description="Resamples of the genes, for the subtrees' support.")
    shuffles: int = Field(500, ge=40, le=10**6, description="Null data sets behind each of the two p-values.")
    show_columns: Names = Field([], description="Sheet columns to draw beside the tree and count per class.")
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_selection(self) -> Self:
        if self.max_p is not None and self.max_q is not None:
            raise ValueError("Give --max-p or --max-q, not both")
        return self

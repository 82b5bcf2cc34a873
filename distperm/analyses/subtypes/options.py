"""The options of `subtypes`."""

import os
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from distperm.options.base import Mark, Names, Seed, Source, Sources, as_list, choose, flag
from distperm.options.cohort import CohortOptions
from distperm.options.running import Running
from distperm.options.sheets import SheetOptions
from distperm.stats.catalog import WITH_CALLS

_Statistic = Annotated[str, BeforeValidator(lambda name: choose(name, (*WITH_CALLS, "rare")))]
_OF_A_MATRIX = CohortOptions.model_fields.keys() - SheetOptions.model_fields.keys() - Running.model_fields.keys()
_OF_CALLS = {"outliers", "statistic", "max_p", "max_q"}


def _is_result(source: Any) -> bool:
    from distperm.runs.result import BaseResult  # These are slow to load.
    from distperm.store.paths import StorePath

    if not isinstance(source, str | os.PathLike):
        return isinstance(source, BaseResult)
    if not os.fspath(source).strip():
        return True
    place = StorePath.of(os.path.expanduser(source))
    if place.is_web:
        return (place / "run.json").exists()
    return place.is_folder() and not {"run.json", "runs"}.isdisjoint(place.children())


class SubtypesOptions(CohortOptions):
    """Find classes of cases, in a result of outliers or straight from an expression matrix."""

    command = "subtypes"

    outliers: Annotated[Source, Mark.ARGUMENT, Mark.RESULT] = Field(
        description="A result of the outliers analysis or, by position, an expression matrix."
    )
    expression: Annotated[Sources, Mark.CONFIG_ONLY] = Field(
        [], description="One or more expression matrices, in place of outliers."
    )
    model: Literal["mixture", "tree"] = Field(
        "mixture", description="A mixture of Gaussians, or the paper's tree of shared outlier genes."
    )
    statistic: Annotated[_Statistic | None, Mark.OWN] = Field(
        None, description="Whose calls to use; by default lsoss, or the only one in the result."
    )
    max_p: float | None = Field(None, gt=0, le=1, description="Use the genes with a p-value below this; 0.05 if unset.")
    max_q: float | None = Field(None, gt=0, le=1, description="Select genes by q-value instead.")
    max_genes: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="Genes in the mixture; by default a matrix's 500 most variable, or a result's first 2,000.",
    )
    bootstraps: int = Field(5000, ge=1, le=10**7, description="Resamples of the genes, for the subtrees' support.")
    shuffles: int = Field(500, ge=40, le=10**6, description="Null data sets behind each of a subtree's two p-values.")
    show_columns: Names = Field([], description="Sheet columns to draw beside the classes and count in each.")
    seed: Seed = 0
    strata: ClassVar[None] = None  # type: ignore[misc]
    covariates: ClassVar[list[str]] = []  # type: ignore[misc]

    @classmethod
    def in_config(cls, defaults: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        """Join an analysis's options with those of a config's defaults that suit its kind of input."""
        from_result = "outliers" in own or ("outliers" in defaults and "expression" not in own)
        unsuited = _OF_A_MATRIX if from_result else _OF_CALLS
        return {"expression": []} | {key: value for key, value in defaults.items() if key not in unsuited} | own

    @model_validator(mode="before")
    @classmethod
    def _sort_input(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The one argument is either kind of input, unless `expression` is named too."""
        given = as_list(values.get("outliers"))
        if "expression" not in values and given and not (len(given) == 1 and _is_result(given[0])):
            return values | {"outliers": None, "expression": given}
        return {"outliers": None} | values

    @model_validator(mode="after")
    def _suit_the_input(self) -> Self:
        if (self.outliers is None) == (not self.expression):
            raise ValueError("Give either `outliers`, a result of that analysis, or `expression`, a matrix")
        if self.max_p is not None and self.max_q is not None:
            raise ValueError("Give --max-p or --max-q, not both")
        if self.expression and self.model == "tree":
            raise ValueError("--model tree needs outlier calls. Run `outliers` on the matrix, and give its result")
        unsuited = (_OF_CALLS if self.expression else _OF_A_MATRIX) & self.model_fields_set
        for name in sorted(unsuited):
            if repr(getattr(self, name)) not in ("None", repr(type(self).model_fields[name].default)):
                raise ValueError(
                    f"{flag(name)} needs a result of `outliers`, and the input is no such result"
                    if self.expression
                    else f"{flag(name)} is for a matrix, and the input is a result. Give it to `outliers` instead"
                )
        return self

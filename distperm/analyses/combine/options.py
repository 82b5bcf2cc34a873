"""The options of `combine`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from distperm.options.base import Mark, Names, Source, Sources
from distperm.options.running import Running


class CombineOptions(Running):
    """Join the results of independent cohorts into one ranking of the genes."""

    command = "combine"

    results: Annotated[Sources, Mark.ARGUMENT, Mark.RESULT] = Field(
        description="Two or more results, all of explain, all of cis, or all of outliers with controls."
    )
    annotation: Annotated[Source, Mark.TABLE] = Field(
        None, description="Gene symbols and second ids, for results that name their genes in different ways."
    )
    names: Annotated[Names, Mark.OWN] = Field([], description="A name for each cohort; by default from its folder.")
    distinct_samples: Annotated[bool, Mark.OWN] = Field(
        False, description="The cohorts have different patients, although some ids, such as S1, are the same."
    )
    same_question: Annotated[bool, Mark.OWN] = Field(
        False, description="The cohorts compare the same groups, although their sheets have other words for them."
    )
    fdr: Annotated[Literal["bh", "by"], Mark.OWN] = Field("bh", description="How the combined q-values are computed.")

    @model_validator(mode="after")
    def _one_name_each(self) -> Self:
        if len(self.results) < 2:
            raise ValueError("Give two or more results to combine")
        if self.names and not len(self.names) == len(set(self.names)) == len(self.results):
            raise ValueError(f"--names needs {len(self.results)} different names, one for each result")
        return self

"""The options of `assign`."""

from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from distperm.options.base import Mark, Options, Source, Sources
from distperm.options.cohort import CohortOptions
from distperm.options.matrices import Steps


def _of_one_sample(steps: list[str]) -> list[str]:
    for step in steps:
        if step.startswith(("quantile", "center-genes", "drop-low")):
            raise ValueError(
                f"{step} would make a class depend on the other samples. Leave it to the model's own steps"
            )
    return steps


class _Model(Options):
    """As the last base, it gives the first argument."""

    subtypes: Annotated[Source, Mark.ARGUMENT, Mark.RESULT] = Field(description="A result of subtypes, by the mixture.")


class AssignOptions(CohortOptions, _Model):
    """Give new samples the classes of a stored result of subtypes."""

    command = "assign"

    expression: Annotated[Sources, Mark.ARGUMENT] = Field(
        min_length=1, description="One or more matrices, as the model's cohort was before its preprocessing."
    )
    preprocess: Annotated[Steps, AfterValidator(_of_one_sample), Mark.OWN] = Field(
        [], description="Steps that bring the values to the scale of the model's input. Its own steps follow unasked."
    )
    strata: ClassVar[None] = None  # type: ignore[misc]
    covariates: ClassVar[list[str]] = []  # type: ignore[misc]

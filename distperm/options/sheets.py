"""The options of a sample sheet, and of the choice of samples."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from distperm.options.base import COLUMN, Mark, Metavar, Names, OneOrMore, Options, Text, as_list


class SheetOptions(Options):
    """Where the sheet is, how it is read, and how sample ids are matched."""

    samples: Annotated[OneOrMore, Mark.TABLE] = Field(None, description="Sample sheet. Several are joined.")
    worksheet: str | None = Field(None, description="The worksheet that holds the sample sheet, in a workbook.")
    sample_column: Annotated[str | None, COLUMN] = Field(None, description="The sheet's column of sample ids.")
    join_on: Names = Field([], description="The columns of ids by which several sheets are joined: COLUMN,COLUMN.")
    missing_values: Names = Field([], description="Further values that mean missing in the sheet: VALUE,VALUE.")
    keep_values: Names = Field([], description="Placeholders, such as Unknown, to keep as real values of the sheet.")
    id_affixes: Names = Field([], description="Starts and ends of sample ids to ignore in matching, such as _RNA.")
    exact_ids: bool = Field(False, description="Match sample ids only where they are written alike.")


class SampleOptions(SheetOptions):
    """Which samples a run uses, and what it adjusts for."""

    exclude_samples: Names = Field([], description="Samples to leave out: ID,ID.")
    where: Annotated[dict[str, list[Text]], Mark.REPEATS, Metavar("COLUMN=VALUE")] = Field(
        {}, description="Keep only the samples with COLUMN=VALUE in the sheet; VALUE,VALUE means either."
    )
    duplicate_samples: Literal["error", "mean", "first"] = Field(
        "error", description="What to do with two columns for one sample."
    )
    strata: Annotated[str | None, COLUMN] = Field(
        None, description="Sheet column within whose values labels are shuffled."
    )
    covariates: Names = Field([], description="Sheet columns to adjust for, approximately: COLUMN,COLUMN.")

    @field_validator("where", mode="before")
    @classmethod
    def _conditions(cls, value: Any) -> dict[str, list[Any]]:
        if isinstance(value, dict):
            return {column: as_list(wanted) for column, wanted in value.items()}
        conditions: dict[str, list[Any]] = {}
        for condition in as_list(value):
            column, equals, wanted = str(condition).partition("=")
            if not equals:
                raise ValueError(f"write {condition!r} as COLUMN=VALUE")
            conditions.setdefault(column.strip(), []).append(wanted)
        return conditions

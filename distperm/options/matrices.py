"""The options of one matrix. A further matrix of an analysis gets the same ones under a prefix."""

from copy import copy
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, create_model, model_validator

from distperm.options.base import Mark, Names, Options, Source, Sources, flag
from distperm.options.syntax import STEPS, parse_step, usage

Steps = Annotated[Names, AfterValidator(lambda steps: [str(parse_step(step)) for step in steps])]
_FOR_ALL = ("variants",)


class Reading(Options):
    """How a matrix file is laid out. Each option settles what would otherwise be recognised."""

    layout: Literal["wide", "long", "segments", "maf", "per-sample"] | None = Field(
        None, description="The kind of table."
    )
    layer: str | None = Field(
        None, description="Which values to read: a value column, a worksheet, an AnnData layer or a Zarr variable."
    )
    samples_in_rows: bool = Field(False, description="The matrix has samples in rows.")
    genes_in_rows: bool = Field(False, description="The matrix has genes in rows, whatever its ids look like.")
    header: Literal["yes", "no"] | None = Field(None, description="Whether the table's first row names its columns.")
    id_column: str | None = Field(None, description="The column that holds the rows' ids.")
    ignore_columns: Names = Field([], description="Columns that describe the rows and hold no values: NAME,NAME.")
    keep_columns: Names = Field([], description="Columns to read as values, although they look like annotation.")
    decimal: Literal["point", "comma"] | None = Field(None, description="The decimal mark, where 1,234 is ambiguous.")
    segment_scale: Literal["log2", "ratio", "copies"] | None = Field(
        None, description="Whether segments hold log2 ratios, linear ratios or total copy numbers."
    )
    variants: Literal["altering", "truncating"] = Field("altering", description="Which calls of a MAF count as 1.")
    _prefix: str = PrivateAttr("")

    def flag(self, name: str) -> str:
        """Spell an option as the user must type it for this matrix: `--layer`, or `--by-layer`."""
        return flag(name if name in _FOR_ALL else self._prefix + name)

    def _under(self, prefix: str) -> Self:
        self._prefix = prefix
        return self

    @model_validator(mode="after")
    def _one_orientation(self) -> Self:
        if self.samples_in_rows and self.genes_in_rows:
            raise ValueError("Give --samples-in-rows or --genes-in-rows, not both")
        return self


class QualityLimit(Options):
    """A value becomes missing where all of these companion matrices are below the limit."""

    matrices: Sources = Field(min_length=1)
    below: float


class MatrixOptions(Reading):
    """How one matrix is read and preprocessed."""

    preprocess: Steps = Field([], description=f"Steps, in order: {usage(STEPS)}.")
    reference: Source = Field(None, description="Matrix to divide by, such as the green channel.")
    quality_mask: Annotated[list[QualityLimit], Mark.CONFIG_ONLY, Mark.PATH, Mark.INPUT] = Field(
        [], description="Limits on companion matrices: a list of {matrices, below}."
    )

    @property
    def reading(self) -> Reading:
        return Reading.check({name: getattr(self, name) for name in Reading.model_fields})._under(self._prefix)

    def prefix_of(self, option: str) -> str:
        """Give the prefix of the matrix that an input option names or accompanies: `by_` for `by_reference`."""
        prefixes = [name.removesuffix("preprocess") for name in type(self).model_fields if name.endswith("preprocess")]
        return max((prefix for prefix in prefixes if f"{option}_".startswith(prefix)), key=len)

    def reading_of(self, option: str) -> Reading:
        return self.of_matrix(self.prefix_of(option)).reading

    def of_matrix(self, prefix: str) -> "MatrixOptions":
        """Give the options of the matrix that has this prefix, such as `by_`."""
        names = {name: name if name in _FOR_ALL else prefix + name for name in MatrixOptions.model_fields}
        return MatrixOptions.check({name: getattr(self, own) for name, own in names.items()})._under(prefix)


class FurtherMatrix(Options):
    """The base of the classes that `with_prefix` makes."""


def with_prefix(prefix: str, matrix: str) -> Any:
    """Make a base class that has a further matrix's options."""
    fields: dict[str, Any] = {}
    for name, field in MatrixOptions.model_fields.items():
        twin = copy(field)
        twin.description = f"As {name}, for {matrix}."
        fields[prefix + name] = field.annotation, twin
    for name in _FOR_ALL:
        del fields[prefix + name]
    return create_model(f"{prefix}options", __base__=FurtherMatrix, __doc__=f"How {matrix} is read.", **fields)

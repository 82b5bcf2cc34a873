"""The options of `distperm plot`."""

from pathlib import PurePath
from typing import Annotated, Self

from pydantic import Field, model_validator

from distperm.options.base import Location, Mark, Metavar, Names, Options, Source

FORMATS = ("pdf", "svg", "png")


class PlotOptions(Options):
    """Write one of a result's figures as PDF, SVG or PNG."""

    result: Annotated[Source, Mark.ARGUMENT] = Field(description="A result folder.")
    out: Annotated[Location, Metavar("FILE")] = Field(description="The file, whose ending chooses the format.")
    gene: Names = Field([], description="The genes to draw, by id or symbol: ID,ID.")
    region: str | None = Field(None, description="The stretch to draw: 17q12 or chr17:37000000-38500000.")
    figure: str | None = Field(None, description="The figure's name. With none of these three, the names are listed.")
    label: Names = Field([], description="The genes to name in the figure, instead of the top ones: ID,ID.")
    statistic: str | None = Field(None, description="Which of several statistics to draw.")
    cause: str | None = Field(None, description="Which of several causes to draw.")
    peak: int | None = Field(None, ge=1, description="The peak or hotspot to draw, by its number.")
    set: Names = Field([], description="The gene sets to draw: NAME,NAME.")
    width: float | None = Field(None, ge=40, le=600, description="In millimetres. By default at most 183.")
    dpi: int = Field(600, ge=50, le=1200, description="The resolution of a PNG, and of crowded points in the others.")
    overwrite: bool = Field(False, description="Replace the file.")

    @property
    def format(self) -> str:
        return PurePath(str(self.out)).suffix[1:].lower()

    @model_validator(mode="after")
    def _one_figure(self) -> Self:
        if self.format not in FORMATS:
            raise ValueError("--out must end in .pdf, .svg or .png")
        if self.region and self.peak:
            raise ValueError("Give --region or --peak, not both")
        return self

"""The options of an analysis that reads an expression matrix."""

from typing import Annotated

from pydantic import Field

from distperm.options.base import Mark, Source, Sources
from distperm.options.matrices import MatrixOptions
from distperm.options.running import Running
from distperm.options.sheets import SampleOptions


class CohortOptions(SampleOptions, MatrixOptions, Running):
    """The expression, with its sheet and its annotation."""

    expression: Annotated[Sources, Mark.ARGUMENT] = Field(min_length=1, description="One or more expression matrices.")
    annotation: Annotated[Source, Mark.TABLE] = Field(
        None, description="Gene symbols and positions: TSV, BED, GTF, GFF3, refFlat or probeMap."
    )

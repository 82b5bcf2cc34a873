"""The options that every analysis has."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import Field

from distperm.options.base import Location, Mark, Metavar, Options, as_list
from distperm.options.matrices import QualityLimit


class Running(Options):
    """Where and how a job runs. None of this changes its result."""

    command: ClassVar[str]

    out: Location = Field(None, description="Folder or URL for the result.")
    cluster: Any = Field(
        None,
        description="threads (the default; opens no port), processes, a scheduler's address, a YAML file or, "
        "in Python, a Dask cluster.",
    )
    workers: int | None = Field(None, ge=1, description="How many; by default the cores that this job was given.")
    scratch: Annotated[Location, Metavar("URL")] = Field(
        None, description="Place for working arrays that all workers see; by default in out."
    )
    chunk_genes: int | None = Field(None, ge=1, description="Genes per task; by default from the samples and memory.")
    overwrite: bool = Field(False, description="Replace a result of other inputs or options.")
    history: bool = Field(False, description="Keep earlier runs beside a new one, and write what changed.")
    keep_runs: int | None = Field(None, ge=1, description="With history: how many runs to keep; by default all.")
    no_report: bool = Field(False, description="Do not draw report.html, or a config's index.html.")
    dry_run: bool = Field(False, description="Check the inputs and print the plan, but test nothing.")
    quiet: bool = Field(False, description="Print errors only.")

    def sources(self, option: str) -> Iterator[Any]:
        """Give each path or object in an input option."""
        for source in as_list(getattr(self, option)):
            yield from source.matrices if isinstance(source, QualityLimit) else [source]

    @classmethod
    def matrix_options(cls) -> list[str]:
        others = {*cls.marked(Mark.TABLE), *cls.marked(Mark.RESULT)}
        return [option for option in cls.marked(Mark.INPUT) if option not in others]

    @property
    def reads_matrix_files(self) -> bool:
        return any(isinstance(source, str) for option in self.matrix_options() for source in self.sources(option))

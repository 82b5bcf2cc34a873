"""What a dry run gives: the size of a plan."""

from dataclasses import dataclass
from typing import NamedTuple

from dask.utils import format_bytes

from distperm.narration import counted
from distperm.runtime.sizes import BASE_BYTES

_SMALL_FILES = 45
"""Metadata, ids, per-gene results and tables."""


class StagePreview(NamedTuple):
    """A stage's name, the label of its progress bar, and its number of tasks."""

    name: str
    label: str
    tasks: int


@dataclass(frozen=True, repr=False)
class Preview:
    """The plan of a run, as `dry_run` returns it. Sizes are in bytes, before compression."""

    stages: list[StagePreview]
    shape: tuple[int, int]
    chunk_genes: int
    cluster: str
    slots: int
    result_files: int
    result_bytes: int
    scratch_files: int
    scratch_bytes: int
    task_memory: int

    @property
    def tasks(self) -> int:
        """The number of tasks in all stages."""
        return sum(stage.tasks for stage in self.stages)

    def __repr__(self) -> str:
        lines = [
            f"Stages: {', '.join(f'{stage.name} ({stage.tasks:,})' for stage in self.stages) or 'none'}.",
            f"Tasks: about {self.tasks:,}, with {self.slots:,} at a time on {self.cluster}.",
        ]
        if self.chunk_genes:
            lines += [
                f"Chunks: {-(-self.shape[0] // self.chunk_genes):,}, of {counted(self.chunk_genes, 'gene')} by "
                f"{counted(self.shape[1], 'sample')}.",
                f"Files: about {self.result_files + _SMALL_FILES:,} in the result ({format_bytes(self.result_bytes)}), "
                f"and {self.scratch_files:,} in scratch ({format_bytes(self.scratch_bytes)}) besides parsed inputs.",
                f"Memory: up to {format_bytes(self.task_memory)} per worker thread, "
                f"and {format_bytes(BASE_BYTES)} per process.",
            ]
        return "\n".join(lines)

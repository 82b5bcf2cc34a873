"""Opening a run's matrices, and telling the user what they hold."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from distperm.data.parsed import ParsedInputs
from distperm.errors import examples
from distperm.inputs.arrays.containers import copy_matrix
from distperm.inputs.arrays.dask_arrays import store_from_workers
from distperm.inputs.genes.annotation import Annotation
from distperm.inputs.genes.ids import date_like
from distperm.inputs.matrices import holds_segments, open_matrix
from distperm.inputs.parts import Part, probe
from distperm.inputs.sources import names_that_count
from distperm.inputs.text.files import WORKBOOKS, extension
from distperm.narration import counted
from distperm.options.base import as_list
from distperm.options.cohort import CohortOptions
from distperm.options.matrices import Reading
from distperm.runtime.plan import Plan
from distperm.store.arrays import StoredArray
from distperm.store.matrices import Matrix
from distperm.store.paths import StorePath


def _may_be_segments(source: Any, reading: Reading) -> bool:
    if not isinstance(source, str):
        return holds_segments(source, reading)
    place = StorePath.of(source)
    # Looking into these would cost about as much as parsing them again.
    if place.is_web or place.is_folder() or extension(place) in WORKBOOKS:
        return True
    return isinstance(part := probe(place, reading), Part) and part.kind == "segments"


@dataclass(frozen=True)
class Loader:
    """What an analysis is given: the plan to add to, and the way to its inputs."""

    plan: Plan
    parsed: ParsedInputs | None = None
    content: Callable[[Any], str | None] = lambda _: None
    """Gives an input's hash, where the run has taken it."""
    used: list[str] = field(default_factory=list)
    """The keys of the parsed inputs that it has opened."""

    def matrix(
        self, source: Any, option: str, role: str, options: CohortOptions, annotation: Annotation | None
    ) -> Matrix:
        """Open one source of an option, or a list of them that make one matrix. `role` names an object in messages."""
        executor, reading, sources = self.plan.executor, options.reading_of(option), as_list(source)
        names = names_that_count(sources, reading) if len(list(options.sources(option))) > 1 else []
        # Segments become genes by the annotation.
        is_placed = annotation is not None and any(_may_be_segments(each, reading) for each in sources)
        positions = [options.annotation] * is_placed
        key = ParsedInputs.key(map(self.content, sources + positions), reading.model_dump(), names)
        key = self.parsed.sound_key(key) if self.parsed else key
        self.used.append(key)
        target = self.parsed.store(key) if self.parsed else None
        with self.plan.timed("Reading"), self.parsed.locks[key] if self.parsed else nullcontext():
            matrix = open_matrix(source, role, reading, target, annotation, executor.local_threads, executor)
            if not (executor.in_process or isinstance(source, str) or isinstance(matrix.values, StoredArray)):
                assert target is not None
                matrix = store_from_workers(matrix, target, executor) or copy_matrix(matrix, target)
        (genes, samples), note = matrix.values.shape, self.plan.narrator.note
        note(f"Read {matrix.name}: {counted(genes, 'gene')} in {counted(samples, 'sample')}.")
        for sentence in matrix.notes:
            note(sentence)
        if matrix.has_ids and (dates := date_like(matrix.genes["gene"])):
            note(
                f"{counted(len(dates), 'gene id')} in {matrix.name} look like dates made by a spreadsheet: "
                f"{examples(dates)}. They are kept as they are, and no symbol is guessed for them."
            )
        return matrix

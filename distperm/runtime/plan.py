"""The plan of a run. An analysis adds stages to it, and `compute` runs them as one Dask graph."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from distperm.clusters.executor import Executor
from distperm.clusters.graph import Call, Key
from distperm.narration import Narrator, counted
from distperm.runtime.preview import Preview, StagePreview
from distperm.runtime.refs import Ref, refs_in
from distperm.runtime.sizes import Sizes, choose_chunk_size, slices
from distperm.runtime.stage import Split, Stage
from distperm.store.arrays import StoredArray
from distperm.store.paths import StorePath
from distperm.store.provenance import digest
from distperm.store.tiles import Tiles, TilesInMemory

T = TypeVar("T")


@dataclass(frozen=True)
class Workspace:
    """Where a run keeps its files."""

    run: StorePath
    scratch: StorePath

    @property
    def store(self) -> StorePath:
        """The result's Zarr group."""
        return self.run / "result.zarr"

    @property
    def probe_files(self) -> tuple[StorePath, ...]:
        """Files that a worker must see before it writes."""
        return self.run / "plan.json", self.scratch / "visible"


def _call_with_results(function: Callable[..., T], *arguments: Any) -> T:
    return function(*(argument.get() if isinstance(argument, Ref) else argument for argument in arguments))


class Plan:
    """With no workspace, everything stays in memory."""

    def __init__(self, executor: Executor, narrator: Narrator, workspace: Workspace | None = None) -> None:
        self.executor, self.narrator, self.workspace = executor, narrator, workspace
        earlier = workspace and (workspace.run / "chunk.json").read_json()
        self.sizes, self.shape = Sizes(*earlier or (0, executor.slots)), (0, 0)
        self._record_sizes()
        if workspace:
            workspace.probe_files[1].write(b"")
        self.timings: Counter[str] = Counter()
        self.tasks = Counter(computed=0, resumed=0)
        self._stages: dict[Ref[Any], Stage] = {}
        self._results: dict[Ref[Any], Any] = {}
        self._counted: set[Ref[Any]] = set()
        self._notes: deque[str | Ref[list[str]]] = deque()
        self._fetch: list[Ref[Any]] = []
        self._outputs: list[tuple[int, int]] = []
        self._working: list[Tiles] = []

    def choose_sizes(self, shape: tuple[int, int], stored_genes: int, chunk_genes: int | None) -> None:
        """Size the tasks for a matrix, unless the user or an interrupted run already has."""
        self.shape, slots = shape, self.sizes.slots
        if not self.sizes.chunk_genes:
            chosen = chunk_genes or choose_chunk_size(shape, stored_genes, slots, self.executor.memory_per_slot)
            self.sizes = Sizes(chosen, slots)
            self._record_sizes()

    def _record_sizes(self) -> None:
        if self.workspace:
            (self.workspace.run / "chunk.json").write_json(self.sizes, durable=True)

    def chunks(self, genes: int) -> list[slice]:
        return slices(genes, self.sizes.chunk_genes)

    def _new_ref(self, name: str, *details: Any) -> Ref[Any]:
        """Name a stage by its place in the plan and all that it depends on, so that no receipt serves another."""
        return Ref(f"{name}-{digest([len(self._stages), *details])[:8]}")

    def stage(
        self,
        name: str,
        label: str,
        task: Callable[[slice], Any],
        blocks: Sequence[slice],
        returns: type[T],
        split: Split | None = None,
    ) -> Ref[T]:
        """Add a task for each block, and refer to their combined records. They wait for the references they hold."""
        needs, space = tuple(dict.fromkeys(refs_in(task))), self.workspace
        ref = self._new_ref(name, needs, blocks[0], blocks[-1])
        files = (space.scratch / "done" / ref.key, space.probe_files) if space else ()
        self._stages[ref] = Stage(ref, label, task, needs, blocks, returns, split, *files)
        return ref

    def derive(self, function: Callable[..., T], *arguments: Any) -> Ref[T]:
        """Add one task, which calls the function with each reference among the arguments replaced by its result."""
        task = partial(_call_with_results, function, *arguments)
        needs = tuple(dict.fromkeys(refs_in(task)))
        ref = self._new_ref(function.__name__.strip("_"), needs)
        self._stages[ref] = Stage(ref, "", task, needs)
        return ref

    def note(self, note: str | Ref[list[str]], *also_fetch: Ref[Any]) -> None:
        """Have the narrator note a sentence, or those that a task will give, after all earlier ones."""
        self._fetch += [ref for ref in (note, *also_fetch) if isinstance(ref, Ref)]
        self._notes.append(note)
        self._tell()

    def _tell(self) -> None:
        while self._notes and (isinstance(self._notes[0], str) or self._notes[0] in self._results):
            note = self._notes.popleft()
            for sentence in [note] if isinstance(note, str) else self._results[note]:
                self.narrator.note(sentence)

    def output(self, name: str, shape: tuple[int, ...], dtype: Any, dimensions: tuple[str, ...]) -> Any:
        """Make an array of the result that tasks fill by chunks of genes, its last axis but one."""
        chunks = *[1] * (len(shape) - 2), min(self.sizes.chunk_genes, shape[-2]), shape[-1]
        files = int(np.prod(np.ceil(np.divide(shape, chunks))))
        self._outputs.append((files, int(np.prod(shape)) * np.dtype(dtype).itemsize))
        if self.workspace is None:
            return np.empty(shape, dtype)
        return StoredArray.create(self.workspace.store / name, shape, chunks, dtype, dimensions)

    def tiles(self, shape: tuple[int, int], tile: tuple[int, int], dtype: Any) -> Tiles:
        """Make a working array that is written by rows and can be read by columns."""
        if self.workspace is None:
            self._working.append(TilesInMemory(StorePath(""), shape, tile, dtype, np.empty(shape, dtype)))
        else:
            self._working.append(Tiles(self.workspace.scratch / f"tiles-{len(self._working)}", shape, tile, dtype))
        return self._working[-1]

    @contextmanager
    def timed(self, label: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[label] += time.perf_counter() - start  # type: ignore[assignment]

    def _pending(self, refs: Sequence[Ref[Any]]) -> list[Stage]:
        """List, in order, the stages that these results need and that are not at hand."""
        needed = set(refs) - self._results.keys()
        for ref in reversed(self._stages):
            if ref in needed:
                needed |= set(self._stages[ref].needs) - self._results.keys()
        return [stage for ref, stage in self._stages.items() if ref in needed]

    def _calls(self, stage: Stage) -> Iterator[Call]:
        finished = set(stage.receipts.children()) if stage.receipts else set()
        if stage.ref not in self._counted:
            self._counted.add(stage.ref)
            left = sum(stage.receipt_name(block) not in finished for block in stage.blocks)
            self.tasks.update(computed=left, resumed=len(stage.blocks) - left)
            if left < len(stage.blocks):
                self.narrator.say(
                    f"{stage.label}: resuming, with {left:,} of {counted(len(stage.blocks), 'task')} left."
                )
        return stage.calls(finished)

    def compute(self, ref: Ref[T], *, keep: bool = True) -> T:
        """Give a result. The graph also holds every stage that a note waits for.

        Without `keep`, the plan lets go of the result.
        """
        wanted = [ref, *self._fetch]
        stages = self._pending(wanted)
        calls = [call for stage in stages for call in self._calls(stage)]
        known = {(need.key, 0): self._results[need] for s in stages for need in s.needs if need in self._results}
        # A later graph finds a cluster's results in their receipts. Here they cost nothing to keep.
        kept = {(s.ref.key, 0): s.ref for s in stages if self.executor.in_process or s.ref in wanted}
        labels = {call.key: call.label for call in calls if call.label}
        last = time.perf_counter()

        def on_done(key: Key, result: Any) -> None:
            nonlocal last
            if key in kept:
                self._results[kept[key]] = result
                self._tell()
            else:
                advance(labels[key])
                before, last = last, time.perf_counter()
                self.timings[labels[key]] += last - before  # type: ignore[assignment]

        with self.narrator.progress(Counter(labels.values())) as advance:
            self.executor.run(calls, known, set(kept), on_done)
        result: T = self._results[ref] if keep else self._results.pop(ref)
        return result

    def preview(self) -> Preview:
        """Describe the work, without doing it."""
        stages = [stage for stage in self._stages.values() if stage.blocks]
        counts = [sum(len(s.split.parts(block)) if s.split else 1 for block in s.blocks) for s in stages]
        return Preview(
            stages=[
                StagePreview(s.ref.key.rpartition("-")[0], s.label, n) for s, n in zip(stages, counts, strict=True)
            ],
            shape=self.shape,
            chunk_genes=min(self.sizes.chunk_genes, self.shape[0]),
            cluster=self.executor.cluster.kind,
            slots=self.executor.slots,
            result_files=sum(files for files, _ in self._outputs),
            result_bytes=sum(size for _, size in self._outputs),
            scratch_files=sum(len(s.blocks) for s in stages) + sum(tiles.n_files for tiles in self._working),
            scratch_bytes=sum(tiles.nbytes for tiles in self._working),
            task_memory=self.sizes.task_memory(self.shape, by_strips=bool(self._working)) if all(self.shape) else 0,
        )

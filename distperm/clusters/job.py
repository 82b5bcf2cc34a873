"""One run's means: an executor, a chunk size, and a place for working arrays and checkpoints."""

import io
import math
import socket
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from distperm.clusters.executor import Executor
from distperm.errors import DistpermError, secrets_hidden
from distperm.narration import Narrator, counted
from distperm.store.arrays import StoredArray
from distperm.store.place import Place

Arrays = dict[str, np.ndarray]
"""What a task returns: small, and stored as its checkpoint."""

BYTES_PER_CELL = 125
"""A task's peak memory for each value of its chunk, with the most demanding statistics."""
BASE_BYTES = 400 << 20
"""A process with its libraries and compiled kernels."""
_CHUNK_CELLS = 1 << 22
_LEAST_ROUNDS, _SMALL_CHUNK, _LANES = 3, 64, 16


def slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


@dataclass(frozen=True)
class _Checkpointed:
    """Records a task's result after it has written its chunks, so the record proves that they are whole."""

    function: Callable[[slice], Arrays]
    folder: Place
    witnesses: tuple[Place, ...]

    @secrets_hidden()  # A worker logs what its tasks raise.
    def __call__(self, piece: slice) -> Arrays:
        for witness in self.witnesses:
            try:
                witness.read()
            except Exception as error:  # Each kind of store has its own errors.
                raise DistpermError(
                    f"A worker on {socket.gethostname()} cannot see {witness.parent} ({type(error).__name__}). "
                    "Check that the store is up, and that all workers reach --out, --scratch and any Zarr input."
                ) from None
        # A cluster repeats a finished task when the worker that held its result dies.
        result = self.load(piece)
        if result is None:
            result, content = self.function(piece), io.BytesIO()
            np.savez(content, allow_pickle=False, **result)
            self.record(piece).write(content.getvalue())
        return result

    def record(self, piece: slice) -> Place:
        return self.folder / f"{piece.start}-{piece.stop}.npz"

    def load(self, piece: slice) -> Arrays | None:
        try:
            return dict(np.load(io.BytesIO(self.record(piece).read())))
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            return None


@dataclass
class Job:
    executor: Executor
    narrator: Narrator
    scratch: Place | None = None
    """None keeps everything in memory."""
    store: Place | None = None
    """The result's Zarr group."""
    witnesses: tuple[Place, ...] = ()
    """Files that a worker must see before it writes."""
    chunk_genes: int | None = None
    dry: bool = False
    timings: dict[str, float] = field(default_factory=dict)
    tasks: dict[str, int] = field(default_factory=lambda: {"computed": 0, "resumed": 0})

    def settle_chunk(self, genes: int, samples: int) -> int:
        """Choose the chunk size, unless the user or an interrupted run already has."""
        record = None if self.scratch is None else self.witnesses[0].parent / "chunk.json"
        if record is not None and (earlier := record.read_json()):
            self.chunk_genes = earlier
        if self.chunk_genes is None:
            cells = min(_CHUNK_CELLS, self.executor.memory_per_slot / 2 / BYTES_PER_CELL)
            # Equal chunks, in whole rounds of the workers, let them all finish together.
            rounds = max(math.ceil(genes * samples / cells / self.executor.slots), _LEAST_ROUNDS)
            size = max(genes / rounds / self.executor.slots, min(_SMALL_CHUNK, cells / samples))
            self.chunk_genes = math.ceil(size / _LANES) * _LANES
        if record is not None:
            record.write_json(self.chunk_genes)
        return self.chunk_genes

    def chunks(self, genes: int) -> list[slice]:
        assert self.chunk_genes is not None
        return slices(genes, self.chunk_genes)

    def working_array(self, name: str, shape: tuple[int, int], chunks: tuple[int, int], shards: Any = None) -> Any:
        if self.scratch is None:
            return np.empty(shape)
        return StoredArray.create(self.scratch / f"{name}.zarr", shape, chunks, float, shards=shards)

    @contextmanager
    def timed(self, label: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[label] = round(self.timings.get(label, 0) + time.perf_counter() - start, 3)

    def map(self, stage: str, label: str, function: Callable[[slice], Arrays], pieces: Sequence[slice]) -> list[Arrays]:
        """Run the pieces of a stage that no earlier attempt finished."""
        done: dict[int, Arrays | None] = {}
        with self.timed(label):
            if self.scratch is not None:
                function = task = _Checkpointed(function, self.scratch / "done" / stage, self.witnesses)
                recorded = set(task.folder.children())
                done = {i: task.load(piece) for i, piece in enumerate(pieces) if task.record(piece).name in recorded}
            missing = [index for index in range(len(pieces)) if done.get(index) is None]
            self.tasks["computed"] += len(missing)
            self.tasks["resumed"] += len(pieces) - len(missing)
            if len(missing) < len(pieces):
                self.narrator.say(f"{label}: resuming, with {len(missing):,} of {counted(len(pieces), 'task')} left.")
            done.update(zip(missing, self.executor.map(label, function, [pieces[i] for i in missing]), strict=True))
        return [done[index] or {} for index in range(len(pieces))]


def joined(results: list[Arrays], name: str, axis: int = 0) -> np.ndarray:
    return np.concatenate([result[name] for result in results], axis=axis)

"""Parsing files in parallel: on the client's threads, or on a cluster's workers, which then store the values too.

A worker only does what goes smoothly. At any trouble the client parses the input itself, and so words every error.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from distperm.clusters.executor import Executor
from distperm.errors import DistpermError, InputError
from distperm.store.matrices import ValuesWriter
from distperm.store.paths import StorePath

_LEAST_BYTES = 1 << 24
"""Less is parsed sooner than the tasks are sent."""
_TASKS_PER_SLOT, _REQUESTS_AT_ONCE = 4, 16

Stamp = tuple[int, float | None] | None
"""A file's size and time of change, which tell it from another under the same path on a worker's own disk."""


class LeftToClientError(DistpermError):
    """The workers cannot read the input, or cannot be sure to read it as the client would."""


def in_parallel(function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]], threads: int) -> Iterator[Any]:
    """Map in order, reading only a little ahead so that memory stays flat."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Any]] = deque()
        for job in jobs:
            pending.append(pool.submit(function, *job))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _stamp(place: StorePath) -> Stamp:
    info = place.info()
    return (info["size"], info.get("mtime")) if info and info["type"] == "file" else None


def _attempt(function: Callable[[Any], Any], task: tuple[Any, Mapping[StorePath, Stamp]]) -> list[Any]:
    """Give the result in a list, or an empty one. To raise would leave other tasks writing beside the client."""
    job, stamps = task
    try:
        return [function(job)] if all(_stamp(place) == stamp for place, stamp in stamps.items()) else []
    except (DistpermError, OSError, UnicodeDecodeError):
        return []


@dataclass(frozen=True)
class Workers:
    executor: Executor
    stamps: dict[StorePath, Stamp]
    size: int
    """Of all the files, in bytes."""

    @property
    def tasks(self) -> int:
        return _TASKS_PER_SLOT * self.executor.slots

    def map(self, function: Callable[[Any], Any], jobs: Iterable[tuple[Any, Sequence[StorePath]]]) -> list[Any]:
        """Run jobs, each given with the files that it reads."""
        tasks = [(job, {place: self.stamps[place] for place in places}) for job, places in jobs]
        results = self.executor.map("Reading", partial(_attempt, function), tasks)
        if not all(results):
            raise LeftToClientError
        return [result for [result] in results]

    def write(
        self, writer: ValuesWriter, rows: int, function: Callable[[Any], Any], job_of: Callable[[range], Any]
    ) -> list[Any]:
        """Share out the rows, in whole chunks. The first chunk goes ahead, since it settles how all are stored."""
        step = writer.step
        size = step * -(-rows // (step * self.tasks))
        starts = [0, *range(step, rows, size)]
        first, *others = map(job_of, map(range, starts, [*starts[1:], rows]))
        results = self.map(function, [first]) + self.map(function, others)
        writer.finish(rows)
        return results


def by_workers(
    executor: Executor | None, files: Sequence[StorePath], target: StorePath, write: Callable[[Workers], Any]
) -> Any:
    """Give what `write` gives, or None, with nothing written, if the files are left to the client."""
    if executor is None or executor.in_process or any(place.is_web for place in files):
        return None
    stamps = dict(zip(files, in_parallel(_stamp, zip(files), _REQUESTS_AT_ONCE), strict=True))
    size = sum(stamp[0] for stamp in stamps.values() if stamp)
    if size < _LEAST_BYTES or None in stamps.values():
        return None
    workers, marker = Workers(executor, stamps, size), target.draft("probe")
    marker.write(b"seen")
    try:
        workers.map(StorePath.read, [(marker, files[:1])])
        return write(workers)
    except (LeftToClientError, InputError):
        (target / "values").remove()
        return None
    finally:
        marker.remove()

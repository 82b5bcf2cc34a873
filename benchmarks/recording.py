"""Run a command as if on a large cluster, and log what the client and each task cost.

python -m benchmarks.recording LOG_FOLDER SLOTS EVERY COMMAND...

With EVERY over 1, only one testing task in so many makes its permutations. The others do all their reading and
writing, and are given those tasks' times in turn.
"""

import os
import pickle
import resource
import sys
import time
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import psutil
from distributed.comm import tcp

_kinds_run = set()


class Task(NamedTuple):
    key: tuple[str, int]
    inputs: tuple[tuple[str, int], ...]
    is_first: bool
    """Whether its worker had yet to run a task of its kind."""
    cpu: float
    result_bytes: int
    read: int
    written: int
    read_by_store: Counter
    """The bytes that Zarr read, by the name of the store."""

    @property
    def stage(self):
        return self.key[0].partition("-")[0]

    @property
    def kind(self):
        """Tasks of one kind run the same code."""
        return self.key[0]


class Client(NamedTuple):
    cpu: float
    waiting_cpu: float
    """The part of it that was spent while a graph ran."""
    megabytes: float
    moved_bytes: int
    """Through sockets and files, and so with the tables."""


@cache
def _zarr_reads():
    """Start counting them in this process."""
    from zarr.storage import LocalStore

    counts, get = Counter(), LocalStore.get

    async def counting_get(store, *arguments, **options):
        content = await get(store, *arguments, **options)
        counts[store.root.parent.name] += len(content or b"")
        return content

    LocalStore.get = counting_get
    return counts


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def _file_bytes():
    counters = psutil.Process().io_counters()
    return counters.read_chars, counters.write_chars


def _logged(log, function, call, *inputs):
    """A worker runs one task at a time, so all that its process does meanwhile is that task's."""
    (key, input_keys, block), start, before = call, time.process_time(), _file_bytes()
    _zarr_reads().clear()
    result = pickle.loads(function)(block, *inputs)
    cpu, moved = time.process_time() - start, [now - then for now, then in zip(_file_bytes(), before, strict=True)]
    buffers = []
    size = len(cloudpickle.dumps(result, 5, buffers.append)) + sum(memoryview(each).nbytes for each in buffers)
    with open(log / f"{os.getpid()}.tasks", "ab") as file:
        pickle.dump(Task(key, input_keys, key[0] not in _kinds_run, cpu, size, *moved, _zarr_reads()), file)
    _kinds_run.add(key[0])
    return result


def _is_test(key):
    return key[0].startswith("test-") and key[0].endswith("-block")


def _is_stand_in(key, every):
    return _is_test(key) and key[1] % every > 0


def _with_few_permutations(run_block):
    stage = run_block.__self__
    test = replace(stage.function, sampling=replace(stage.function.sampling, method="fixed", permutations=16))
    return replace(stage, function=test)._run_block


def record(log, slots, every, command):
    from distperm.cli.main import run_command
    from distperm.clusters.executor import Executor
    from distperm.clusters.graph import Call
    from distperm.runs import lifecycle  # noqa: F401 (its files are not data)

    run, from_frames, write, spent, graphs = Executor.run, tcp.from_frames, tcp.TCP.write, Counter(), []

    def logged_run(executor, calls, *arguments):
        logged, calls = {}, list(calls)
        for index, (key, function, block, inputs, label) in enumerate(calls):
            if (name := (id(function), _is_stand_in(key, every))) not in logged:
                packed = cloudpickle.dumps(_with_few_permutations(function) if name[1] else function)
                logged[name] = partial(_logged, log, packed), function
            calls[index] = Call(key, logged[name][0], (key, inputs, block), inputs, label)
        graphs.append([call.key for call in calls])
        cpu = time.process_time()
        run(executor, calls, *arguments)
        spent.update(cpu=time.process_time() - cpu)

    async def counting_read(frames, **options):
        spent["bytes"] += sum(memoryview(frame).nbytes for frame in frames)
        return await from_frames(frames, **options)

    async def counting_write(*arguments, **options):
        spent["bytes"] += (size := await write(*arguments, **options))
        return size

    Executor.run, Executor.slots, tcp.from_frames, tcp.TCP.write = logged_run, slots, counting_read, counting_write
    before = sum(_file_bytes())
    status = run_command(command)
    client = Client(time.process_time(), spent["cpu"], peak_megabytes(), spent["bytes"] + sum(_file_bytes()) - before)
    (log / "client").write_bytes(pickle.dumps((client, graphs)))
    return status


def read_log(log, every):
    """Give the client's costs, and the tasks of each graph in the plan's order."""
    (client, graphs), tasks = pickle.loads((log / "client").read_bytes()), {}
    for path in log.glob("*.tasks"):
        with open(path, "rb") as file:
            while file.peek(1):
                task = pickle.load(file)
                tasks.setdefault(task.key, []).append(task)
    whole = cycle(
        found[0].cpu
        for key, found in sorted(tasks.items())
        if _is_test(key) and not _is_stand_in(key, every) and not found[0].is_first
    )
    for key, found in tasks.items():
        if _is_stand_in(key, every):
            found[0] = found[0]._replace(cpu=next(whole))
    return client, [[tasks[key].pop(0) for key in keys] for keys in graphs if keys]


if __name__ == "__main__":
    from benchmarks import recording  # Workers cannot import __main__.

    sys.exit(recording.record(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]))

"""Simulating a recorded graph on any number of workers."""

import heapq
import math
from collections import defaultdict
from statistics import median
from typing import NamedTuple


class Costs(NamedTuple):
    """In seconds."""

    scheduler_per_task: float = 0
    worker_per_task: float = 0
    transfer_per_byte: float = 0
    store_per_byte: float = 0
    """The store serves one task at a time at this rate. At 0, each worker has the speed of the recording."""


def split_warm_up(tasks):
    """Give each task's own seconds, and each kind's seconds of loading code, which every worker pays once."""
    seconds, warm_up, by_kind = {task.key: task.cpu for task in tasks}, defaultdict(float), defaultdict(list)
    for task in tasks:
        by_kind[task.kind].append(task)
    for kind, alike in by_kind.items():
        firsts = [task for task in alike if task.is_first]
        if 0 < 2 * len(firsts) < len(alike):
            usual = median(task.cpu for task in alike)
            warm_up[kind] = sum(max(task.cpu - usual, 0) for task in firsts) / len(firsts)
            seconds |= {task.key: min(task.cpu, usual) for task in firsts}
    return seconds, warm_up


def longest_chain(tasks):
    """Give the CPU seconds of the dearest path through the graph, as recorded."""
    ends = defaultdict(float)
    for task in tasks:
        ends[task.key] = task.cpu + max((ends[key] for key in task.inputs), default=0)
    return max(ends.values())


def replay(tasks, n_workers, costs):
    """Give the seconds that a graph takes if each ready task goes to the worker that is free first.

    A worker fetches each input that it does not hold yet.
    """
    (seconds, warm_up), by_key = split_warm_up(tasks), {task.key: task for task in tasks}
    waiting, dependents = {task.key: set(task.inputs) & by_key.keys() for task in tasks}, defaultdict(list)
    for index, task in enumerate(tasks):
        for key in waiting[task.key]:
            dependents[key].append((index, task))
    ready = [(0.0, index) for index, task in enumerate(tasks) if not waiting[task.key]]
    workers = [(0.0, worker) for worker in range(n_workers)]
    held, ends, scheduler, store = defaultdict(set), defaultdict(lambda: -math.inf), 0.0, 0.0
    while ready:
        (since, index), (free, worker) = heapq.heappop(ready), heapq.heappop(workers)
        task, scheduler = tasks[index], max(scheduler, since) + costs.scheduler_per_task
        fetched = sum(by_key[key].result_bytes for key in set(task.inputs) & by_key.keys() - held[worker])
        start = max(scheduler, free) + costs.worker_per_task + fetched * costs.transfer_per_byte
        start += 0 if task.kind in held[worker] else warm_up[task.kind]
        held[worker] |= {task.key, task.kind, *task.inputs}
        store = max(store, scheduler, free) + (task.read + task.written) * costs.store_per_byte
        ends[task.key] = max(start + seconds[task.key], store)
        heapq.heappush(workers, (ends[task.key], worker))
        for position, later in dependents[task.key]:
            waiting[later.key].remove(task.key)
            if not waiting[later.key]:
                heapq.heappush(ready, (max(ends[key] for key in later.inputs), position))
    return max(ends.values())

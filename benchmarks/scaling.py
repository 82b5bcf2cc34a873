"""How far the scale benchmark would spread over a cluster. Needs about 30 GB of disk.

DISTPERM_BENCHMARK_GENES sets its size, in multiples of 2,000, and DISTPERM_BENCHMARK_PLOT names a file for the curve.
DISTPERM_BENCHMARK_EVERY=10 shortens it, by making the permutations of only one testing task in ten.
"""

import os
import shutil
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import distributed
import numpy as np
import pandas as pd

from benchmarks.harness import folder
from benchmarks.recording import Client, Task, peak_megabytes, read_log
from benchmarks.replay import Costs, longest_chain, replay
from benchmarks.scale import store_cohort
from distperm.clusters.executor import Executor
from distperm.clusters.security import LOOPBACK
from distperm.narration import Narrator
from validation.servers import output

GENES, _CHECK_GENES = int(os.environ.get("DISTPERM_BENCHMARK_GENES", 60_000)), 2_000
EVERY = int(os.environ.get("DISTPERM_BENCHMARK_EVERY", 1))
_SLOTS, _WORKERS = 256, [2**power for power in range(10)]


class Recording(NamedTuple):
    seconds: float
    client: Client
    graphs: list[list[Task]]
    input_bytes: dict[str, int]
    table_bytes: int
    worker_megabytes: float


@contextmanager
def _cluster(workers):
    """Start fresh workers, with the scheduler in this process. It leaves the client's costs to be seen alone."""
    settings = {"threads_per_worker": 1, "memory_limit": 0, "dashboard_address": LOOPBACK, "silence_logs": 50}
    with (
        distributed.LocalCluster(
            n_workers=workers, host="127.0.0.1", scheduler_kwargs={"dashboard": False}, **settings
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


def run(here, genes, workers, every=1):
    log, out, inputs = here / "log", here / "out", [here / f"{name}{genes}.zarr" for name in "ec"]
    log.mkdir()
    with _cluster(workers) as client:
        start = time.perf_counter()
        output(
            *(sys.executable, "-m", "benchmarks.recording", log, _SLOTS, every),
            *("explain", inputs[0], "--by", inputs[1]),
            *("--preprocess=quantile,log2", "--out", out, "--quiet", "--cluster", client.scheduler.address),
        )
        seconds, peak = time.perf_counter() - start, max(client.run(peak_megabytes).values())
    sizes = {path.name: sum(file.stat().st_size for file in path.glob("values/c/*/*")) for path in inputs}
    tables = sum(path.stat().st_size for path in out.rglob("genes.*"))
    recording = Recording(seconds, *read_log(log, every), sizes, tables, peak)
    for path in (log, out):
        shutil.rmtree(path)
    return recording


def measure_costs(here, tasks=1000, size=1 << 24, repeats=16):
    with _cluster(2) as client, Executor(client, None, Narrator(None)) as executor:
        executor.map("", bytes, [0] * 10)
        here_before, there_before = time.process_time(), sum(client.run(time.process_time).values())
        executor.map("", bytes, [0] * tasks)
        scheduler, worker = time.process_time() - here_before, sum(client.run(time.process_time).values())
        source, target = client.nthreads()
        arrays = client.map(np.ones, [size // 8] * repeats, workers=[source], pure=False)
        client.submit(len, arrays, workers=[source]).result()
        start = time.perf_counter()
        client.submit(len, arrays, workers=[target]).result()
        transfer = time.perf_counter() - start
    content, start = os.urandom(size), time.perf_counter()
    with open(here / "probe", "wb") as file:
        file.writelines([content] * repeats)
        os.fsync(file.fileno())
    store = time.perf_counter() - start
    return Costs(scheduler / tasks, (worker - there_before) / tasks, transfer / size / repeats, store / size / repeats)


def predict(recording, workers, costs):
    """The client's own work and the graphs follow one another."""
    alone = recording.client.cpu - recording.client.waiting_cpu
    return alone + sum(replay(tasks, workers, costs) for tasks in recording.graphs)


def describe(recording):
    tasks, client = [task for graph in recording.graphs for task in graph], recording.client
    table = pd.DataFrame({"stage": t.stage, "CPU s": t.cpu, "GB written": t.written / 1e9, "tasks": 1} for t in tasks)
    table = table.groupby("stage", sort=False).sum()
    cpu, chain = table["CPU s"].sum() + client.cpu, sum(map(longest_chain, recording.graphs))
    table["% of CPU"] = 100 * table["CPU s"] / cpu
    # The trees that combine a stage's records are not counted as its tasks.
    table["tasks"] = pd.Series([task.kind for task in tasks]).value_counts().groupby(lambda k: k.split("-")[0]).max()
    hashed = sum(task.read for task in tasks if task.stage == "checking") / sum(recording.input_bytes.values())
    reads = {
        name: hashed + sum(task.read_by_store[name] for task in tasks) / size
        for name, size in recording.input_bytes.items()
    }
    return f"""{table[table["% of CPU"] > 0.1].round(2).to_string()}

Times that each input is read: {", ".join(f"{name} {times:.2f}" for name, times in reads.items())}
All CPU: {cpu:.0f} s
Client ({client.cpu:.1f} s) and longest chain ({chain:.1f} s): {(client.cpu + chain) / cpu:.1%} of all CPU
Through the client, beside the tables: {(client.moved_bytes - recording.table_bytes) / 1e6:.0f} MB
Written: {table["GB written"].sum():.1f} GB
Peak memory: {recording.worker_megabytes:.0f} MB in a worker, {client.megabytes:.0f} MB in the client
"""


def curve(recording, costs):
    stores = {"a store that keeps up": costs._replace(store_per_byte=0), "this machine's one disk": costs}
    return pd.DataFrame({name: {n: predict(recording, n, each) for n in _WORKERS} for name, each in stores.items()})


def plot(seconds, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(6, 3.8), layout="constrained").subplots()
    axes.plot(_WORKERS, _WORKERS, ":", color="grey", label="no loss")
    for name, column in seconds.items():
        axes.plot(_WORKERS, column[1] / column, "o-", label=name)
    axes.set(xscale="log", yscale="log", xlabel="Workers", ylabel="Times as fast as one worker")
    axes.set_title("Simulated from recorded tasks")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_WORKERS, map(str, _WORKERS))
    axes.minorticks_off()
    axes.legend(frameon=False)
    axes.figure.savefig(path, dpi=110)


def check(here, costs):
    """Predict two further runs from a recording."""
    recording, costs = run(here, _CHECK_GENES, 2), costs._replace(store_per_byte=0)
    print(f"A check at {_CHECK_GENES:,} genes, by the number of workers")
    for workers in (1, 2):
        predicted, real = predict(recording, workers, costs), run(here, _CHECK_GENES, workers).seconds
        print(f"On {workers}: {real:.1f} s, predicted {predicted:.1f} s ({predicted / real - 1:+.0%})")


def on_many_workers():
    """explain at 10,000 samples, planned for 256 slots and recorded on two workers; then its simulated seconds"""
    with folder() as here:
        for genes in {_CHECK_GENES, GENES}:
            store_cohort(here, genes)
        run(here, _CHECK_GENES, 1)  # Compiles the kernels.
        print(costs := measure_costs(here))
        check(here, costs)
        print(describe(recording := run(here, GENES, 2, EVERY)))
    seconds = curve(recording, costs)
    if path := os.environ.get("DISTPERM_BENCHMARK_PLOT"):
        plot(seconds, path)
    return seconds.T

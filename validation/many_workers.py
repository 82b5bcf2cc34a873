"""Run on many worker processes, kill some of them, and check that the result is that of one thread.

python -m validation.many_workers [WORKERS [KILLED]]     (32 and 6; each worker takes about 300 MB)
"""

import os
import random
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import distributed
import pandas as pd

import distperm
from distperm.clusters.security import LOOPBACK
from validation.faults import DISTPERM
from validation.servers import output, wait_until

OPTIONS = {"preprocess": "quantile,center-genes", "method": "fixed", "quiet": True, "no_report": True}
STAGES = ("tile", "summarise", "test")


def trial(folder, workers, killed):
    def explain(name, **options):
        files = {"by": folder / "copy_number.tsv", "out": folder / name}
        return distperm.explain(folder / "expression.tsv", **files, **OPTIONS, **options)

    output(*DISTPERM, "simulate", "--genes", 4096, "--samples", 300, "--out", folder)
    expected = explain("one", workers=1)
    settings = {"threads_per_worker": 1, "memory_limit": 0, "dashboard_address": LOOPBACK, "silence_logs": 50}
    with (
        distributed.LocalCluster(
            n_workers=workers, host="127.0.0.1", scheduler_kwargs={"dashboard": False}, **settings
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        client.wait_for_workers(workers)
        victims = random.sample(list(client.run(os.getpid).values()), killed)
        running = pool.submit(explain, "many", cluster=client, chunk_genes=16)
        for turn, stage in enumerate(STAGES):
            receipts = f"*/done/{stage}-*/*.npz"
            wait_until(lambda found=receipts: running.done() or any((folder / "many/.scratch").glob(found)), 600)
            assert not running.done(), running.result()
            for victim in victims[turn :: len(STAGES)]:
                os.kill(victim, signal.SIGKILL)
        result = running.result()
    pd.testing.assert_frame_equal(result.genes, expected.genes, check_exact=True)
    for name in ("expression", "explanatory", "labels"):
        pd.testing.assert_frame_equal(result.matrix(name), expected.matrix(name), check_exact=True)
    return result.run["execution"]["tasks"]["computed"]


if __name__ == "__main__":
    workers, killed = [*map(int, sys.argv[1:]), *(32, 6)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as name:
        tasks = trial(Path(name), workers, killed)
    print(f"{tasks:,} tasks on {workers} workers, of which {killed} were killed, gave the result of one thread.")

"""Timing and peak memory."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

RELEASE = "4e16b5b"
ROOT = Path(__file__).parents[1]
SEED = int(os.environ.get("DISTPERM_BENCHMARK_SEED", 1))


def seconds(function, *arguments, repeats=3, **options):
    """Give the best time. The first call may compile, so repeat unless another call has done that."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command, **options):
    """Run a command, and give its seconds and its peak resident memory in MB, children included."""
    start, peak = time.perf_counter(), 0
    child = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    while child.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (child, *child.children(recursive=True))))
        time.sleep(0.02)
    if child.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, peak / 1e6


def distperm_process(*arguments, **options):
    return process(sys.executable, "-m", "distperm", *arguments, "--quiet", **options)


def unpack_release(here):
    """Take the last release's package from git, and give the folder to import it from."""
    archive = subprocess.run(["git", "archive", RELEASE, "distperm"], cwd=ROOT, capture_output=True, check=True)
    (here / "release.tar").write_bytes(archive.stdout)
    shutil.unpack_archive(here / "release.tar", here / "release")
    return here / "release"


def labelled(values):
    genes, samples = values.shape
    return pd.DataFrame(
        values, pd.Index([f"g{i}" for i in range(genes)], name="gene"), [f"s{i}" for i in range(samples)]
    )


def write_tsv(path, values):
    labelled(values).to_csv(path, sep="\t", float_format="%.5g")
    return path


def with_missing(values, share=0.05):
    return np.where(np.random.default_rng(SEED).random(values.shape) < share, np.nan, values).astype(values.dtype)


@contextmanager
def folder():
    with TemporaryDirectory() as name:
        yield Path(name)


@cache
def r_has(package):
    """Look for an R package, and say once if it is absent."""
    command = ["Rscript", "-e", f"library({package})"]
    is_there = bool(shutil.which("Rscript")) and not subprocess.run(command, capture_output=True).returncode
    if not is_there:
        print(f"Skipped the comparison with {package}: it needs R and that package.", flush=True)
    return is_there


def r_seconds(package, setup, call, cwd):
    """Time one call inside R, without its start-up. Without the package the time is NaN, which prints as a blank."""
    if not r_has(package):
        return float("nan")
    code = f"library({package}); {setup}; cat('\\n', system.time({call})[['elapsed']])"
    return float(subprocess.run(["Rscript", "-e", code], cwd=cwd, capture_output=True, check=True).stdout.split()[-1])

"""`outliers` against NumPy, R's multtest and an earlier release."""

import subprocess
import sys

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import distperm
from benchmarks.harness import ROOT, SEED, folder, r_seconds, seconds, unpack_release
from distperm.stats.catalog import WITH_CALLS
from validation import numpy_scores

_DESIGNS = ((100, 50), (100, 91), (1000, 500), (1000, 909))
_TIMED_RUNS = """
import sys, time
import numpy as np, pandas as pd, distperm

values, sheet = np.load(sys.argv[1]), pd.DataFrame({"case": np.arange(600) < 500})
options = dict(samples=sheet, group="case", case=True, quiet=True, statistic=sys.argv[2])
# These few genes take every route: one is far past the depth limit, and one is tied.
few = np.vstack([values[:60], values[1] + 3 * sheet["case"], np.round(4 * values[1] + 3 * sheet["case"])])
distperm.outliers(few, **options)
for workers in sys.argv[3:]:
    start = time.perf_counter()
    distperm.outliers(values, workers=int(workers), **options)
    print(time.perf_counter() - start)
"""


def run(values, cases, **options):
    sheet = options.pop("samples", pd.DataFrame()).assign(case=np.arange(values.shape[1]) < cases)
    return distperm.outliers(values, samples=sheet, group="case", case=True, quiet=True, **options)


def _numpy_test(name, values, cases, permutations):
    rng, hits = np.random.default_rng(0), 0
    summaries = numpy_scores.pooled(values) if name in ("copa", "os") else None
    observed = numpy_scores.score(name, values[:, :cases], values[:, cases:], summaries)
    for _ in range(permutations):
        order = rng.permutation(values.shape[1])
        controls = values[:, :0] if summaries else values.take(order[cases:], axis=1)
        hits = hits + (numpy_scores.score(name, values.take(order[:cases], axis=1), controls, summaries) >= observed)
    return hits


def against_numpy():
    """times as fast per core as NumPy vectorised over genes; fixed, 10,000 permutations"""
    table = {name: {} for name in WITH_CALLS}
    for n, cases in _DESIGNS:
        values = np.random.default_rng(SEED).normal(size=(1000, n))
        for name in WITH_CALLS:
            run(values[:16], cases, statistic=name, method="fixed", permutations=16)
            ours = seconds(run, values, cases, statistic=name, method="fixed", workers=1, repeats=1) / 10_000
            with threadpool_limits(1):
                few, many = (seconds(_numpy_test, name, values, cases, count) for count in (2, 22))
            table[name][f"{cases} v {n - cases}"] = (many - few) / 20 / ours
    return table


def against_multtest():
    """t with --fwer on one core, against mt.maxT; 2,000 genes, 10,000 permutations"""
    table = {}
    for n, cases in _DESIGNS:
        values = np.random.default_rng(SEED).normal(size=(2000, n))
        ours = seconds(run, values, cases, statistic="t", fwer=True, method="fixed", workers=1)
        with folder() as here:
            values.tofile(here / "x")
            setup = f"x <- matrix(readBin('x', 'double', {values.size}), ncol={n}, byrow=TRUE)"
            call = f"mt.maxT(x, as.integer(1:{n} <= {cases}), test='t.equalvar', side='upper', B=10000)"
            theirs = r_seconds("multtest", setup, call, here)
        table[f"{cases} v {n - cases}"] = {"distperm, s": ours, "mt.maxT, s": theirs, "ratio": theirs / ours}
    return table


def _cohort(genes):
    rng = np.random.default_rng(SEED)
    values = rng.normal(size=(genes, 600))
    shape = len(values[::3]), 1
    values[::3, :500] += rng.uniform(1, 3, shape) * (rng.random((shape[0], 500)) < rng.uniform(0.1, 0.6, shape))
    return values


def default_method():
    """20,000 genes, 500 cases against 100; a third have 1 to 3 SD added to 10% to 60% of the cases"""
    values, table = _cohort(20_000), {}
    for name in WITH_CALLS:
        run(values[:600], 500, statistic=name)
        result = run(values, 500, statistic=name)
        table[name] = {"seconds": result.run["timings"]["Total"], **result.genes["method"].value_counts().astype(str)}
    return table


def _default_seconds(package_folder, matrix, name, *workers):
    """Time the default in a process of its own, which imports distperm from the folder. An earlier run compiles."""
    command = [sys.executable, "-c", _TIMED_RUNS, matrix, name, *map(str, workers)]
    return map(float, subprocess.run(command, cwd=package_folder, stdout=subprocess.PIPE, check=True).stdout.split())


def against_release():
    """the same with 2,400 genes: two threads against one, and against the release 4e16b5b on two"""
    table = {}
    with folder() as here:
        old = unpack_release(here)
        np.save(matrix := here / "values.npy", _cohort(2400))
        for name in ("lsoss", "ort", "most", "copa"):
            (release,), (one, two) = _default_seconds(old, matrix, name, 2), _default_seconds(ROOT, matrix, name, 1, 2)
            times = {"release, s": release, "one thread, s": one, "two threads, s": two}
            table[name] = times | {"two against one": one / two, "against the release": release / two}
    return table

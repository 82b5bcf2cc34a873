"""`subtypes` against R's pvclust, and the mixture on a large cohort."""

import time

import numpy as np

import distperm
from benchmarks.harness import SEED, folder, r_seconds
from benchmarks.outliers import run


def _timed(genes, cases):
    values = np.random.default_rng(SEED).normal(size=(genes, cases + 30))
    values[:, :cases] += 3 * (np.arange(genes)[:, None] % 6 == np.arange(cases) % 3)
    outliers = run(values, cases, method="fixed", permutations=16)
    distperm.subtypes(outliers, model="tree", max_q=1, bootstraps=10, shuffles=40, quiet=True)
    outliers.genes["p_value"] = 0.0  # Select every gene.
    result = distperm.subtypes(outliers, model="tree", quiet=True)
    return result, {
        "bootstraps, s": result.run["timings"]["Bootstrap"],
        "with both p-values, s": result.run["timings"]["Total"],
    }


def against_pvclust():
    """5,000 bootstraps; pvclust at one scale, with binary distances"""
    result, small = _timed(228, 24)
    with folder() as here:
        np.savetxt(here / "calls", result.array("calls"), "%d")
        theirs = r_seconds(
            "pvclust", "x <- read.table('calls')", "pvclust(x, method.dist='binary', nboot=5000, r=1, quiet=TRUE)", here
        )
    ratios = {
        "pvclust, s": theirs,
        "ratio": theirs / small["bootstraps, s"],
        "ratio, all": theirs / small["with both p-values, s"],
    }
    return {"228 x 24": small | ratios, "2,000 x 500": _timed(2000, 500)[1]}


def large_mixture():
    """The mixture for ten classes in 10,000 cases of 2,000 genes, on one thread"""
    values = np.random.default_rng(SEED).normal(size=(2000, 10_000))
    values[:300] += 3 * (np.arange(300)[:, None] % 10 == np.arange(10_000) % 10)
    distperm.subtypes(values[:, :20], quiet=True)
    start = time.process_time()
    result = distperm.subtypes(values, workers=1, quiet=True)
    seconds = {"CPU, s": time.process_time() - start, "wall, s": result.run["timings"]["Total"]}
    return {"2,000 x 10,000": {**seconds, "distinct classes": int(result.classes["distinct"].sum())}}


if __name__ == "__main__":
    print(large_mixture())

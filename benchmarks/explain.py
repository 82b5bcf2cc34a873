"""`explain` against a tuned BLAS script and SciPy."""

import numpy as np

import distperm
from benchmarks import baselines
from benchmarks.harness import SEED, seconds, with_missing


def _row(ours, theirs):
    return {"distperm, s": ours, "baseline, s": theirs, "ratio": theirs / ours}


def in_memory():
    """20,000 genes x 1,000 samples, against matrix_product"""
    expression, copies = baselines.cohort(20_000, 1_000, SEED)
    labels = copies > np.quantile(copies, 0.95)

    def ours(values=expression, by=copies, **options):
        return seconds(distperm.explain, values, by=by, quiet=True, **options)

    blas, fixed = seconds(baselines.matrix_product, expression, labels, 10_000, repeats=2), ours(method="fixed")
    long_blas = seconds(baselines.matrix_product, expression, labels, 100_000, repeats=1)
    scipy = seconds(baselines.scipy_loop, expression[::1000], labels[::1000], 10_000, repeats=1) * 1000
    return {
        "fixed, 10,000": _row(fixed, blas),
        "fixed, 100,000": _row(ours(method="fixed", permutations=100_000), long_blas),
        "auto, against a flat 10,000": _row(ours(), blas),
        "fixed, against SciPy on 20 genes x 1,000": _row(fixed, scipy),
        "fixed, against itself with 5% missing": _row(fixed, ours(with_missing(expression), method="fixed")),
        "the same, missing in both matrices": _row(
            fixed, ours(with_missing(expression), with_missing(copies[::-1])[::-1], method="fixed")
        ),
    }


def shapes():
    """times as fast as matrix_product, fixed 10,000, by samples and share labelled"""
    rng, table = np.random.default_rng(SEED), {}
    for n in (14, 100, 1_000, 10_000):
        expression = baselines.cohort(min(20_000, 20_000_000 // n // 2), n, SEED)[0]
        for share in (0.01, 0.05, 0.5):
            labels = rng.random(expression.shape) < share
            ours = seconds(distperm.explain, expression, by=labels, method="fixed", quiet=True)
            theirs = seconds(baselines.matrix_product, expression, labels, 10_000, repeats=1)
            table.setdefault(f"{len(expression):,} x {n:,}", {})[f"{share:.0%}"] = theirs / ours
    return table

"""The p-values of a correlation: against exact ones from 0.05 to the depths, and their level under the null."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from distperm.stats.correlation.engine import correlation_test, upper_tail
from distperm.stats.design import Design
from distperm.stats.pvalues import Method, Sampling

SHAPES = {
    "normal": lambda z: z,
    "ranks": stats.rankdata,
    "heavy": lambda z: stats.t.ppf(stats.norm.cdf(z), 2),
    "skewed": lambda z: np.exp(1.2 * z),
    "sparse": lambda z: np.where(z > 1, z, 0),
    "calls": lambda z: np.round(0.8 * z),
    "0/1": lambda z: 1.0 * (z > 0.5),
}
CARRIERS = (
    (30, (15,)),
    (30, (4, 4, 2, 1)),
    (80, (3,)),
    (80, (25,)),
    (80, (12, 6, 2)),
    (300, (4,)),
    (300, (100,)),
    (300, (15, 5, 1)),
    (1_000, (3,)),
    (1_000, (60,)),
    (10_000, (20,)),
)
"""Samples, and how many have each value of the cause but 0."""


def exact_null(x, y):
    """Give the lowest sum of x y, and the chance of it and of each higher one, by a recursion over integers."""
    levels, counts = np.unique(x, return_counts=True)
    base = levels[counts.argmax()]
    offset = base * y.sum() + (x - base).sum() * y.min()
    levels, counts, y = levels[levels != base] - base, counts[levels != base], y - y.min()
    lowest, highest = np.sort(x - base) @ np.sort(y)[::-1], np.sort(x - base) @ np.sort(y)
    start, stop = (levels * counts)[levels < 0].sum() * y.max(), (levels * counts)[levels > 0].sum() * y.max()
    chances = np.zeros((*(counts + 1), stop - start + 1))  # By how many of each level are left, and the sum so far.
    chances[(*counts, -start)] = 1
    left = np.indices(counts + 1)[..., None]
    for done, value in enumerate(y):
        after = chances * (np.maximum(len(y) - done - left.sum(axis=0), 0) / (len(y) - done))
        for axis, level in enumerate(levels):
            moved = np.roll(chances * (left[axis] / (len(y) - done)), level * value, axis=-1)
            np.moveaxis(after, axis, 0)[:-1] += np.moveaxis(moved, axis, 0)[1:]
        chances = after
    return offset + lowest, chances[(0,) * len(counts)][lowest - start : highest - start + 1]


def exact_tails(x, y, blocks):
    """Give each sum that a shuffle within blocks can have, and log10 of the chance of reaching it."""
    lowest, chances = 0, np.ones(1)
    for block in np.unique(blocks):
        start, own = exact_null(x[blocks == block], y[blocks == block])
        lowest, chances = lowest + start, np.convolve(chances, own)
    sums = np.flatnonzero(chances > 1e-290)
    return lowest + sums, np.log10(np.cumsum(chances[::-1])[::-1][sums])


def integers(shape, n, span, rng):
    values = SHAPES[shape](rng.normal(size=n))
    return np.round(values if shape in ("calls", "0/1") else values * span / (np.ptp(values) or 1)).astype(int)


def cases(rng):
    """Yield a name, x, y and blocks."""
    for shape in SHAPES:
        for n, counts in CARRIERS:
            x = np.repeat([0, 1, -1, 2, 6][: len(counts) + 1], [n - sum(counts), *counts])
            span = 25 if len(counts) > 1 or n > 1000 else 100
            yield "one block", x, integers(shape, n, span, rng), np.zeros(n, int)
        for other in ("normal", "heavy", "calls"):
            yield "one block", integers(other, 10, 15, rng), integers(shape, 10, 25, rng), np.zeros(10, int)
            for n, size in ((40, 2), (400, 2), (60, 6), (300, 6)):
                yield "small blocks", integers(other, n, 15, rng), integers(shape, n, 25, rng), np.arange(n) // size
        for n, size in ((84, 12), (600, 12), (90, 30), (500, 50), (2_000, 100)):
            x = integers("calls" if size < 50 else "0/1", n, 0, rng).clip(-1, 1)
            yield "strata", x, integers(shape, n, 30, rng), np.arange(n) // size
    for n, size in ((10_000, 10_000), (10_000, 2_500)):
        yield (
            "one block" if n == size else "strata",
            1 * (rng.random(n) < 0.02),
            1 * (rng.random(n) < 0.3),
            np.arange(n) // size,
        )


def errors(name, x, y, blocks, rng, count=8):
    """Estimate tails at several depths, as far as the highest sum or 1e-100."""
    sums, exact = exact_tails(x, y, blocks)
    depths = np.exp(rng.uniform(math.log(1.3), math.log(np.clip(-1.1 * exact.min(), 1.4, 100)), count))
    chosen = np.unique(np.abs(exact + depths[:, None]).argmin(axis=1))
    sides = (np.tile(side.astype(float), (len(chosen), 1)) for side in (x, y))
    found = upper_tail(*sides, blocks, Sampling(seed=int(rng.integers(1000))), sums[chosen].astype(float))
    table = pd.DataFrame(found).assign(kind=name, n=len(x), exact=exact[chosen])
    return table.assign(error=table.log10_p - table.exact).dropna(subset="log10_p")


def against_sampling(rng, draws=300_000):
    """Check continuous data, which have no exact answer, against plain shuffles down to 0.0003."""
    for n in (15, 30, 80):
        for x_shape, y_shape in (("normal", "normal"), ("heavy", "normal"), ("heavy", "skewed"), ("sparse", "sparse")):
            x, y = SHAPES[x_shape](rng.normal(size=n)), SHAPES[y_shape](rng.normal(size=n))
            sums = np.sort(rng.permuted(np.tile(y, (draws, 1)), axis=1) @ x)
            chosen = np.quantile(sums, [0.95, 0.99, 0.999, 0.9997], method="nearest")
            exact = np.log10(1 - np.searchsorted(sums, chosen - 1e-10) / draws)
            table = pd.DataFrame(upper_tail(np.tile(x, (4, 1)), np.tile(y, (4, 1)), None, Sampling(), chosen))
            yield table.assign(kind="continuous", n=n, exact=exact, error=table.log10_p - exact).dropna(subset="error")


def levels(rng, genes=20_000):
    """Yield the share of null genes under 5% and 0.1%."""
    for n, strata, cause, expression, statistic in (
        (20, 1, "heavy", "skewed", "pearson"),
        (80, 1, "heavy", "normal", "normal-scores"),
        (80, 4, "calls", "sparse", "normal-scores"),
        (80, 40, "normal", "skewed", "spearman"),
        (300, 1, "0/1", "sparse", "normal-scores"),
    ):
        codes = np.arange(n) % strata
        x, y = (SHAPES[shape](rng.normal(size=(genes, n))) + codes for shape in (cause, expression))
        y[rng.random(y.shape) < 0.05] = np.nan
        p = correlation_test(y, x, Design.build(n, codes), statistic, "greater", Sampling()).p_values["p_value"]
        yield n, strata, cause, expression, statistic, 100 * np.mean(p <= 0.05), 100 * np.mean(p <= 0.001)


def main(seed=0):
    rng = np.random.default_rng(seed)
    table = pd.concat([*(errors(*case, rng) for case in cases(rng)), *against_sampling(rng)], ignore_index=True)
    bounds, estimates = table[table.method == Method.BOUND], table[table.method != Method.BOUND]
    summary = estimates.assign(
        method=[
            Method(method).name if draws else "SADDLEPOINT"
            for method, draws in estimates[["method", "n_resamples"]].to_numpy()
        ],
        within=estimates.error.abs() <= 0.15,
        covered=estimates.error.abs() <= 2 * estimates.log10_p_se + 1e-9,
    )
    # Plain shuffles have an error of their own, so only exact answers judge the methods.
    for by, rows in (("kind", summary), ("method", summary[summary.kind != "continuous"])):
        columns = {"cases": ("error", "size"), "within 0.15": ("within", "mean"), "within 2 SE": ("covered", "mean")}
        print(rows.groupby(by).agg(**columns, lowest=("error", "min"), highest=("error", "max")).round(3))
    print(f"{len(bounds)} bounds, of which {(bounds.error < 0).sum()} are under the exact p-value")
    level = pd.DataFrame(levels(rng), columns=["n", "strata", "cause", "expression", "statistic", "5%", "0.1%"])
    print(level.to_string(index=False))
    is_accurate = summary.within.mean() >= 0.95 and summary.error.min() > -0.7 and (bounds.error >= 0).all()
    return is_accurate and (level["5%"] < 5.7).all() and (level["0.1%"] < 0.18).all()


if __name__ == "__main__":
    raise SystemExit(not main())

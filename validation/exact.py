"""Exact permutation distributions at any depth, for genes that allow them."""

import numpy as np
from scipy import stats
from scipy.special import gammaln

from validation import numpy_scores


def log_choose(n, k):
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def count_vectors(counts, k, most):
    """List how many copies of each distinct value a group of k can hold, or None if there are over `most` ways."""
    taken, sizes = np.zeros((1, 0), np.int16), np.zeros(1, int)
    for index, count in enumerate(counts):
        after = sizes[:, None] + np.arange(min(count, k) + 1)
        rows, amounts = np.nonzero((after <= k) & (after + counts[index + 1 :].sum() >= k))
        if len(rows) > most:
            return None
        taken, sizes = np.column_stack([taken[rows], amounts.astype(np.int16)]), after[rows, amounts]
    return taken


def stratified_count_vectors(counts, ones, most):
    """Join each stratum's count vectors in every way, or give None if there are over `most` ways."""
    taken = np.zeros((1, 0), np.int16)
    for own_counts, k in zip(counts, ones, strict=True):
        if (own := count_vectors(own_counts, k, most // len(taken))) is None:
            return None
        taken = np.hstack([np.repeat(taken, len(own), axis=0), np.tile(own, (len(taken), 1))])
    return taken


def _sum_scores(name, levels, counts, taken):
    k, rest = taken[0].sum(), counts.sum() - taken[0].sum()
    if name == "rank-sum":
        return taken @ (np.cumsum(counts) - (counts - 1) / 2)
    if name == "os":
        median, scale, fence = (part.item() for part in numpy_scores.pooled(np.repeat(levels, counts)[None]))
        return taken @ ((levels - median) * (levels > fence)) / scale
    means, variances = [], []
    for group, size in ((taken, k), (counts - taken, rest)):
        means.append(group @ levels / size)
        variances.append((group * (levels - means[-1][:, None]) ** 2).sum(axis=1) / (size - 1))
    spread = {
        "snr": lambda one, zero: np.sqrt(one) + np.sqrt(zero),
        "welch": lambda one, zero: np.sqrt(one / k + zero / rest),
        "t": lambda one, zero: np.sqrt((k - 1) * one + (rest - 1) * zero),
        "mean-difference": lambda *_: 1,
    }[name](*(np.where(variance > 1e-24, variance, 0) for variance in variances))
    with np.errstate(divide="ignore"):
        return (means[0] - means[1]) / spread


def _order_scores(name, levels, counts, taken):
    summaries, scores = numpy_scores.pooled(np.repeat(levels, counts)[None]), []
    for part in np.array_split(taken, 1 + len(taken) // 10_000):
        y, x = (
            np.repeat(np.tile(levels, len(part)), side.ravel()).reshape(len(part), -1) for side in (part, counts - part)
        )
        scores.append(numpy_scores.score(name, y, x, summaries))
    return np.concatenate(scores)


def hypergeometric_null(name, levels, counts, taken):
    """Give the exact log10 p of each way to fill group 1."""
    scorer = _order_scores if name in ("copa", "ort", "most", "lsoss") else _sum_scores
    scores = scorer(name, levels, counts, taken)
    log_chances = log_choose(counts, taken).sum(axis=1)
    log_chances -= np.logaddexp.reduce(log_chances)
    order = np.argsort(-scores)
    slack = 1e-10 * np.maximum(1, np.abs(np.where(np.isfinite(scores), scores, 0)))
    reached = np.searchsorted(-scores[order], slack - scores, "right")
    return np.logaddexp.accumulate(log_chances[order])[reached - 1] / np.log(10)


def subset_sum_log10_p(integers, members):
    """Give the exact log10 p of a group's sum, by counting subsets of every size and sum."""
    integers, k = integers - integers.min(), members.sum()
    ways = np.zeros((k + 1, np.sort(integers)[-k:].sum() + 1))
    ways[0, 0] = 1
    for value in integers:
        ways[1:, value:] += ways[:-1, : ways.shape[1] - value].copy()
    return np.log10(ways[k, integers[members].sum() :].sum() / ways[k].sum())


def copa_log10_p(values, members):
    """Give COPA's exact log10 p for distinct values: it depends on two neighbouring order statistics."""
    ordered, n, m = np.sort(values)[::-1], len(values), members.sum()
    above = int(0.1 * (m - 1) + 1e-9)
    weight = 0.1 * (m - 1) - above
    upper, lower = np.triu_indices(n, 1)
    reaches = (1 - weight) * ordered[upper] + weight * ordered[lower] >= np.quantile(values[members], 0.9) - 1e-11
    possible = reaches & (upper >= above) & (n - lower - 1 >= m - above - 2)
    ways = log_choose(upper[possible], above) + log_choose(n - lower[possible] - 1, m - above - 2)
    return (np.logaddexp.reduce(ways) - log_choose(n, m)) / np.log(10)


def draw_values(shape, n, rng):
    return {
        "normal": lambda: rng.normal(size=n),
        "skewed": lambda: rng.lognormal(size=n),
        "heavy-tailed": lambda: stats.t.rvs(2, size=n, random_state=rng),
        "bimodal": lambda: rng.normal(size=n) + 5 * (rng.random(n) < 0.3),
        "mostly-zero": lambda: rng.lognormal(size=n) * (rng.random(n) < 0.2),
        "tied": lambda: rng.integers(0, 4, n).astype(float),
    }[shape]()


SHAPES = ("normal", "skewed", "heavy-tailed", "bimodal", "mostly-zero", "tied")

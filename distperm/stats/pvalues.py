"""From a permutation distribution to upper-tailed p-values: enumerate, sample, then estimate the tail."""

import hashlib
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from distperm.stats.null import NullDistribution, Tail
from distperm.stats.tails.tied import heavily_tied

MOST_ENUMERATED = 20_000
ENOUGH_HITS = 80
"""Gives a standard error under 0.05 in log10."""
_FIRST_ROUND = 256
_EARLY_DRAWS = 1024
_SURELY_DEEP = 0.1
"""A gene whose estimate expects fewer hits than this from all its draws is spared them."""
_SMALL_GROUP = 7
SAMPLE_ON_TO = 125_000
"""Draws that give a gene with p = 0.001 its hits all but surely."""
_WORTH_SAMPLING_ON = 4e-4
_LN10 = math.log(10)


class Method(IntEnum):
    EXACT = 0
    MONTE_CARLO = 1
    TAIL = 2
    BOUND = 3


P_VALUES = np.dtype(
    [
        ("p_value", float),
        ("log10_p", float),
        ("log10_p_se", float),
        ("alpha", float),
        ("n_resamples", int),
        ("method", "i1"),
    ]
)


@dataclass(frozen=True)
class Sampling:
    method: str = "auto"
    permutations: int = 10_000
    seed: int = 0
    tail_depth: float = 12


Counter = Callable[[np.ndarray, int, int, int], np.ndarray]
"""Takes rows, a seed, the first draw and a number of draws, as `NullDistribution.count_random` does."""


def untested(n_genes: int) -> np.ndarray:
    return np.full(n_genes, np.array((np.nan, np.nan, np.nan, np.nan, 0, -1), P_VALUES))


def doubled(found: np.ndarray) -> np.ndarray:
    """Turn the smaller side's records into two-sided ones, in place."""
    found["p_value"], found["alpha"] = np.minimum(2 * found["p_value"], 1), np.minimum(2 * found["alpha"], 1)
    found["log10_p"] = np.minimum(found["log10_p"] + math.log10(2), 0)
    return found


def enumerable(log_labelings: np.ndarray) -> np.ndarray:
    return log_labelings < math.log(MOST_ENUMERATED + 0.5)


def upper_p_values(null: NullDistribution, rows: np.ndarray, sampling: Sampling) -> np.ndarray:
    """Test the given genes, and return a P_VALUES record for every gene of the batch."""
    found = untested(len(null.genes))
    if not len(rows):
        return found
    if sampling.method == "fixed":
        return sample_fixed(null.count_random, rows, found, sampling)

    few = enumerable(null.genes.log_labelings[rows])
    for pattern, members in null.genes.by_pattern(rows[few]):
        chosen, labelings = rows[few][members], pattern.count()
        record(found, chosen, null.count_every(chosen, pattern)[:, 0] / labelings, 0, labelings, Method.EXACT)

    _sample_or_estimate(null, rows[~few], found, sampling)
    return found


def _sample_or_estimate(null: NullDistribution, rows: np.ndarray, found: np.ndarray, sampling: Sampling) -> None:
    hits, tails = np.zeros(len(found), np.int64), _Tails(null, sampling)
    early, last = min(_EARLY_DRAWS, sampling.permutations), max(SAMPLE_ON_TO, sampling.permutations)
    rare = sample(null.count_random, rows, hits, found, sampling.seed, 0, early)

    # More draws would all but surely end in the same estimate, so stopping here biases nothing.
    deep = math.log10(_SURELY_DEEP / sampling.permutations)
    smooth = [row for row in rare[hits[rare] == 0].tolist() if _has_smooth_tail(null, row)]
    spared = {row: tail for row, tail in tails.of(smooth).items() if tail and tail.log10_p < deep}
    _record_tails(null, spared, hits, found)
    rare = rare[~np.isin(rare, list(spared))]
    rare = sample(null.count_random, rare, hits, found, sampling.seed, early, sampling.permutations)

    near = hits[rare] >= max(2, _WORTH_SAMPLING_ON * sampling.permutations)
    refused = _record_tails(null, tails.of(rare[~near].tolist()), hits, found)
    sample_on = np.array([*rare[near], *refused], int)
    rare = sample(null.count_random, sample_on, hits, found, sampling.seed, sampling.permutations, last)
    was_refused = np.isin(rare, refused)
    _record_tails(null, tails.of(rare[~was_refused & (hits[rare] < ENOUGH_HITS / 4)].tolist()), hits, found)
    record(found, rare[hits[rare] == 0], 3 / last, np.nan, last, Method.BOUND)  # The 95% limit after no hit.


def record(found: np.ndarray, rows: np.ndarray | int, *values: np.ndarray | float) -> None:
    for name, value in zip(("p_value", "log10_p_se", "n_resamples", "method"), values, strict=True):
        found[name][rows] = value
    found["log10_p"][rows] = np.log10(values[0])


def _record_sampled(found: np.ndarray, rows: np.ndarray, hits: np.ndarray, draws: int) -> None:
    p = (1 + hits) / (1 + draws)
    error = np.sqrt(np.maximum(1 - p, 1 / (1 + draws)) / (1 + hits)) / _LN10
    record(found, rows, p, error, draws, Method.MONTE_CARLO)


def sample_fixed(count_random: Counter, rows: np.ndarray, found: np.ndarray, sampling: Sampling) -> np.ndarray:
    """Give every gene the same number of draws."""
    hits = count_random(rows, sampling.seed, 0, sampling.permutations)
    _record_sampled(found, rows, hits[:, 0], sampling.permutations)
    found["alpha"][rows] = hits[:, 1] / sampling.permutations
    return found


def sample(
    count_random: Counter, rows: np.ndarray, hits: np.ndarray, found: np.ndarray, seed: int, drawn: int, last: int
) -> np.ndarray:
    """Sample in doubling rounds, dropping each gene once it has enough hits. Return the genes that have not."""
    while len(rows) and drawn < last:
        count = min(max(drawn, _FIRST_ROUND), last - drawn)
        hits[rows] += count_random(rows, seed, drawn, count)[:, 0]
        drawn += count
        _record_sampled(found, rows, hits[rows], drawn)
        rows = rows[hits[rows] < ENOUGH_HITS]
    return rows


def _has_smooth_tail(null: NullDistribution, row: int) -> bool:
    """Ties and tiny groups make islands in a tail. An estimate can miss them, so it needs all draws as a check."""
    genes = null.genes
    smaller = min(genes.facts["n1"][row], genes.facts["n0"][row])
    return smaller > _SMALL_GROUP and not heavily_tied(np.sort(genes.values[row, genes.labels[row] >= 0]))


class _Tails:
    """Gives each gene one estimate: a second could pass by missing what the first stumbled on."""

    def __init__(self, null: NullDistribution, sampling: Sampling) -> None:
        self._null, self._sampling = null, sampling
        self._known: dict[int, Tail | None] = {}

    def _seed(self, row: int) -> int:
        """Seed by the gene's own data, which keeps the errors of different genes independent."""
        genes, run = self._null.genes, str((self._sampling.seed, np.int64(self._sampling.permutations)))
        content = genes.labels[row].tobytes() + run.encode() + (genes.values[row] + 0.0).tobytes()
        return int.from_bytes(hashlib.sha256(content).digest()[:7])

    def of(self, rows: list[int]) -> dict[int, Tail | None]:
        for row in rows:
            if row not in self._known:
                self._known[row] = self._null.tail(row, self._seed(row), self._sampling.tail_depth)
        return {row: self._known[row] for row in rows}


def _record_tails(
    null: NullDistribution, tails: Mapping[int, Tail | None], hits: np.ndarray, found: np.ndarray
) -> list[int]:
    """Record the estimates. Return the genes that have none, or where sampling contradicts it or would do better."""
    refused = []
    for row, tail in tails.items():
        if not (tail and _record_tail(tail, null.genes.log_labelings[row], hits[row], found[row])):
            refused.append(row)
    return refused


def _record_tail(tail: Tail, log_labelings: float, hits: int, entry: np.void) -> bool:
    log10_p, drawn = min(max(tail.log10_p, -log_labelings / _LN10), 0.0), entry["n_resamples"]
    is_bound, log_expected = math.isnan(tail.log10_se), log10_p * _LN10 + math.log(drawn)
    most_likely = log_expected + (0 if is_bound else 2 * tail.log10_se * _LN10)
    contradicted = hits > 0 and most_likely < math.log(hits) and hits * most_likely - math.lgamma(hits + 1) < -12
    if contradicted or (log10_p > -3 and not tail.log10_se <= 0.05):
        return False
    entry["p_value"], entry["log10_p"] = max(10.0**log10_p, sys.float_info.min), log10_p
    entry["log10_p_se"], entry["n_resamples"] = tail.log10_se, drawn + tail.draws
    entry["method"] = Method.BOUND if is_bound else Method.TAIL
    return True

"""The permutation p-value of R squared: enumerate, sample, or estimate the tail."""

import hashlib
import math

import numpy as np

from distperm.stats.correlation.adjusted import CERTAIN, Residuals
from distperm.stats.correlation.joint_directions import over_directions
from distperm.stats.correlation.joint_one_cause import both_tails
from distperm.stats.correlation.joint_shuffles import Projections, count_every
from distperm.stats.correlation.joint_splitting import split
from distperm.stats.correlation.pvalues import record_logarithm
from distperm.stats.jit import kernel
from distperm.stats.null import Tail
from distperm.stats.pvalues import ENOUGH_HITS, SAMPLE_ON_TO, Method, Sampling, enumerable, record, sample, sample_fixed

_LN10 = math.log(10)
_SAMPLE_ABOVE = -1.8
"""A rough log10 p, above which sampling is quicker than the saddlepoints."""
_MOST_ERROR, _ROUGH_ERROR = 0.33, 0.7
"""In the natural logarithm of p, as the saddlepoints judge it. They are seldom off by half as much."""
_SPLIT_TO = 50


def joint_test(residuals: Residuals, sampling: Sampling) -> np.ndarray:
    """Test all the causes of `residuals` together, and give a P_VALUES record for each gene."""
    found = np.full(len(residuals.expression), CERTAIN)
    if not len(found):
        return found
    genes = Projections.of(residuals)
    rows = np.flatnonzero(genes.x.any(axis=(1, 2)) & genes.y.any(axis=1))
    if sampling.method == "fixed":
        return sample_fixed(genes.count_random, rows, found, sampling)

    log_counts = np.column_stack([_log_arrangements(side, genes.sizes) for side in (genes.y[:, None], genes.x)])
    few = enumerable(log_counts[rows].min(axis=1))
    for row in rows[few].tolist():
        reached, count = _enumerate(*genes.gene(row), genes.reach[row], bool(log_counts[row].argmin()))
        record(found, row, reached / count, 0, count, Method.EXACT)

    guesses = _normal_theory(genes.reach, residuals.freedom, genes.x.shape[1])
    hits, rows, least = np.zeros(len(found), np.int64), rows[~few], -log_counts.min(axis=1) / _LN10

    lone = rows[(guesses[rows] < _SAMPLE_ABOVE) & (genes.x.any(axis=2).sum(axis=1)[rows] == 1)]
    summed = both_tails(genes, lone, sampling)
    known = ~np.isnan(summed["p_value"])
    found[lone[known]], rows = summed[known], np.setdiff1d(rows, lone[known])

    promising = rows[guesses[rows] < _SAMPLE_ABOVE].tolist()
    tails = {row: _saddlepoint(genes, row, max(guesses[row], least[row]), sampling) for row in promising}
    rows = np.array([row for row in rows.tolist() if tails.get(row) is None], int)
    rare = sample(genes.count_random, rows, hits, found, sampling.seed, 0, sampling.permutations)
    near = rare[hits[rare] * SAMPLE_ON_TO >= ENOUGH_HITS / 2 * sampling.permutations]
    sample(genes.count_random, near, hits, found, sampling.seed, sampling.permutations, SAMPLE_ON_TO)
    for row in rare[hits[rare] < ENOUGH_HITS / 2].tolist():
        x, y, edges = genes.gene(row)
        guess, depth = max(guesses[row], least[row]), max(sampling.tail_depth, _SPLIT_TO)
        tails[row] = split(x, y, edges, genes.reach[row], guess, depth, _seed(x, y, sampling))
    for row, tail in tails.items():
        if tail is not None:
            _record_tail(found, row, tail, least[row])
    return found


def _saddlepoint(genes: Projections, row: int, guess: float, sampling: Sampling) -> Tail | None:
    """Where splitting would take long, settle for a rougher estimate, or for the tail of a lower score as a bound."""
    x, y, edges = genes.gene(row)
    most_error, seed = _ROUGH_ERROR if guess < -_SPLIT_TO / 2 else _MOST_ERROR, _seed(x, y, sampling)
    if tail := over_directions(x, y, edges, genes.reach[row], most_error, seed):
        return tail
    for share in (0.95, 0.8, 0.6) if guess < -_SPLIT_TO else ():
        tail = over_directions(x, y, edges, share * genes.reach[row], most_error, seed)
        if tail and (bound := tail.log10_p + 3 * tail.log10_se) < -max(sampling.tail_depth, _SPLIT_TO):
            return Tail(bound, math.nan, 0)
    return None


def _normal_theory(reach: np.ndarray, freedom: np.ndarray, causes: int) -> np.ndarray:
    """Give a rough log10 of the p-value, which only steers the choice of method."""
    half = -np.maximum(freedom - causes / 2 - 1, 0.5) * np.log1p(-np.minimum(reach**2, 1 - 1e-12)) / 2
    return np.minimum((causes / 2 - 1) * np.log1p(half) - half - math.lgamma(causes / 2), 0) / _LN10


def _seed(x: np.ndarray, y: np.ndarray, sampling: Sampling) -> int:
    """Seeding by the gene's own data keeps the errors of different genes independent."""
    content = ((x * y).sum(axis=1) + 0.0).astype(np.float32).tobytes() + str(sampling.seed).encode()
    return int.from_bytes(hashlib.sha256(content).digest()[:7])


def _record_tail(found: np.ndarray, row: int, tail: Tail, least: float) -> None:
    method = Method.BOUND if math.isnan(tail.log10_se) else Method.TAIL
    record_logarithm(found, row, max(tail.log10_p, least), tail.log10_se, tail.draws, method)


def _enumerate(x: np.ndarray, y: np.ndarray, edges: np.ndarray, reach: float, moves_x: bool) -> tuple[int, int]:
    block = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    keys = np.column_stack([block, x.T if moves_x else y]) + 0.0
    _, first, counts = np.unique(keys, axis=0, return_index=True, return_counts=True)
    first, counts = np.sort(first), counts[first.argsort()]
    return count_every(x, y, edges, first.repeat(counts), np.arange(len(y)), moves_x, reach)


@kernel
def _log_arrangements(side: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Give the logarithm of the number of distinct shuffles of (genes, rows, positions), or a limit above it.

    It is exact for bins with up to 8 distinct columns, and so for every gene that can be enumerated.
    """
    logs, firsts, counts = np.zeros(len(side)), np.empty(8, np.int64), np.empty(8)
    for gene in range(len(side)):
        start = 0
        for size in sizes[gene]:
            kinds = 0
            for j in range(start, start + size):
                kind = 0
                while kind < kinds:
                    same = True
                    for row in range(side.shape[1]):
                        same &= side[gene, row, j] == side[gene, row, firsts[kind]]
                    if same:
                        counts[kind] += 1
                        break
                    kind += 1
                if kind == kinds < 8:
                    firsts[kind], counts[kind], kinds = j, 1.0, kinds + 1
            logs[gene], start = logs[gene] + math.lgamma(size + 1.0), start + size
            for kind in range(kinds):
                logs[gene] -= math.lgamma(counts[kind] + 1)
    return logs

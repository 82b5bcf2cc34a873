"""The permutation p-value of R squared: enumerate, sample, or estimate the tail."""

import hashlib
import math

import numpy as np

from distperm.stats.correlation.adjusted import CERTAIN, Residuals
from distperm.stats.correlation.joint_shuffles import Projections, count_every
from distperm.stats.correlation.joint_splitting import split
from distperm.stats.jit import kernel
from distperm.stats.null import Tail
from distperm.stats.pvalues import Method, Sampling, enumerable, record, sample, sample_fixed

_LN10 = math.log(10)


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
        hits, count = _enumerate(*genes.gene(row), genes.reach[row], bool(log_counts[row].argmin()))
        record(found, row, hits / count, 0, count, Method.EXACT)

    hits = np.zeros(len(found), np.int64)
    guesses = _normal_theory(genes.reach, residuals.freedom, genes.x.shape[1])
    for row in sample(genes.count_random, rows[~few], hits, found, sampling.seed, 0, sampling.permutations).tolist():
        x, y, edges = genes.gene(row)
        least = -log_counts[row].min() / _LN10
        tail = split(x, y, edges, genes.reach[row], max(guesses[row], least), _seed(x, y, sampling))
        _record_tail(found, row, tail, least)
    return found


def _normal_theory(reach: np.ndarray, freedom: np.ndarray, causes: int) -> np.ndarray:
    """Give a rough log10 of the p-value, which only steers the choice of method."""
    half = -np.maximum(freedom - causes / 2 - 1, 0.5) * np.log1p(-np.minimum(reach**2, 1 - 1e-12)) / 2
    return np.minimum((causes / 2 - 1) * np.log1p(half) - half - math.lgamma(causes / 2), 0) / _LN10


def _seed(x: np.ndarray, y: np.ndarray, sampling: Sampling) -> int:
    """Seeding by the gene's own data keeps the errors of different genes independent."""
    content = ((x * y).sum(axis=1) + 0.0).astype(np.float32).tobytes() + str(sampling.seed).encode()
    return int.from_bytes(hashlib.sha256(content).digest()[:7])


def _record_tail(found: np.ndarray, row: int, tail: Tail, least: float) -> None:
    log10_p, method = min(max(tail.log10_p, least), 0.0), Method.BOUND if math.isnan(tail.log10_se) else Method.TAIL
    record(found, row, max(10.0**log10_p, np.finfo(float).tiny), tail.log10_se, tail.draws, method)
    found["log10_p"][row] = log10_p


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

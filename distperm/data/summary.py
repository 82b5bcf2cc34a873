"""One pass over a matrix that summarises each sample."""

from functools import partial
from typing import NamedTuple

import numpy as np

from distperm.data.lazy import LazyMatrix
from distperm.runtime.plan import Plan
from distperm.runtime.records import Greatest, Joined, Least, Summed
from distperm.runtime.refs import Ref
from distperm.stats.jit import kernel

_ROUNDING = 1e-12
_SUSPECT_RATIO = 10


class Summary(NamedTuple):
    """One entry per sample, except for the last three fields."""

    n_values: Summed
    total: Summed
    squares: Summed
    least: Least
    most: Greatest
    n_fractional: Summed
    picks: Joined
    """(some rows, samples): values from random genes, another draw in each column."""
    facts: Joined

    @property
    def is_whole(self) -> bool:
        """Whether every value is an integer."""
        return not self.n_fractional

    @property
    def sd(self) -> np.ndarray:
        enough = np.where(self.n_values > 1, self.n_values, np.nan)
        spread = self.squares - self.total**2 / enough
        # A constant sample leaves rounding errors, which must not count as spread.
        return np.sqrt(np.where(spread > _ROUNDING * self.squares, spread, 0) / (enough - 1))

    def suspects(self) -> np.ndarray:
        """Mark the samples whose continuous values spread far wider than the cohort's."""
        known = self.sd[np.isfinite(self.sd)]
        usual = np.quantile(known, 0.9, method="lower") if len(known) and not self.is_whole else 0
        return self.sd > (_SUSPECT_RATIO * usual or np.inf)


@kernel
def _column_sums(values: np.ndarray) -> np.ndarray:
    sums = np.zeros((6, values.shape[1]))
    count, summed, squares, least, most, fractional = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    least[:], most[:] = np.inf, -np.inf
    for gene in range(len(values)):
        row = values[gene]
        for j in range(len(row)):
            value = row[j] if row[j] == row[j] else 0.0
            count[j] += row[j] == row[j]
            summed[j] += value
            squares[j] += value * value
        for j in range(len(row)):
            least[j] = row[j] if row[j] < least[j] else least[j]
            most[j] = row[j] if row[j] > most[j] else most[j]
            fractional[j] += np.floor(row[j]) < row[j]
    return sums


def _summarise_chunk(matrix: LazyMatrix, share: float, rows: slice) -> Summary:
    block, rng = matrix.read(rows), np.random.default_rng(rows.start)
    height, width = block.values.shape
    picked = rng.integers(height, size=(int(share * height + rng.random()), width))
    count, total, squares, least, most, fractional = _column_sums(block.values)
    picks = block.values[picked, np.arange(width)]
    return Summary(count, total, squares, least, most, fractional.sum(), picks, block.facts)


def summarise(plan: Plan, matrix: LazyMatrix, n_strata: int) -> Ref[Summary]:
    # Picking N^(2/3) of a stratum's N values leaves about as many between the picks that bracket a quantile.
    task = partial(_summarise_chunk, matrix, (np.prod(matrix.shape) / n_strata) ** (-1 / 3))
    return plan.stage("summarise", "Checking", task, plan.chunks(matrix.shape[0]), Summary)

"""Each gene's two sides, centred within blocks and scaled to length 1."""

from dataclasses import dataclass, replace

import numpy as np

from distperm.stats.jit import inline, kernel
from distperm.stats.rounding import DOUBLE_PRECISION

_LEAST_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Pairs:
    """Genes in rows and positions in columns. The values of y move within blocks of positions."""

    x: np.ndarray
    """0 where unusable, and throughout where it is constant in every block. So is y."""
    y: np.ndarray
    usable: np.ndarray
    edges: np.ndarray
    """Where each block starts, and the last one ends."""
    n: np.ndarray
    r: np.ndarray
    """The sum of x y, which is NaN if either side is constant."""
    variance: np.ndarray
    """Of that sum, over all shuffles."""
    scales: np.ndarray
    """(genes, 2): the lengths that x and y had once they were centred."""
    tolerance: np.ndarray
    """How far under r a sum may lie, and still tie with it."""

    @classmethod
    def prepare(cls, x: np.ndarray, y: np.ndarray, edges: np.ndarray) -> "Pairs":
        """Prepare (genes, positions) values, NaN where missing."""
        x, y = np.ascontiguousarray(x, float), np.ascontiguousarray(y, float)
        unit_x, unit_y, usable = np.empty_like(x), np.empty_like(y), ~(np.isnan(x) | np.isnan(y))
        return cls(unit_x, unit_y, usable, edges, *_standardise(x, y, usable, edges, unit_x, unit_y))

    def negated(self, rows: np.ndarray) -> "Pairs":
        """Change the sign of x in the marked rows."""
        if not rows.any():
            return self
        sign = np.where(rows, -1.0, 1.0)
        return replace(self, x=self.x * sign[:, None] + 0.0, r=self.r * sign)


def slopes(x: np.ndarray, y: np.ndarray, pairs: Pairs) -> np.ndarray:
    """Give the least-squares slope of y on x within the blocks of `pairs`, over its usable positions."""
    return _slopes(np.ascontiguousarray(x, float), np.ascontiguousarray(y, float), pairs.usable, pairs.edges)


@inline
def _centre(
    x: np.ndarray, y: np.ndarray, usable: np.ndarray, edges: np.ndarray, out_x: np.ndarray, out_y: np.ndarray
) -> tuple[float, ...]:
    """Centre one gene.

    Give the sums of x x, y y and x y, what the first two lost by the centring, the last one's variance, and n.
    """
    xx = yy = xy = lost_x = lost_y = variance = n = 0.0
    for block in range(len(edges) - 1):
        start, stop = np.uint64(edges[block]), np.uint64(edges[block + 1])
        # Measuring from one of the block's own values keeps a constant block at exactly 0.
        first_x = first_y = sum_x = sum_y = count = own_xx = own_yy = 0.0
        for j in range(start, stop):
            if usable[j]:
                first_x, first_y = x[j], y[j]
                break
        for j in range(start, stop):
            if usable[j]:
                sum_x, sum_y, count = sum_x + (x[j] - first_x), sum_y + (y[j] - first_y), count + 1
        mean_x, mean_y = sum_x / max(count, 1.0), sum_y / max(count, 1.0)
        lost_x, lost_y = lost_x + count * (first_x + mean_x) ** 2, lost_y + count * (first_y + mean_y) ** 2
        for j in range(start, stop):
            a, b = (x[j] - first_x - mean_x, y[j] - first_y - mean_y) if usable[j] else (0.0, 0.0)
            out_x[j], out_y[j] = a, b
            own_xx, own_yy, xy = own_xx + a * a, own_yy + b * b, xy + a * b
        xx, yy, variance, n = xx + own_xx, yy + own_yy, variance + own_xx * own_yy / max(count - 1, 1.0), n + count
    return xx, yy, xy, lost_x, lost_y, variance, n


@kernel
def _standardise(
    x: np.ndarray, y: np.ndarray, usable: np.ndarray, edges: np.ndarray, unit_x: np.ndarray, unit_y: np.ndarray
) -> tuple[np.ndarray, ...]:
    n, variance = np.empty(len(x), np.int64), np.empty(len(x))
    r, scales, tolerance = np.empty(len(x)), np.empty((len(x), 2)), np.empty(len(x))
    for gene in range(len(x)):
        out_x, out_y = unit_x[gene], unit_y[gene]
        xx, yy, xy, lost_x, lost_y, spread, n[gene] = _centre(x[gene], y[gene], usable[gene], edges, out_x, out_y)
        noise_x, noise_y = DOUBLE_PRECISION * np.sqrt(1 + lost_x / xx), DOUBLE_PRECISION * np.sqrt(1 + lost_y / yy)
        by_x, by_y = 1 / np.sqrt(xx) if noise_x < 1 else 0.0, 1 / np.sqrt(yy) if noise_y < 1 else 0.0
        for j in range(len(out_x)):
            out_x[j] *= by_x
            out_y[j] *= by_y
        r[gene] = min(max(xy * by_x * by_y, -1.0), 1.0) if by_x > 0 and by_y > 0 else np.nan
        scales[gene, 0], scales[gene, 1] = np.sqrt(xx), np.sqrt(yy)
        variance[gene], tolerance[gene] = spread / xx / yy, _LEAST_TOLERANCE + noise_x + noise_y
    return n, r, variance, scales, tolerance


@kernel
def _slopes(x: np.ndarray, y: np.ndarray, usable: np.ndarray, edges: np.ndarray) -> np.ndarray:
    found, out_x, out_y = np.empty(len(x)), np.empty(x.shape[1]), np.empty(x.shape[1])
    for gene in range(len(x)):
        xx, _, xy = _centre(x[gene], y[gene], usable[gene], edges, out_x, out_y)[:3]
        found[gene] = xy / xx
    return found

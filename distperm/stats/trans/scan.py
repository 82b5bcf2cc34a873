"""Scanning some genes against all loci under some shuffles. The matrix of r is never held."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distperm.stats.simd import LANES
from distperm.stats.trans.loci import Loci
from distperm.stats.trans.residuals import NEGLIGIBLE, Model, unexplained
from distperm.stats.trans.walk import PANEL, Draws, Findings, Genes, scan_panels

NOMINAL_P = 0.001
_TILE = 512
"""The genes that are laid out in float32 at a time."""
_PRODUCT_LOCI = 1024
"""Short chromosomes share one matrix product, of about this many loci."""
_OWN_SLACK = 3
"""Bounds how much dividing by what a gene's own copy number leaves (over a half) magnifies the errors."""


class Scanned(NamedTuple):
    """Every number is that of float64. Scores are signed, and of equal loci the first is taken."""

    best: np.ndarray
    """(draw, gene): the r that is farthest from 0."""
    best_locus: np.ndarray
    """-1 where no locus is correlated with the gene at all."""
    counts: np.ndarray
    """(draw, locus): the genes whose |r| reaches the cut."""
    squares: np.ndarray
    """For each locus, if asked: their sum of r squared, in `SQUARE_UNIT`."""
    pair_score: np.ndarray
    """The best r of each draw, gene and chromosome, where it reaches the cut."""
    pair_gene: np.ndarray
    pair_locus: np.ndarray


def nominal_cut(freedom: int) -> float:
    """Give the |r| that has a two-sided p of `NOMINAL_P` by Student's t."""
    from scipy.special import betainccinv  # It is slow to load.

    return float(np.sqrt(betainccinv(0.5, freedom / 2, NOMINAL_P)))


def _draws(loci: Loci, given: Model, shuffles: np.ndarray, n_terms: int, has_own: bool) -> Draws:
    left = unexplained(loci.units, np.ascontiguousarray(given.basis[:, shuffles].swapaxes(0, 1)))
    stretch = 1 / np.sqrt(np.where(left > NEGLIGIBLE, left, np.inf))
    slack = np.maximum.reduceat(loci.slack * stretch, loci.blocks[:-1], axis=1) * (_OWN_SLACK if has_own else 1)
    terms = shuffles.shape[1] + np.arange(len(shuffles) * n_terms).reshape(len(shuffles), n_terms)
    partner = np.ascontiguousarray(np.hstack([shuffles, terms]), np.uint32)
    return Draws(partner, left, np.square(loci.scale * stretch).astype(np.float32), slack)


def _panels(genes: Genes, terms: np.ndarray) -> np.ndarray:
    """Lay out (panel, sample, gene) on whole cache lines. A panel's own copy numbers follow its genes."""
    sides = [genes.units, genes.own] if len(genes.own) else [genes.units]
    count, n = -(-len(genes.units) // PANEL), genes.units.shape[1]
    shape = count, n + len(terms), len(sides), PANEL
    buffer = np.zeros(np.prod(shape) + PANEL, np.float32)
    panels = buffer[-buffer.ctypes.data % (4 * PANEL) // 4 :][: np.prod(shape)].reshape(shape)
    for side, values in enumerate(sides):
        for number, panel in enumerate(panels):
            own = values[number * PANEL : (number + 1) * PANEL].T
            panel[:n, side, : own.shape[1]], panel[n:, side, : own.shape[1]] = own, terms @ own
    return panels.reshape(count, shape[1], -1)


def _scan_tile(loci: Loci, genes: Genes, draws: Draws, found: Findings, cut: float, terms: np.ndarray) -> None:
    panels, chromosomes = _panels(genes, terms), len(loci.chromosomes) - 1
    if not len(loci.singles):
        scan_panels(loci, genes, draws, found, cut, 0, chromosomes, panels, loci.singles)
        return
    columns, starts = np.hstack(list(panels)), loci.blocks[loci.chromosomes]
    edges = np.r_[np.unique(starts[:-1] // _PRODUCT_LOCI, return_index=True)[1], chromosomes]
    # Rows a power of two apart would evict one another from the cache.
    room = np.empty((np.diff(starts[edges]).max(), columns.shape[1] + LANES), np.float32)
    for draw, partner in enumerate(draws.partner):
        shuffled, one = columns[partner], slice(draw, draw + 1)
        own_draws, own_found = Draws(*(a[one] for a in draws)), Findings(*(a[one] if a.ndim == 2 else a for a in found))
        for first, stop in pairwise(edges.tolist()):
            products = room[: starts[stop] - starts[first]]
            if stop > first + 1 or (genes.chromosome != first).any():
                np.matmul(loci.singles[starts[first] : starts[stop]], shuffled, out=products[:, :-LANES])
            scan_panels(loci, genes, own_draws, own_found, cut, first, stop, panels, products)


def scan(
    loci: Loci, model: Model, given: Model, genes: Genes, shuffles: np.ndarray, cut: float, *, squares: bool = False
) -> Scanned:
    """Score the genes against the loci of other chromosomes. Genes of one chromosome best come together.

    The loci are residuals of `model`. The genes are residuals of `given`, which may hold more, and which is regressed
    out of each shuffled locus again.
    """
    basis = model.basis[: 0 if len(loci.singles) else None]
    draws = _draws(loci, given, shuffles, len(basis), len(genes.own) > 0)
    terms = basis[:, np.argsort(shuffles)].swapaxes(0, 1).reshape(-1, shuffles.shape[1])
    counts, sums = np.zeros(draws.left.shape, np.int32), np.zeros(len(loci.units) * squares, np.int64)
    parts = []
    for first in range(0, max(len(genes.units), 1), _TILE):
        tile = Genes(*(field[first : first + _TILE] for field in genes))
        shape = len(shuffles), len(tile.units)
        leaders = np.zeros(shape), np.full(shape, -1), np.zeros(shape), np.zeros(shape), np.full(shape, -1)
        pairs = (np.empty(np.prod(shape) * len(loci.chromosomes), kind) for kind in (float, np.int32, np.int32))
        found = Findings(*leaders, counts, sums, next(pairs), next(pairs), next(pairs), np.zeros(1, int))
        if len(tile.units):
            _scan_tile(loci, tile, draws, found, cut, terms)
        score, gene, locus = (column[: found.n_pairs[0]].copy() for column in found[7:10])
        parts.append((found.best, found.best_locus, score, gene + first, locus))
    best, best_locus, *listed = map(np.hstack, zip(*parts, strict=True))
    return Scanned(best, best_locus, counts, sums, *listed)

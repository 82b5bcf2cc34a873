"""The kernel of the scan. 32 genes lie along the lanes, and float32 decides only what its slack leaves in no doubt."""

from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import inline, kernel
from distperm.stats.simd import LANES, aligned_rows, load, maximum, multiply_add, popcount, splat, store, to_bits, where
from distperm.stats.trans.loci import BLOCK, Loci
from distperm.stats.trans.residuals import NEGLIGIBLE

PANEL = 2 * LANES
SQUARE_UNIT = 2.0**-36
"""Squares are summed as whole numbers of this, so that their order does not matter."""
_UNKNOWN, _NEVER = 4.0, 10.0
"""A squared score that only float64 can tell, and a floor that no score reaches."""


class Genes(NamedTuple):
    units: np.ndarray
    """(genes, samples): the residuals, of length 1."""
    own: np.ndarray
    """The same for each one's own copy number, or empty if that is not regressed out."""
    chromosome: np.ndarray


class Draws(NamedTuple):
    partner: np.ndarray
    """(draw, sample): the panel's row that goes with a sample of the loci."""
    left: np.ndarray
    """(draw, locus): the share of the shuffled locus that the covariates leave."""
    weight: np.ndarray
    """What turns a float32 product's square into r squared, but for the gene's own copy number."""
    slack: np.ndarray
    """(draw, block): how far a float32 r may be off."""


class Findings(NamedTuple):
    """What the kernel fills. The first five are (draw, gene)."""

    best: np.ndarray
    best_locus: np.ndarray
    leader: np.ndarray
    """The largest |r| that is not yet settled."""
    doubt: np.ndarray
    leader_locus: np.ndarray
    counts: np.ndarray
    """(draw, locus): the genes that reach the cut."""
    squares: np.ndarray
    """The sum of their r squared for each locus, or empty if it is not wanted."""
    pair_score: np.ndarray
    pair_gene: np.ndarray
    pair_locus: np.ndarray
    n_pairs: np.ndarray


@inline
def _exact(loci: Loci, genes: Genes, draws: Draws, draw: int, locus: int, gene: int) -> float:
    x, y, partner, left = loci.units[locus], genes.units[gene], draws.partner[draw], draws.left[draw, locus]
    even = odd = own_even = own_odd = 0.0
    last = len(x) - 1
    if len(genes.own):
        own = genes.own[gene]
        for j in range(np.uint64(0), np.uint64(last), np.uint64(2)):
            k = j + np.uint64(1)
            even, odd = even + x[j] * y[partner[j]], odd + x[k] * y[partner[k]]
            own_even, own_odd = own_even + x[j] * own[partner[j]], own_odd + x[k] * own[partner[k]]
        left -= (own_even + own_odd + len(x) % 2 * x[last] * own[partner[last]]) ** 2
    else:
        for j in range(np.uint64(0), np.uint64(last), np.uint64(2)):
            k = j + np.uint64(1)
            even, odd = even + x[j] * y[partner[j]], odd + x[k] * y[partner[k]]
    product = even + odd + len(x) % 2 * x[last] * y[partner[last]]
    return min(max(product / np.sqrt(left), -1.0), 1.0) if left > NEGLIGIBLE else 0.0


@inline
def _square(product: Any, own: Any, weight: float, has_own: bool) -> Any:
    square = product * product * weight
    if not has_own:
        return square
    left = multiply_add(own * own, splat(-weight, own), splat(1.0, own))
    return where(left > 0.5, square / left, _UNKNOWN)


@inline
def _walk(
    loci: Loci,
    panel: np.ndarray,
    partner: np.ndarray,
    weight: np.ndarray,
    start: int,
    stop: int,
    sums: np.ndarray,
    squares: np.ndarray,
    has_own: bool,
) -> Any:
    """Carry the sums through a block of loci. Store the squared scores, and give each gene's largest."""
    low, high, own_low, own_high = load(sums, 0), load(sums, LANES), load(sums, PANEL), load(sums, PANEL + LANES)
    top_low = top_high = splat(0.0, sums)
    change, place = np.uint64(loci.firsts[start]), 0
    for locus in range(np.uint64(start), np.uint64(stop)):
        end = np.uint64(loci.firsts[locus + np.uint64(1)])
        while change != end:
            row = np.int64(partner[loci.sample[change]]) * (2 * PANEL if has_own else PANEL)
            step, change = splat(loci.step[change], sums), change + np.uint64(1)
            low, high = multiply_add(step, load(panel, row), low), multiply_add(step, load(panel, row + LANES), high)
            if has_own:
                own_low = multiply_add(step, load(panel, row + PANEL), own_low)
                own_high = multiply_add(step, load(panel, row + PANEL + LANES), own_high)
        first, second = _square(low, own_low, weight[locus], has_own), _square(high, own_high, weight[locus], has_own)
        store(squares, place, first)
        store(squares, place + LANES, second)
        top_low, top_high, place = maximum(top_low, first), maximum(top_high, second), place + PANEL
    store(sums, 0, low)
    store(sums, LANES, high)
    store(sums, PANEL, own_low)
    store(sums, PANEL + LANES, own_high)
    return top_low, top_high


@inline
def _read(products: np.ndarray, column: int, weight: np.ndarray, squares: np.ndarray, has_own: bool) -> Any:
    """Do as `_walk` for 16 genes whose products with the block's loci are known."""
    top = splat(0.0, squares)
    for locus in range(len(weight)):
        at = locus * products.shape[1] + column
        square = _square(load(products, at), load(products, at + PANEL * has_own), weight[locus], has_own)
        store(squares, locus * PANEL + column % PANEL, square)
        top = maximum(top, square)
    return top


@inline
def _lowest_bit(bits: int) -> int:
    return int(popcount(np.uint64((bits & -bits) - 1)))


@inline
def _judge(
    loci: Loci,
    genes: Genes,
    draws: Draws,
    found: Findings,
    cut: float,
    draw: int,
    block: int,
    gene: int,
    squares: np.ndarray,
    top: float,
) -> None:
    """Count a gene at the block's loci where it reaches the cut, and see whether one of them takes the lead."""
    start, slack, column = loci.blocks[block], draws.slack[draw, block], np.uint64(gene % PANEL)
    leader, doubt, leader_locus = found.leader[draw, gene], found.doubt[draw, gene], found.leader_locus[draw, gene]
    needed = max(leader - doubt, np.sqrt(top) - slack if top < _UNKNOWN else 0.0)
    floor, bits = np.float32(max(min(needed, cut) - slack, 0.0) ** 2), 0
    for place in range(BLOCK):
        bits |= int(squares[place, column] >= floor) << place
    bits &= (1 << (loci.blocks[block + 1] - start)) - 1
    while bits:
        place, bits = _lowest_bit(bits), bits & (bits - 1)
        locus, r, error = start + place, np.float64(np.sqrt(squares[place, column])), slack
        is_close = r + error >= needed and r - error <= leader + doubt
        if is_close or r * r >= _UNKNOWN or abs(r - cut) <= error or (len(found.squares) > 0 and r > cut):
            r, error = abs(_exact(loci, genes, draws, draw, locus, gene)), 0.0
        if r >= cut:
            found.counts[draw, locus] += 1
            if len(found.squares):
                found.squares[locus] += np.int64(r * r / SQUARE_UNIT)
        if r + error >= needed:
            if doubt > 0 and r - error <= leader + doubt:
                leader, doubt = abs(_exact(loci, genes, draws, draw, leader_locus, gene)), 0.0
            if r > leader:
                leader, doubt, leader_locus, needed = r, error, locus, max(needed, r - error)
    found.leader[draw, gene], found.doubt[draw, gene], found.leader_locus[draw, gene] = leader, doubt, leader_locus


@inline
def _settle(loci: Loci, genes: Genes, draws: Draws, found: Findings, cut: float, draw: int, gene: int) -> None:
    """Score a gene's leader in float64. One that reaches the cut is a pair, and the next must reach the cut too."""
    locus = found.leader_locus[draw, gene]
    r = _exact(loci, genes, draws, draw, locus, gene)
    if abs(r) > abs(found.best[draw, gene]):
        found.best[draw, gene], found.best_locus[draw, gene] = r, locus
    if abs(r) >= cut:
        pair = found.n_pairs[0]
        found.pair_score[pair], found.pair_gene[pair], found.pair_locus[pair] = r, gene, locus
        found.n_pairs[0] += 1
    found.leader[draw, gene] = min(abs(r), cut * (1 - 2.0**-52))
    found.doubt[draw, gene], found.leader_locus[draw, gene] = 0.0, -1


@inline
def _scan_chromosome(
    loci: Loci,
    genes: Genes,
    draws: Draws,
    found: Findings,
    cut: float,
    draw: int,
    chromosome: int,
    number: int,
    panel: np.ndarray,
    products: np.ndarray,
    room: np.ndarray,
) -> None:
    squares, floors, tops, sums = room[:BLOCK], room[BLOCK], room[BLOCK + 1], room[BLOCK + 2 :]
    first, has_own, weight, partner = number * PANEL, len(genes.own) > 0, draws.weight[draw], draws.partner[draw]
    stop_gene, tested = min(first + PANEL, len(genes.units)), 0
    for gene in range(first, first + PANEL):
        floors[gene - first] = _NEVER
        if gene < stop_gene and genes.chromosome[gene] != chromosome:
            floors[gene - first], tested = min(cut, found.leader[draw, gene] - found.doubt[draw, gene]), 1
    for block in range(loci.chromosomes[chromosome], loci.chromosomes[chromosome + 1] * tested):
        start, stop = loci.blocks[block], loci.blocks[block + 1]
        if loci.is_fresh[start]:
            for place in range(0, 2 * PANEL, LANES):
                store(sums, place, splat(0.0, sums))
        if len(products):
            known, column = products[start - loci.blocks[loci.chromosomes[chromosome]] :], first * (1 + has_own)
            top_low = _read(known, column, weight[start:stop], squares, has_own)
            top_high = _read(known, column + LANES, weight[start:stop], squares, has_own)
        elif has_own:  # Each call is compiled for its own constant.
            top_low, top_high = _walk(loci, panel, partner, weight, start, stop, sums, squares, np.bool_(True))
        else:
            top_low, top_high = _walk(loci, panel, partner, weight, start, stop, sums, squares, np.bool_(False))
        low, high = (
            maximum(load(floors, 0) - draws.slack[draw, block], 0.0),
            maximum(load(floors, LANES) - draws.slack[draw, block], 0.0),
        )
        bits = to_bits(top_low >= low * low) | to_bits(top_high >= high * high) << LANES
        store(tops, 0, top_low)
        store(tops, LANES, top_high)
        while bits:
            lane, bits = _lowest_bit(bits), bits & (bits - 1)
            if floors[lane] < _NEVER:
                _judge(loci, genes, draws, found, cut, draw, block, first + lane, squares, tops[lane])
                floors[lane] = min(cut, found.leader[draw, first + lane] - found.doubt[draw, first + lane])
    is_last = chromosome == len(loci.chromosomes) - 2
    for gene in range(first, stop_gene):
        if found.leader_locus[draw, gene] >= 0 and (
            is_last or found.leader[draw, gene] + found.doubt[draw, gene] >= cut
        ):
            _settle(loci, genes, draws, found, cut, draw, gene)


@kernel
def scan_panels(
    loci: Loci,
    genes: Genes,
    draws: Draws,
    found: Findings,
    cut: float,
    first: int,
    stop: int,
    panels: np.ndarray,
    products: np.ndarray,
) -> None:
    """Scan a range of chromosomes. `products` is empty, or has their loci by the panels' columns.

    A panel stays in the cache throughout, and repeating a chromosome for each draw lets the CPU learn its branches.
    """
    room = aligned_rows(2 * (BLOCK + 4), np.float32).reshape(BLOCK + 4, PANEL)
    for number in range(len(panels)):
        for chromosome in range(first, stop):
            known = products[loci.blocks[loci.chromosomes[chromosome]] - loci.blocks[loci.chromosomes[first]] :]
            for draw in range(len(draws.partner)):
                _scan_chromosome(loci, genes, draws, found, cut, draw, chromosome, number, panels[number], known, room)

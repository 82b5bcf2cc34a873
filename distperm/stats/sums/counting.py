"""The permutation kernel of the sum statistics.

Sixteen genes of like group sizes lie along the lanes and share each shuffle. A gene's group is the
first of its usable samples in that shuffle, so missing values and unequal sizes need no other path.
What all lanes take is added one by one or, in large groups, looked up (see `subsets`).
Each labeling is decided in float32 where the rounding error allows, then in float64, then literally.
"""

from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import helper, inline, kernel
from distperm.stats.simd import (
    LANES,
    absolute,
    aligned_rows,
    convert,
    lane,
    load,
    maximum,
    minimum,
    multiply_add,
    prefetch,
    splat,
    sqrt,
    store,
    to_bits,
    to_mask,
    where,
)
from distperm.stats.sum_form import N_COEFFICIENTS, Form, form_of, lane_form, literal_score, rough_parts, score_parts
from distperm.stats.sums.subsets import Subsets, look_up, new_subsets, worth_looking_up

_LOW, _HIGH = N_COEFFICIENTS, N_COEFFICIENTS + 1
_BULK, _FLOOR = Form._fields.index("bulk"), Form._fields.index("floor")
_BATCH = 32
_LONG_CHAIN = 2000
"""Adding this many values in float32 is no more precise than looking them up."""


class Tile(NamedTuple):
    """Sixteen genes in one precision. Every array is (rows, 16)."""

    values: np.ndarray
    wanted: np.ndarray
    """How many samples to take from each block."""
    coefficients: np.ndarray
    """A `Form`, then the two bounds."""
    sums: np.ndarray


class Shuffles(NamedTuple):
    table: np.ndarray
    starts: np.ndarray
    """The table's first column for each block."""
    shared: np.ndarray
    """How many samples every lane takes from each block."""
    usual: np.ndarray
    """How many more it usually takes until every lane has its group."""
    present: np.ndarray
    """(positions, 16): 1 where the lane's gene can use the sample."""


@inline
def _add_four(values: np.ndarray, row: np.ndarray, column: Any, summed: Any, squares: tuple) -> tuple:
    x0, x1 = load(values, row[column] * LANES), load(values, row[column + np.uint64(1)] * LANES)
    x2, x3 = load(values, row[column + np.uint64(2)] * LANES), load(values, row[column + np.uint64(3)] * LANES)
    q0, q1 = multiply_add(x0, x0, squares[0]), multiply_add(x1, x1, squares[1])
    q2, q3 = multiply_add(x2, x2, squares[2]), multiply_add(x3, x3, squares[3])
    return summed + ((x0 + x1) + (x2 + x3)), (q0, q1, q2, q3)


@inline
def _count_present(present: np.ndarray, row: np.ndarray, column: Any) -> Any:
    first = load(present, row[column] * LANES) + load(present, row[column + np.uint64(1)] * LANES)
    return first + (
        load(present, row[column + np.uint64(2)] * LANES) + load(present, row[column + np.uint64(3)] * LANES)
    )


@inline
def _add_up(tile: Tile, shuffles: Shuffles, draws: np.ndarray, complete: bool, known: np.ndarray) -> None:
    """Write each draw's sums and squares to `tile.sums`. `known` has those of the shared samples, or no rows."""
    values, present, zero = tile.values, shuffles.present, splat(0.0, tile.values)
    for slot in range(2 * len(draws)):
        store(tile.sums, slot * LANES, load(known, (2 * draws[0] + slot) * LANES) if len(known) else zero)
    for block in range(len(shuffles.shared)):
        first, wanted = np.uint64(shuffles.starts[block]), load(tile.wanted, block * LANES)
        shared, longer = np.uint64(shuffles.shared[block]), 0
        stop, done = first + shared, shared if complete and len(known) else np.uint64(0)
        for slot in range(len(draws) if to_bits(wanted > done) else 0):
            row, left = shuffles.table[draws[slot]], wanted - shared if complete else wanted
            for line in range(4):
                prefetch(row, 6 * len(row) + np.int64(first + done) + 16 * line)
            summed, parts, column = load(tile.sums, 2 * slot * LANES), (zero, zero, zero, zero), first
            while column < stop and not len(known):
                summed, parts = _add_four(values, row, column, summed, parts)
                column += np.uint64(4)
            column = stop if complete else first
            while column < stop:
                seen, pause = splat(0, present), min(stop, column + np.uint64(252))  # Counts are single bytes.
                while column < pause:
                    seen, column = seen + _count_present(present, row, column), column + np.uint64(4)
                left -= convert(seen, values)
            # Always going as far as most draws need saves a mispredicted branch on each of them.
            squares, usual = load(tile.sums, (2 * slot + 1) * LANES), stop + np.uint64(shuffles.usual[block])
            while column < usual or to_bits(left > 0):
                x = where(left > 0, load(values, row[column] * LANES), 0.0)
                summed, squares = summed + x, multiply_add(x, x, squares)
                left, column = left - convert(load(present, row[column] * LANES), values), column + np.uint64(1)
            store(tile.sums, 2 * slot * LANES, summed)
            store(tile.sums, (2 * slot + 1) * LANES, squares + ((parts[0] + parts[1]) + (parts[2] + parts[3])))
            longer += 1 if column > usual else 0
        shuffles.usual[block] += 1 if 8 * longer > len(draws) else -1 if longer == 0 and not complete else 0
        shuffles.usual[block] = max(shuffles.usual[block], 0)


@helper
def _score_literally(tile: Tile, shuffles: Shuffles, draw: int, index: int, values: np.ndarray) -> float:
    labels = np.empty(len(values), np.int8)
    for position in range(len(values)):
        labels[position] = np.int8(shuffles.present[position, index]) - 1
    for block in range(len(shuffles.shared)):
        wanted, column = tile.wanted[block, index], shuffles.starts[block]
        while wanted > 0:
            drawn = shuffles.table[draw, column]
            if labels[drawn] == 0:
                labels[drawn], wanted = 1, wanted - 1
            column += 1
    return literal_score(form_of(tile.coefficients[:, index]), values, labels, 1)


@helper
def _screen(
    tile: Tile,
    shuffles: Shuffles,
    draws: np.ndarray,
    complete: bool,
    known: np.ndarray,
    error: Any,
    doubts: np.ndarray,
    hits: np.ndarray,
) -> int:
    """Count what is certain. Move the draws with lanes in doubt to the front of `draws`, and return their number."""
    form = lane_form(tile.coefficients)
    low, high = load(tile.coefficients, _LOW * LANES), load(tile.coefficients, _HIGH * LANES)
    clear = reached = passed = splat(0.0, tile.values)
    left, done, linear, is_last = 0, 0, not to_bits(form.constant == 0), tile.values.itemsize == 8
    # Unless much has cancelled, both sums of squares are off by less than this share.
    usual_squares = form.total_squares * form.size * form.inverse_rest_size
    share = minimum(maximum(4 * form.floor / usual_squares, maximum(40 * error, 1e-3)), 0.5)
    well_below, well_above = low - absolute(low) * share, high + absolute(high) * share
    # Genes full of ties leave float32 in doubt so often that it only costs time.
    while done < len(draws) and (2 * left <= done or is_last):
        batch = min(_BATCH, len(draws) - done)
        _add_up(tile, shuffles, draws[done : done + batch], complete, known)
        for slot in range(batch):
            summed, squares = load(tile.sums, 2 * slot * LANES), load(tile.sums, (2 * slot + 1) * LANES)
            unsettled = np.int64(doubts[np.uint64(done + slot)])
            least, most, spread, is_close = rough_parts(form, summed, squares, error, linear, share)
            passes = least > well_above * spread
            if not unsettled & ~(is_close & to_bits(passes | (most < well_below * spread))):
                clear += where(passes & to_mask(unsettled), splat(1.0, clear), 0.0)
                continue
            least, most, down, up = score_parts(form, summed, squares, error, linear)
            reaches, passes = least > low * down, least > high * down
            is_sure = passes | (most < low * up) | (reaches & (most < high * up))
            sure = to_bits(is_sure) & unsettled
            reached = where(reaches & to_mask(sure), reached + 1, reached)
            passed = where(passes & to_mask(sure), passed + 1, passed)
            doubt = sure ^ unsettled
            if doubt:
                draws[left], doubts[left], left = draws[done + slot], doubt, left + 1
        done += batch
    for slot in range(done, len(draws)):
        draws[left], doubts[left], left = draws[slot], doubts[slot], left + 1
    for index in range(len(hits)):
        hits[index, 0] += int(lane(clear + reached, index))
        hits[index, 1] += int(lane(clear + passed, index))
    return left


@inline
def _pack(tile: Tile, rows: np.ndarray, values: np.ndarray, wanted: np.ndarray, coefficients: np.ndarray) -> None:
    for start in range(0, values.shape[1], LANES):
        for index in range(LANES):
            for position in range(start, start + LANES):
                tile.values[np.uint64(position), index] = values[np.uint64(rows[index]), np.uint64(position)]
    for index in range(LANES):
        for block in range(len(tile.wanted)):
            tile.wanted[block, index] = wanted[rows[index], block]
        for slot in range(coefficients.shape[1]):
            tile.coefficients[slot, index] = coefficients[rows[index], slot]


@inline
def _in_fours(counts: np.ndarray) -> None:
    for block in range(len(counts)):
        counts[block] -= counts[block] % 4


@helper
def _screen_looked_up(
    tile: Tile,
    shuffles: Shuffles,
    subsets: Subsets,
    draws: np.ndarray,
    complete: bool,
    doubts: np.ndarray,
    hits: np.ndarray,
) -> int:
    """Screen all draws by looked-up sums, with the form's brackets widened for their errors."""
    if not complete:
        _in_fours(shuffles.shared)
    sum_error, square_error = look_up(subsets, tile.values, shuffles.table, shuffles.starts, shuffles.shared)
    form = lane_form(tile.coefficients)
    roundings = form.size + 18
    for block in range(len(shuffles.shared) if complete else 0):  # Else gaps leave more to add one by one.
        roundings -= shuffles.shared[block]
    error = roundings * 2.0**-24
    bulk = form.bulk + form.bulk_per_square * square_error + absolute(form.slope) * sum_error / error
    # An SS takes away sum² / size, and that is at most the gene's total of squares.
    mean_error = sum_error * sqrt(maximum(form.inverse_size, form.inverse_rest_size))
    floor = form.floor + 1.01 * (square_error + mean_error * (2 * sqrt(form.total_squares) + mean_error))
    store(tile.coefficients, _BULK * LANES, bulk)
    store(tile.coefficients, _FLOOR * LANES, floor)
    left = _screen(tile, shuffles, draws, complete, subsets.sums, error, doubts, hits)
    store(tile.coefficients, _BULK * LANES, form.bulk)
    store(tile.coefficients, _FLOOR * LANES, form.floor)
    return left


@helper
def _new_tile(positions: int, blocks: int, dtype: Any) -> Tile:
    return Tile(
        aligned_rows(positions, dtype),
        aligned_rows(blocks, dtype),
        aligned_rows(_HIGH + 1, dtype),
        aligned_rows(2 * _BATCH, dtype),
    )


@kernel
def count_sums(
    values: np.ndarray,
    labels: np.ndarray,
    wanted: np.ndarray,
    coefficients: np.ndarray,
    rows: np.ndarray,
    table: np.ndarray,
    starts: np.ndarray,
    n_samples: int,
) -> np.ndarray:
    """Count the shuffles in `table` that reach and that pass the bounds of each of `rows`.

    `values` and `labels` are as in `GeneBatch`. `wanted` is (genes, blocks), for each gene's smaller
    group, and `coefficients` holds that group's `Form` and the two bounds. Sort `rows` by size.
    """
    width, blocks = values.shape[1], len(starts)
    single, double = _new_tile(width, blocks, np.float32), _new_tile(width, blocks, np.float64)
    shuffles = Shuffles(
        table, starts, np.empty(blocks, np.int64), np.empty(blocks, np.int64), np.empty((width, LANES), np.uint8)
    )
    draws, doubts = np.empty(len(table), np.uint32), np.empty(len(table), np.uint16)
    subsets = new_subsets(width, blocks, np.int64(0))
    hits, members = np.zeros((len(rows), 2), np.int64), np.empty(LANES, np.int64)
    for first in range(0, len(rows), LANES):
        tile_hits, usable, shared, saved = hits[first : first + LANES], 0, 0, 0
        for index in range(LANES):
            members[index] = rows[min(first + index, len(rows) - 1)]
            for label in labels[members[index]]:
                usable += label >= 0
        complete = usable == LANES * n_samples
        for position in range(width):
            store(shuffles.present, position * LANES, splat(position < n_samples, shuffles.present))
        for index in range(0 if complete else LANES):
            for position, label in enumerate(labels[members[index]]):
                shuffles.present[position, index] = label >= 0
        _pack(single, members, values, wanted, coefficients)
        for block in range(blocks):
            least = wanted[members[0], block]
            for index in range(LANES):
                least = min(least, wanted[members[index], block])
            shuffles.shared[block], shuffles.usual[block], shared = least, 0, shared + least
        for draw in range(len(table)):
            draws[draw], doubts[draw] = draw, (1 << len(tile_hits)) - 1

        left, size, is_large = len(table), lane_form(single.coefficients).size, worth_looking_up(shared, width)
        if is_large:
            if len(subsets.sums) == 0:
                subsets = new_subsets(width, blocks, len(table))
            left = _screen_looked_up(single, shuffles, subsets, draws, complete, doubts, tile_hits)
        _in_fours(shuffles.shared)
        for block in range(blocks if complete else 0):
            saved += max(
                shuffles.shared[block] * 3 // 4 - 1, 0
            )  # Adding four at a time shortens the chain of roundings.
        if not is_large or shared < _LONG_CHAIN:
            error = (size + (10 - saved)) * 2.0**-24
            left = _screen(single, shuffles, draws[:left], complete, single.sums[:0], error, doubts, tile_hits)
        if left:
            _pack(double, members, values, wanted, coefficients)
            error64 = (width + 8) * 2.0**-53
            left = _screen(double, shuffles, draws[:left], complete, double.sums[:0], error64, doubts, tile_hits)
        for slot in range(left):
            for index in range(len(tile_hits)):
                if doubts[slot] >> index & 1:
                    score = _score_literally(double, shuffles, draws[slot], index, values[members[index]])
                    tile_hits[index, 0] += score >= double.coefficients[_LOW, index]
                    tile_hits[index, 1] += score > double.coefficients[_HIGH, index]
    return hits

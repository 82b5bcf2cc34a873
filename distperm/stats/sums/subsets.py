"""Add up large groups by looking up the sums of subsets, five samples at a time.

A value and its square are rounded to whole numbers and share 32 bits, so one addition serves 16 genes
and five samples. The whole numbers add up exactly, and what the rounding left over bounds the error.
The samples are taken in stretches, whose tables fit the CPU's first cache and whose sums fit the bits.
"""

from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import helper, inline
from distperm.stats.simd import LANES, aligned_rows, convert, load, maximum, minimum, splat, store

_SAMPLES, _TABLES = 5, 12
_SUBSETS, _STRETCH = 1 << _SAMPLES, _SAMPLES * _TABLES
_SQUARE_BITS = 14
_HALF_RANGE = 1 << (31 - _SQUARE_BITS)
_ROUNDER = 1.5 * 2**23
"""Adding this and taking it away rounds a float32 to a whole number."""
_CODE_SHIFT = 3
"""Codes are kept times 8, which makes them ready for x86 addresses."""
_BATCH = 1024


class Subsets(NamedTuple):
    codes: np.ndarray
    """Flat (stretches, draws, tables): which of each table's samples a draw has taken."""
    places: np.ndarray
    bits: np.ndarray
    """Where each sample is in the first draw's codes."""
    depths: np.ndarray
    """How many samples of each block's shuffle the codes hold."""
    packed: np.ndarray
    tables: np.ndarray
    running: np.ndarray
    sums: np.ndarray
    """(2 draws, 16): the result, as each draw's sums and then its squares."""


@inline
def worth_looking_up(members: int, positions: int) -> bool:
    """Tell whether this beats adding the members one by one. Past the limit, the running sums could overflow."""
    return members >= 16 + positions // 5 and positions < 1 << 19


@helper
def new_subsets(positions: int, blocks: int, draws: int) -> Subsets:
    stretches, room = -(-positions // _STRETCH), draws | 16  # A round stride would crowd the cache's sets.
    places, bits = np.empty(positions, np.uint64), np.empty(positions, np.uint8)
    for position in range(positions):
        places[position] = position // _STRETCH * room * _TABLES + position % _STRETCH // _SAMPLES
        bits[position] = 1 << (position % _SAMPLES + _CODE_SHIFT)
    return Subsets(
        np.zeros(stretches * room * _TABLES, np.uint8),
        places,
        bits,
        np.zeros(blocks, np.int64),
        aligned_rows(stretches * _STRETCH, np.int32),
        aligned_rows(_TABLES * _SUBSETS, np.int32),
        aligned_rows(2 * _BATCH, np.int32),
        aligned_rows(2 * draws, np.float32),
    )


@inline
def _set_depths(subsets: Subsets, table: np.ndarray, starts: np.ndarray, depths: np.ndarray) -> None:
    """Take or give back samples. Genes come in order of size, so there are few."""
    for block in range(len(depths)):
        old, new = starts[block] + subsets.depths[block], starts[block] + depths[block]
        for draw in range(len(table) if old != new else 0):
            row, codes = table[draw], subsets.codes[draw * _TABLES :]
            for column in range(np.uint64(min(old, new)), np.uint64(max(old, new))):
                codes[subsets.places[row[column]]] ^= subsets.bits[row[column]]
        subsets.depths[block] = depths[block]


@inline
def _round(values: np.ndarray, packed: np.ndarray) -> tuple[Any, Any, Any, Any]:
    """Fill `packed`. Return the units of its sums and squares, and how far any subset's can be off."""
    zero = splat(0.0, values)
    widest = most_squares = zero + 1e-30
    for first in range(0, len(values), _STRETCH):
        above = below = squares = zero
        for position in range(first, min(first + _STRETCH, len(values))):
            x = load(values, position * LANES)
            above, below, squares = above + maximum(x, 0.0), below - minimum(x, 0.0), squares + x * x
        widest, most_squares = maximum(widest, maximum(above, below)), maximum(most_squares, squares)
    unit, square_unit = widest / (_HALF_RANGE - _STRETCH), most_squares / ((1 << _SQUARE_BITS) - _STRETCH)

    over = under = squares_over = squares_under = zero
    for position in range(len(values)):
        x = load(values, position * LANES)
        # Only an overflow meets these limits, and it also makes the errors infinite.
        value, square = minimum(x / unit, _HALF_RANGE), minimum(x * x / square_unit, _HALF_RANGE)
        whole, whole_square = value + _ROUNDER - _ROUNDER, square + _ROUNDER - _ROUNDER
        store(packed, position * LANES, (convert(whole, packed) << _SQUARE_BITS) + convert(whole_square, packed))
        over, under = over + maximum(whole - value, 0.0), under + maximum(value - whole, 0.0)
        squares_over += maximum(whole_square - square, 0.0)
        squares_under += maximum(square - whole_square, 0.0)
    margin = 1.001 + len(values) * 2.0**-23
    error, square_error = maximum(over, under) * margin, maximum(squares_over, squares_under) * margin
    return unit, square_unit, error * unit, square_error * square_unit


@inline
def _fill_tables(packed: np.ndarray, stretch: int, tables: np.ndarray) -> None:
    for table in range(_TABLES):
        first = table * _SUBSETS * LANES
        for sample in range(_SAMPLES):
            added, known = load(packed, (stretch * _STRETCH + table * _SAMPLES + sample) * LANES), LANES << sample
            for subset in range(first, first + known, LANES):
                store(tables, subset + known, load(tables, subset) + added)


@helper
def look_up(subsets: Subsets, values: np.ndarray, table: np.ndarray, starts: np.ndarray, depths: np.ndarray) -> tuple:
    """Add up the first `depths` samples of each block's shuffles, for (positions, 16) values in float32.

    Returns the greatest errors of the sums and of the squares, beyond eight roundings of each term.
    """
    _set_depths(subsets, table, starts, depths)
    unit, square_unit, error, square_error = _round(values, subsets.packed)
    tables, running, stretches = subsets.tables, subsets.running, len(subsets.packed) // _STRETCH
    for first in range(0, len(table), _BATCH):
        count = min(_BATCH, len(table) - first)
        for stretch in range(stretches):
            _fill_tables(subsets.packed, stretch, tables)
            codes = subsets.codes[np.int64(subsets.places[stretch * _STRETCH]) + first * _TABLES :]
            for slot in range(count):
                both = splat(_HALF_RANGE << _SQUARE_BITS, tables)  # This keeps the sum's bits positive.
                for index in range(_TABLES):
                    code = np.int64(codes[np.uint64(slot * _TABLES + index)])
                    both += load(tables, index * _SUBSETS * LANES + code * (LANES >> _CODE_SHIFT))
                store(running, 2 * slot * LANES, load(running, 2 * slot * LANES) + (both >> _SQUARE_BITS))
                store(running, (2 * slot + 1) * LANES, load(running, (2 * slot + 1) * LANES) + both)
        for slot in range(count):
            summed, both = load(running, 2 * slot * LANES), load(running, (2 * slot + 1) * LANES)
            place = 2 * (first + slot) * LANES
            store(subsets.sums, place, convert(summed - stretches * _HALF_RANGE, values) * unit)
            store(subsets.sums, place + LANES, convert(both - (summed << _SQUARE_BITS), values) * square_unit)
            for row in range(2 * slot, 2 * slot + 2):
                store(running, row * LANES, splat(0, running))
    return error, square_error

"""Lanes that are read from scattered places, or from tables of a word's bits."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from distperm.stats.simd import LANES, Lanes

_INDEX, _OFFSET = ir.IntType(32), ir.IntType(64)
LANE_NUMBERS = np.arange(LANES, dtype=np.uint32)
SET_BITS = np.array([sorted(range(8), key=lambda bit: not byte >> bit & 1) for byte in range(256)], np.uint8)
"""For each byte, the places of its set bits, and then those of the others."""


def _read_each(context: Any, builder: Any, kind: Any, array: Any, offsets: list[Any]) -> Any:
    # Sixteen plain loads beat the gather instruction on many CPUs.
    data = context.make_array(kind)(context, builder, array).data
    lanes = ir.Constant(context.get_value_type(Lanes(kind.dtype)), ir.Undefined)
    for index, offset in enumerate(offsets):
        lanes = builder.insert_element(lanes, builder.load(builder.gep(data, [offset])), _INDEX(index))
    return lanes


@intrinsic
def gather(_: Any, array: Any, indices: Any) -> Any:
    """Read a C-contiguous array at 16 flat indices, which are lanes of unsigned integers."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        offsets = [builder.zext(builder.extract_element(values[1], _INDEX(index)), _OFFSET) for index in range(LANES)]
        return _read_each(context, builder, array, values[0], offsets)

    return (Lanes(array.dtype)(array, indices), lower) if array.layout == "C" else None


@intrinsic
def widen(_: Any, counts: Any) -> Any:
    """Turn lanes of uint16 into uint32."""
    wide = ir.VectorType(_INDEX, LANES)
    return Lanes(types.uint32)(Lanes(types.uint16)), lambda _, builder, __, values: builder.zext(values[0], wide)


@intrinsic
def strided(_: Any, array: Any, first: Any, stride: Any) -> Any:
    """Read 16 evenly spaced values of a C-contiguous array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        offsets = [builder.add(values[1], builder.mul(values[2], _OFFSET(index))) for index in range(LANES)]
        return _read_each(context, builder, array, values[0], offsets)

    return (Lanes(array.dtype)(array, types.intp, types.intp), lower) if array.layout == "C" else None


@intrinsic
def write_row(_: Any, target: Any, place: Any, table: Any, row: Any, addend: Any) -> Any:
    """Write the eight bytes of a table's row, each plus `addend`, into an array of uint32."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def pointer(kind: Any, array: Any, offset: Any, width: int) -> Any:
            address = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
            return builder.bitcast(address, ir.VectorType(ir.IntType(width), 8).as_pointer())

        wide = ir.VectorType(_INDEX, 8)
        entries = builder.load(pointer(table, values[2], builder.mul(values[3], _OFFSET(8)), 8), align=1)
        first = builder.insert_element(ir.Constant(wide, ir.Undefined), values[4], _INDEX(0))
        sums = builder.add(builder.zext(entries, wide), builder.shuffle_vector(first, first, ir.Constant(wide, None)))
        builder.store(sums, pointer(target, values[0], values[1], 32), align=1)

    return types.void(target, types.intp, table, types.intp, types.uint32), lower


@intrinsic
def indicators(_: Any, word: Any) -> Any:
    """Spread a word's bits over the lanes as 0.0 and 1.0. Without AVX-512, that is much faster than a mask."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        quarter = ir.VectorType(ir.DoubleType(), 4)
        rows = [ir.Constant(quarter, [float(nibble >> bit & 1) for bit in range(4)]) for nibble in range(16)]
        table = context.insert_unique_const(builder.module, "nibbles", ir.Constant(ir.ArrayType(quarter, 16), rows))
        bits = builder.zext(values[0], _OFFSET)
        nibbles = [builder.and_(builder.lshr(bits, _OFFSET(shift)), _OFFSET(15)) for shift in range(0, LANES, 4)]
        parts = [builder.load(builder.gep(table, [_OFFSET(0), nibble])) for nibble in nibbles]
        for width in (8, LANES):
            joined = ir.Constant(ir.VectorType(_INDEX, width), list(range(width)))
            parts = [builder.shuffle_vector(*parts[first : first + 2], joined) for first in range(0, len(parts), 2)]
        return parts[0]

    return Lanes(types.float64)(types.uint16), lower

"""A Numba type for 16 numbers that are computed on at once.

LLVM's auto-vectoriser does not keep accumulators in registers across an indexed load, which is what
every permutation kernel does. With an explicit type it does, on any CPU, and sums are added in one
order everywhere. Operators work lane by lane and broadcast scalars. `where`, `sqrt`, `maximum` and
`minimum` take scalars too, so one formula can serve both.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from distperm.stats.jit import helper, inline

LANES = 16
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


_MASK = Lanes(types.boolean)


def _common(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), types.float64)


def _coerce(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if isinstance(kind, Lanes) or not isinstance(wanted, Lanes):
        return context.cast(builder, value, kind, wanted)
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, wanted.dtype), _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INDEX, LANES), None))


def _operands(context: Any, builder: Any, values: Any, kinds: Any) -> list[Any]:
    return [_coerce(context, builder, *pair, _common(*kinds)) for pair in zip(values, kinds, strict=True)]


def _define(operations: list[Any], on_floats: str, on_integers: str) -> None:
    compares = on_floats in ("<", "<=", ">", ">=", "==")

    def typer(left: Any, right: Any) -> Any:
        lanes = _common(left, right)
        return None if not isinstance(lanes, Lanes) else _MASK if compares else lanes

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, values, signature.args)
        dtype = _common(*signature.args).dtype
        if isinstance(dtype, types.Float):
            return builder.fcmp_ordered(on_floats, *operands) if compares else getattr(builder, on_floats)(*operands)
        if compares:
            return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(on_integers, *operands)
        return getattr(builder, on_integers)(*operands)

    for operation in operations:
        type_callable(operation)(lambda _: typer)
        for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(operation, *kinds)(lower)


_define([operator.add, operator.iadd], "fadd", "add")
_define([operator.sub, operator.isub], "fsub", "sub")
_define([operator.mul], "fmul", "mul")
_define([operator.truediv], "fdiv", "")
for _operation, _name in [
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.xor, "xor"),
    (operator.lshift, "shl"),
    (operator.rshift, "lshr"),
]:
    _define([_operation], "", _name)
for _operation, _name in [
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.gt, ">"),
    (operator.ge, ">="),
    (operator.eq, "=="),
]:
    _define([_operation], _name, _name)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _call(builder: Any, name: str, operands: list[Any]) -> Any:
    kind = operands[0].type
    suffix = f"v{LANES}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(operands))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), operands)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read 16 values of a C-contiguous array, from a flat index."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *values), align=1)

    return (Lanes(array.dtype)(array, types.intp), lower) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write 16 values into a C-contiguous array, at a flat index."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, array, *values[:2]), align=1)

    return (types.void(array, types.intp, Lanes(array.dtype)), lower) if array.layout == "C" else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line at a flat index, which may lie outside the array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_pointer(context, builder, array, *values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # To read, into L1, as data.

    return types.void(array, types.intp), lower


@intrinsic
def splat(_: Any, value: Any, like: Any) -> Any:
    """Repeat a value in every lane, with the precision of another array or lanes."""
    lanes = Lanes(like.dtype)
    return lanes(value, like), lambda context, builder, _, values: _coerce(context, builder, values[0], value, lanes)


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    """Read one lane."""
    return lanes.dtype(lanes, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def to_mask(_: Any, bits: Any) -> Any:
    """Spread the bits of a 16-bit word over the lanes."""
    mask = ir.VectorType(ir.IntType(1), LANES)
    return _MASK(types.uint16), lambda _, builder, __, values: builder.bitcast(values[0], mask)


@intrinsic
def to_bits(_: Any, mask: Any) -> Any:
    """Pack a mask into an integer, which is 0 where no lane is set."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), lower


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_operands(context, builder, values[1:], (chosen, other)))

    return _common(chosen, other)(mask, chosen, other), lower


def _extreme(comparison: str) -> Any:
    def choose(_: Any, left: Any, right: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = _operands(context, builder, values, (left, right))
            return builder.select(builder.fcmp_ordered(comparison, *operands), *operands)

        return _common(left, right)(left, right), lower

    return intrinsic(choose)


# Both give their second argument where the first is NaN.
maximum, minimum = _extreme(">"), _extreme("<")


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    return value(value), lambda _, builder, __, values: _call(builder, "sqrt", list(values))


@intrinsic
def absolute(_: Any, value: Any) -> Any:
    return value(value), lambda _, builder, __, values: _call(builder, "fabs", list(values))


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Fused where the CPU can, so the last bit may differ between machines."""
    return left(left, right, addend), lambda _, builder, __, values: _call(builder, "fmuladd", list(values))


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """Add up the lanes, pairwise."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        for distance in (8, 4, 2, 1):
            partners = ir.Constant(ir.VectorType(_INDEX, LANES), [index ^ distance for index in range(LANES)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, _INDEX(0))

    return lanes.dtype(lanes), lower


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """Count the set bits of a 64-bit word."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def convert(_: Any, numbers: Any, like: Any) -> Any:
    """Turn lanes of integers into the floats of an array, or floats into its signed integers."""
    lanes = Lanes(like.dtype)
    cast = "fptosi" if isinstance(numbers.dtype, types.Float) else "sitofp" if numbers.dtype.signed else "uitofp"
    return lanes(numbers, like), lambda context, builder, _, values: getattr(builder, cast)(
        values[0], context.get_value_type(lanes)
    )


@inline
def exp(x: Any) -> Any:
    """Give e**x in float64, to eight digits. It levels off beyond ±300."""
    step = minimum(maximum(x, -300.0), 300.0) * (1 / 4096)
    power = 1 + step * (1 + step * (1 / 2 + step * (1 / 6 + step * (1 / 24 + step * (1 / 120 + step * (1 / 720))))))
    for _ in range(12):
        power = power * power
    return power


@helper
def aligned_rows(rows: int, dtype: Any) -> np.ndarray:
    """Allocate (rows, 16) so that no row straddles a cache line."""
    buffer = np.zeros(rows * LANES + 64, dtype)
    skip = (-np.int64(buffer.ctypes.data) % 64) // buffer.itemsize
    return buffer[skip : skip + rows * LANES].reshape(rows, LANES)

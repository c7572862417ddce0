"""Small things that kernels need and numba lacks."""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Value = TypeVar("Value")
COMPARED_AT_ONCE = 16
FLOAT_ALIGNMENT = 8  # a vector may start at any float of an array, and LLVM would otherwise expect its own alignment

_intrinsic: Any = intrinsic


def vector_of(width: int) -> Any:
    """LLVM's type for so many floats side by side."""
    return ir.VectorType(ir.DoubleType(), width)


def emit_address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    """Where a vector lies, for an intrinsic whose first arguments are a contiguous array and an index into it."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())


def emit_load(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    return builder.load(emit_address(context, builder, signature, arguments, vector), typ=vector, align=FLOAT_ALIGNMENT)


def emit_repeat(builder: Any, value: Any, vector: Any) -> Any:
    """A vector with the value in every lane."""
    lane = ir.IntType(32)
    first = builder.insert_element(vector(None), value, lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(lane, vector.count)(None))


def _count_trailing_zeros(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return word(word), generate


def _count_below(_: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = vector_of(COMPARED_AT_ONCE)
        loaded = emit_load(context, builder, signature, arguments, vector)
        limit = emit_repeat(builder, arguments[2], vector)
        bits = builder.bitcast(builder.fcmp_ordered("<", loaded, limit), ir.IntType(COMPARED_AT_ONCE))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(array, types.int64, types.float64), generate


def _borrow(_: Any, kind: Any) -> Any:
    def disown(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        members = [disown(context, builder, each, builder.extract_value(value, i)) for i, each in enumerate(kind)]
        return context.make_tuple(builder, kind, members)

    return kind(kind), lambda context, builder, _, arguments: disown(context, builder, kind, arguments[0])


trailing_zeros: Callable[[int], int] = _intrinsic(_count_trailing_zeros)

# How many of the 16 floats from `start` on, in a contiguous array, are less than the value.
count_below: Callable[[Any, int, float], int] = _intrinsic(_count_below)

# Nested tuples of arrays, no longer counted as references. Numba counts with an atomic operation at every slice and
# call, which is a fifth of a small tree's time. Borrow only a function's arguments, which its caller keeps alive.
borrowed: Callable[[Value], Value] = _intrinsic(_borrow)

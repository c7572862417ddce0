"""Small things that kernels need and numba lacks.

An intrinsic takes an array's address and not the array, whose layout in LLVM is private to numba.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import carray, extending, types  # type: ignore[attr-defined]  # its stubs omit the documented `carray`

from service.native.arrays import Floats
from service.native.jit import inner_kernel

Value = TypeVar("Value")
COMPARED_AT_ONCE = 16
FLOAT_ALIGNMENT = 8  # a vector may start at any float of an array, and LLVM would otherwise expect its own alignment

_intrinsic: Any = extending.intrinsic
_overload: Any = extending.overload
_carray: Any = carray


def vector_of(width: int) -> Any:
    """LLVM's type for so many floats side by side."""
    return ir.VectorType(ir.DoubleType(), width)


def emit_pointer(builder: Any, address: Any, index: Any, vector: Any) -> Any:
    """To the vector that starts `index` floats after an address."""
    floats = builder.inttoptr(address, vector.element.as_pointer())
    return builder.bitcast(builder.gep(floats, [index]), vector.as_pointer())


def emit_load(builder: Any, address: Any, index: Any, vector: Any) -> Any:
    return builder.load(emit_pointer(builder, address, index, vector), typ=vector, align=FLOAT_ALIGNMENT)


def emit_repeat(builder: Any, value: Any, vector: Any) -> Any:
    """A vector with the value in every lane."""
    lane = ir.IntType(32)
    first = builder.insert_element(vector(None), value, lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(lane, vector.count)(None))


def _count_trailing_zeros(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        never_zero = ir.IntType(1)(1)
        return builder.cttz(arguments[0], never_zero)

    return word(word), generate


def _count_below(_: Any, address: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = vector_of(COMPARED_AT_ONCE)
        loaded = emit_load(builder, arguments[0], arguments[1], vector)
        limit = emit_repeat(builder, arguments[2], vector)
        bits = builder.bitcast(builder.fcmp_ordered("<", loaded, limit), ir.IntType(COMPARED_AT_ONCE))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(types.uintp, types.int64, types.float64), generate


def _cast_to_pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())

    return types.voidptr(types.uintp), generate


trailing_zeros: Callable[[int], int] = _intrinsic(_count_trailing_zeros)
_count_below_at: Callable[[int, int, float], int] = _intrinsic(_count_below)
_as_pointer: Callable[[int], Any] = _intrinsic(_cast_to_pointer)


@inner_kernel
def count_below(array: Floats, start: int, value: float) -> int:
    """How many of the 16 floats from `start` on, in a contiguous array, are less than the value."""
    return _count_below_at(array.ctypes.data, start, value)


def borrowed(arrays: Value) -> Value:
    """In a kernel, nested tuples of arrays that are no longer counted as references.

    Numba counts with an atomic operation at every slice and call, which is a fifth of a small tree's time. Borrow only
    a function's arguments, which its caller keeps alive.
    """
    return arrays


def _borrow(arrays: Any) -> Any:
    """What `borrowed` compiles to for one type. A view made from a bare pointer has no owner to count."""
    if isinstance(arrays, types.Array):
        if arrays.layout != "C":  # `carray` cannot describe it, so it stays counted
            return lambda arrays: arrays
        return lambda arrays: _carray(_as_pointer(arrays.ctypes.data), arrays.shape, arrays.dtype)
    if isinstance(arrays, types.BaseNamedTuple):
        return lambda arrays: type(arrays)(*borrowed(arrays[:]))
    if len(arrays) == 1:
        return lambda arrays: (borrowed(arrays[0]),)
    return lambda arrays: (borrowed(arrays[0]), *borrowed(arrays[1:]))


_overload(borrowed, jit_options={"forceinline": True}, strict=False)(_borrow)

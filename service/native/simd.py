"""Four floats in one register, with arithmetic, for kernels that work on four columns at once.

Numba vectorises along a loop but not across it, and a running sum cannot be vectorised along its loop. LLVM turns
these vectors into whatever instructions the processor has. With four plain floats in their place, the same forests take
1.5 to 3.2 times as long to grow.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import extending, types

from service.native.arrays import Floats
from service.native.intrinsics import FLOAT_ALIGNMENT, emit_load, emit_pointer, emit_repeat, vector_of
from service.native.jit import inner_kernel

WIDTH = 4
Lanes = Any

_numba: Any = extending  # its annotations describe the compiler's side of an intrinsic, not the caller's
_VECTOR = vector_of(WIDTH)


class _LanesType(types.Type):
    """The type as numba's inference sees it."""


_LANES: Any = _LanesType("lanes")
_numba.register_model(_LanesType)(lambda manager, kind: _numba.models.PrimitiveModel(manager, kind, _VECTOR))


def _arithmetic(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    _numba.type_callable(operation)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    _numba.lower_builtin(operation, _LANES, _LANES)(lambda _, builder, __, pair: getattr(builder, instruction)(*pair))


_arithmetic(operator.add, "fadd")
_arithmetic(operator.iadd, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


def _load(_: Any, address: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_load(builder, arguments[0], arguments[1], _VECTOR)

    return _LANES(types.uintp, types.uintp), generate


def _store(_: Any, address: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], emit_pointer(builder, arguments[0], arguments[1], _VECTOR), align=FLOAT_ALIGNMENT)

    return types.none(types.uintp, types.uintp, _LANES), generate


def _repeat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_repeat(builder, arguments[0], _VECTOR)

    return _LANES(types.float64), generate


def _lane_of(_: Any, lanes: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float64(_LANES, types.intp), generate


def _if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate


_load_at: Callable[[int, Any], Lanes] = _numba.intrinsic(_load)
_store_at: Callable[[int, Any, Lanes], None] = _numba.intrinsic(_store)
repeat: Callable[[float], Lanes] = _numba.intrinsic(_repeat)
lane_of: Callable[[Lanes, int], float] = _numba.intrinsic(_lane_of)
if_greater: Callable[[Lanes, Lanes, Lanes, Lanes], Lanes] = _numba.intrinsic(_if_greater)


@inner_kernel
def load(array: Floats, index: Any) -> Lanes:
    """The four floats from `index` on, in a contiguous array."""
    return _load_at(array.ctypes.data, index)


@inner_kernel
def store(array: Floats, index: Any, lanes: Lanes) -> None:
    _store_at(array.ctypes.data, index, lanes)

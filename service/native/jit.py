"""How kernels are compiled.

Kernels are serial and release the GIL, and threads run them side by side. Numba's own `parallel=True` is no option:
its OpenMP layer kills forked children, and its workqueue layer aborts on concurrent calls.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    # Without Python's division checks a kernel cannot raise, which lets numba drop its reference counting.
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def brief_kernel(function: Function) -> Function:
    """For one pass over some rows. It keeps the GIL, since handing it over and back would take longer than the work."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def inner_kernel(function: Function) -> Function:
    """For code that only kernels call. It is compiled into them, and needs no wrapper for Python and no cache."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


@contextmanager
def announcing_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, as soon as a kernel turns out not to be cached."""
    once = cache(announce)

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            once()

        def on_end(self, _: Any) -> None:
            """Numba requires it."""

    with event.install_listener("numba:compile", Listener()):
        yield

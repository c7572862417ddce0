"""How kernels are compiled and spread over cores.

Kernels are serial and release the GIL, and threads run them side by side. Numba's own `parallel=True` is no option:
its OpenMP layer kills forked children, and its workqueue layer aborts on concurrent calls.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    # Without Python's division checks a kernel cannot raise, which lets numba drop its reference counting.
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def brief_kernel(function: Function) -> Function:
    """For one pass over some rows. It keeps the GIL, since handing it over and back would take longer than the work."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Map in order. Joblib polls for results every 10 ms, which is too coarse for work as short as a tree."""
    if threads == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))

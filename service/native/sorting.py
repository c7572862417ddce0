"""Sort floats by their bits.

Numpy's stable argsort takes about ten times as long, and its quicker one orders ties differently on each processor.
"""

import numpy as np
from numpy.typing import NDArray

from service.native.arrays import Floats, Ints
from service.native.jit import inner_kernel, kernel

HALF, LOW_HALF, SIGN = np.uint64(32), np.uint64(2**32 - 1), np.uint64(2**63)
DIGIT_BITS = 11
DIGIT = np.uint64(2**DIGIT_BITS - 1)
FEW = 64  # up to here, insertion beats counting


def rising(values: Floats) -> Ints:
    """The indices that sort the values, with ties in their own order and missing values last."""
    return argsort(np.array(values, np.float64))  # a copy, so that the kernel meets one kind of array


def falling(values: Floats) -> Ints:
    return rising(-values)


@kernel
def argsort(values: Floats) -> Ints:
    """An item is half of a value's bits and its index. The low halves matter only where the high ones tie."""
    keys, items, spare = np.empty((3, len(values)), np.uint64)
    for i in range(len(values)):
        bits = np.float64(values[i] + 0.0).view(np.uint64)  # -0.0 becomes 0.0
        keys[i] = ~np.uint64(0) if np.isnan(values[i]) else ~bits if bits >= SIGN else bits | SIGN
        items[i] = keys[i] & ~LOW_HALF | np.uint64(i)
    _sort(items, spare)
    order, start = np.empty(len(values), np.int64), 0
    while start < len(items):
        stop = start + 1
        while stop < len(items) and items[stop] >> HALF == items[start] >> HALF:
            stop += 1
        if stop > start + 1:
            for i in range(start, stop):
                items[i] = keys[items[i] & LOW_HALF] << HALF | items[i] & LOW_HALF
            _sort(items[start:stop], spare[start:stop])
        start = stop
    for i in range(len(items)):
        order[i] = items[i] & LOW_HALF
    return order


@inner_kernel
def _sort(items: NDArray[np.uint64], spare: NDArray[np.uint64]) -> None:
    """By their high halves, given that the low ones already rise."""
    settled = 1
    while settled < len(items) and (len(items) <= FEW or items[settled - 1] < items[settled]):
        item, place = items[settled], settled
        while place > 0 and items[place - 1] > item:
            items[place] = items[place - 1]
            place -= 1
        items[place], settled = item, settled + 1
    if settled >= len(items):
        return
    source, target, starts = items, spare, np.empty(2**DIGIT_BITS, np.uint32)
    for shift in range(32, 64, DIGIT_BITS):
        starts[:] = 0
        for i in range(len(source)):
            starts[source[i] >> np.uint64(shift) & DIGIT] += 1
        filled = 0
        for digit in range(len(starts)):
            starts[digit], filled = filled, filled + starts[digit]
        for i in range(len(source)):
            digit = source[i] >> np.uint64(shift) & DIGIT
            target[starts[digit]] = source[i]
            starts[digit] += 1
        source, target = target, source
    for i in range(len(items)):
        items[i] = source[i]

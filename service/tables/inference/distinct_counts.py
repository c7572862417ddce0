"""Counting distinct values in fixed memory, from the smallest hashes (Bar-Yossef et al., 2002)."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from service.native.jit import kernel

Hashes = NDArray[np.uint64]

_KEPT = 8192
_ODD = np.uint64(0x9E3779B97F4A7C15)
_MINUS_ZERO = np.uint64(2**63)
_HALF = np.uint64(32)


class DistinctCounter:
    def __init__(self) -> None:
        self._smallest = np.empty(0, np.uint64)
        self._waiting: list[Hashes] = []
        self._ceiling = np.uint64(2**64 - 1)

    def add_numbers(self, numbers: NDArray[np.float64] | NDArray[np.int64]) -> None:
        self._add(numbers.view(np.uint64))

    def add_texts(self, texts: pa.Array) -> None:
        _, offsets, data = (np.frombuffer(buffer or b"", np.uint8) for buffer in texts.buffers())
        self._add(_fold_texts(offsets.view(np.int32)[texts.offset :][: len(texts) + 1].copy(), data.copy()))

    def count(self) -> int:
        self._merge()
        return len(self._smallest) if len(self._smallest) <= _KEPT else round(_KEPT * 2**64 / int(self._ceiling))

    def _add(self, bits: Hashes) -> None:
        bits.flags.writeable = False  # as Arrow's arrays are; numba would compile the kernel for each kind
        self._waiting.append(_hashes_up_to(bits, self._ceiling))
        if sum(map(len, self._waiting)) > _KEPT:
            self._merge()

    def _merge(self) -> None:
        self._smallest, self._waiting = _first_distinct(np.sort(np.concatenate([self._smallest, *self._waiting]))), []
        if len(self._smallest) > _KEPT:
            self._ceiling = self._smallest[-1]


@kernel
def _mix(bits: np.uint64) -> np.uint64:
    """Each step can be undone, so different numbers never collide."""
    bits = (bits ^ (bits >> _HALF)) * _ODD
    return (bits ^ (bits >> _HALF)) * _ODD


@kernel
def _hashes_up_to(bits: Hashes, ceiling: np.uint64) -> Hashes:
    hashes, size = np.empty(len(bits), np.uint64), 0
    for index in range(len(bits)):
        hashed = _mix(bits[index] * np.uint64(bits[index] != _MINUS_ZERO))
        hashes[np.uint64(size)] = hashed
        size += int(hashed <= ceiling)
    return hashes[:size].copy()


@kernel
def _first_distinct(ordered: Hashes) -> Hashes:
    size = min(len(ordered), 1)
    for index in range(1, len(ordered)):
        new = ordered[index] != ordered[index - 1]
        ordered[np.uint64(size)] = ordered[index]
        size += new
        if size > _KEPT:
            break
    return ordered[:size].copy()


@kernel
def _fold_texts(offsets: NDArray[np.int32], data: NDArray[np.uint8]) -> Hashes:
    folded = np.full(len(offsets) - 1, _ODD)
    for index in range(len(folded)):
        for byte in data[offsets[index] : offsets[index + 1]]:
            folded[index] = _mix(folded[index] ^ np.uint64(byte))
    return folded

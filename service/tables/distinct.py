"""Counting distinct values in fixed memory, from the smallest hashes (Bar-Yossef et al., 2002)."""

import zlib

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_KEPT = 16_384
_ODD = np.uint64(0x9E3779B97F4A7C15)


class DistinctCounter:
    def __init__(self) -> None:
        self._smallest = np.empty(0, np.uint64)
        self._waiting: list[NDArray[np.uint64]] = []
        self._ceiling = np.uint64(2**64 - 1)

    def add_numbers(self, numbers: NDArray[np.float64] | NDArray[np.int64]) -> None:
        self._add((numbers + 0).view(np.uint64))  # a copy, in which -0.0 has become 0.0

    def add_texts(self, texts: pa.Array) -> None:
        checksums = (zlib.crc32(text) << 32 | zlib.adler32(text) for text in texts.cast(pa.binary()).to_pylist())
        self._add(np.fromiter(checksums, np.uint64, len(texts)))

    def count(self) -> int:
        self._merge()
        return len(self._smallest) if len(self._smallest) <= _KEPT else round(_KEPT * 2**64 / int(self._ceiling))

    def _add(self, bits: NDArray[np.uint64]) -> None:
        for _ in range(2):  # each step can be undone, so different numbers never collide
            bits ^= bits >> np.uint64(32)
            bits *= _ODD
        self._waiting.append(np.compress(bits <= self._ceiling, bits))
        if sum(map(len, self._waiting)) > _KEPT:
            self._merge()

    def _merge(self) -> None:
        hashes = np.sort(np.concatenate([self._smallest, *self._waiting]))
        first = np.ones(len(hashes), bool)
        first[1:] = hashes[1:] != hashes[:-1]
        self._smallest, self._waiting = np.compress(first, hashes)[: _KEPT + 1].copy(), []
        if len(self._smallest) > _KEPT:
            self._ceiling = self._smallest[-1]

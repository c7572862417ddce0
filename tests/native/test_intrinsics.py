from typing import NamedTuple

import numba
import numpy as np

from service.native.intrinsics import borrowed


class Pair(NamedTuple):
    matrix: np.ndarray
    strided: np.ndarray


def test_borrowed_arrays_are_the_same_memory_in_any_layout():
    @numba.njit
    def mark(flags, pair):
        flags, pair = borrowed((flags, pair))
        flags[1], pair.matrix[1, 0], pair.strided[1] = True, 7, 9

    flags, matrix, whole = np.zeros(2, bool), np.zeros((2, 2), np.uint8), np.zeros(4)
    mark(flags, Pair(matrix, whole[::2]))
    assert (flags.tolist(), matrix.tolist(), whole.tolist()) == ([False, True], [[0, 0], [7, 0]], [0, 0, 9, 0])

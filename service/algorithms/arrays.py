"""Names for the kinds of array that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]

# Rows by columns, in column-major order. A gap is NaN, and a category is its code.
Matrix = NDArray[np.float64]


def take_rows(x: Matrix, rows: Ints) -> Matrix:
    """`x[rows]`, but still column-major."""
    return x.T.take(rows, axis=1).T

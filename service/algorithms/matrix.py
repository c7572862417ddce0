"""The table as the algorithms take it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from service.native.arrays import Floats, Ints

# Rows by columns, in column-major order. A missing value is NaN, and a category is its code.
Matrix = NDArray[np.float64]


def class_means(values: Floats, labels: Ints, weights: Floats | None = None) -> Floats:
    """For each row, the mean over its class."""
    totals = np.bincount(labels, values if weights is None else values * weights)
    return np.asarray(totals[labels] / np.bincount(labels, weights)[labels])


@dataclass(frozen=True, eq=False)
class Columns:
    """Some rows of a matrix, not yet copied. A fold that is only binned never needs a matrix of its own."""

    matrix: Matrix
    rows: Ints | None = None  # None is all of them

    def __len__(self) -> int:
        return len(self.matrix if self.rows is None else self.rows)

    def take(self, rows: Ints) -> "Columns":
        return Columns(self.matrix, rows if self.rows is None else self.rows[rows])

    def columns(self, some: slice) -> Floats:
        """As columns by rows."""
        columns = self.matrix.T[some]
        return columns if self.rows is None else columns.take(self.rows, axis=1)

    def gathered(self) -> Matrix:
        return self.columns(slice(None)).T

"""The dense, scaled matrix, with no missing values or codes, that linear, neighbour and kernel learners need."""

from enum import IntEnum

import numpy as np

from service.algorithms.matrix import Matrix
from service.algorithms.predictors.base import FloatVector, IntVector, StoredData, finite, require, within
from service.native.arrays import Floats, Ints, Singles
from service.native.jit import kernel

MAX_INDICATORS = 50  # per category column; codes rank by frequency, so these are its commonest values
QUANTILES = np.array([0, 0.1, 0.5, 0.9, 1])
SOFT_LIMIT = 3.0
HARD_LIMIT = 1e15  # keeps squares and distances finite, even in single precision


class Term(IntEnum):
    NUMBER = 0  # (value - centre) / scale, and 0 for a missing value
    SQUASHED = 1  # the same, bent smoothly so that it stays within SOFT_LIMIT
    SQUARE = 2
    IS_MISSING = 3
    IS_CODE = 4  # whether the value equals the centre


class Design(StoredData):
    """One entry for each column of the result."""

    source: IntVector
    term: IntVector
    centre: FloatVector
    scale: FloatVector

    @property
    def width(self) -> int:
        return len(self.source)

    def apply(self, x: Matrix) -> Floats:
        dense = np.empty((len(x), self.width))
        _expand(x.T, self.source, self.term, self.centre, self.scale, dense)
        return dense

    def apply_single(self, x: Matrix) -> Singles:
        dense = np.empty((len(x), self.width), np.float32)
        _expand(np.ascontiguousarray(x.T), self.source, self.term, self.centre, self.scale, dense)
        return dense

    def check(self, columns: int) -> None:
        require(self.source.shape == self.term.shape == self.centre.shape == self.scale.shape, "design")
        require(within(self.source, columns) and finite(self.centre, self.scale) and (self.scale > 0).all(), "design")

    def select(self, entries: Ints) -> "Design":
        return Design(**{name: array[entries] for name, array in self})

    def with_squares(self) -> "Design":
        """This design, followed by the square of each of its numbers."""
        numbers = np.flatnonzero(self.term == Term.NUMBER)
        extended = self.select(np.concatenate([np.arange(self.width), numbers]))
        extended.term[self.width :] = Term.SQUARE
        return extended


def learn_design(x: Matrix, levels: Ints, robust: bool) -> Design:
    """Scale by mean and deviation or, if `robust`, by median and spread, with far values squashed."""
    entries: list[tuple[int, Term, float, float]] = []
    for column, values in enumerate(x.T):
        known = values[~np.isnan(values)]
        if levels[column]:
            codes = range(1) if levels[column] == 2 else range(min(levels[column], MAX_INDICATORS))
            entries += [(column, Term.IS_CODE, code, 1.0) for code in codes]
        else:
            entries.append((column, Term.SQUASHED if robust else Term.NUMBER, *_centre_and_scale(known, robust)))
        if len(known) < len(values):
            entries.append((column, Term.IS_MISSING, 0.0, 1.0))
    source, term, centre, scale = np.array(entries, dtype=np.float64).T
    return Design(source=source.astype(np.int64), term=term.astype(np.int64), centre=centre, scale=scale)


def _centre_and_scale(values: Floats, robust: bool) -> tuple[float, float]:
    if not len(values) or values.min() == values.max():
        return (float(values[0]) if len(values) else 0.0), 1.0
    if robust:
        ordered = np.sort(values)  # far quicker than `np.quantile`, which a wide table would call thousands of times
        lowest, low, median, high, highest = ordered[np.rint(QUANTILES * (len(ordered) - 1)).astype(np.int64)]
        # Scaling a seldom-set flag by its deviation would let it outweigh every other column.
        is_flag = ordered[ordered.searchsorted(lowest, "right")] == highest
        scale = float(highest) - float(lowest) if is_flag else (float(high) - float(low)) / 2.5
        if 0 < scale < np.inf:  # a model with an infinite scale could not be loaded
            return float(median), scale
    largest = np.abs(values).max()  # dividing by it first keeps the squares of huge numbers finite
    return float(median if robust else (values / largest).mean() * largest), float((values / largest).std() * largest)


@kernel
def _expand(columns: Floats, source: Ints, term: Ints, centre: Floats, scale: Floats, dense: Floats | Singles) -> None:
    for first in range(0, len(dense), 64):  # in tiles, since this transposes
        for entry in range(len(source)):
            for row in range(first, min(first + 64, len(dense))):
                value = columns[source[entry], row]
                if term[entry] == Term.IS_MISSING:
                    dense[row, entry] = np.isnan(value)
                elif term[entry] == Term.IS_CODE:
                    dense[row, entry] = value == centre[entry]
                elif np.isnan(value):
                    dense[row, entry] = 0.0
                else:
                    scaled = min(max((value - centre[entry]) / scale[entry], -HARD_LIMIT), HARD_LIMIT)
                    if term[entry] == Term.SQUASHED:
                        scaled /= np.sqrt(1 + (scaled / SOFT_LIMIT) ** 2)
                    dense[row, entry] = scaled**2 if term[entry] == Term.SQUARE else scaled

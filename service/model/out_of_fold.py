"""The held-out scores that a model keeps, so that a new threshold needs neither training nor the dataset."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from service.algorithms.predictors.base import FloatTable, FloatVector, IntVector, StoredData, finite, require, within
from service.model.validation_methods import MAX_FOLDS
from service.native.arrays import Flags, Ints

MAX_WEIGHT = 1e60  # the metrics multiply four sums of weights


class CrossFit(NamedTuple):
    """Held-out rows in parts, so that what is learned from them can be judged on a part that it did not see."""

    parts: Ints
    teaches_from: Ints | None = None  # in time, the first part that may learn from each row; otherwise all others may

    @property
    def scored(self) -> Flags:
        """In time, the first parts have nothing to learn from."""
        return np.asarray(self.parts >= (0 if self.teaches_from is None else self.teaches_from.min()))

    def turns(self) -> Iterator[tuple[Flags, Flags]]:
        """For each scored part, the rows that it may learn from, and its own."""
        for part in np.unique(self.parts[self.scored]):
            yield (self.parts != part if self.teaches_from is None else self.teaches_from <= part), self.parts == part

    def take(self, rows: Ints) -> "CrossFit":
        return CrossFit(self.parts[rows], None if self.teaches_from is None else self.teaches_from[rows])


class OutOfFold(StoredData):
    labels: IntVector
    weights: FloatVector
    parts: IntVector  # the fold that each row was held out in
    teaches_from: IntVector | None  # see CrossFit
    on_model_scale: FloatTable  # under the model's own calibrator, so on the scale of its threshold
    cross_fitted: FloatTable  # under a calibrator that did not see the row's part
    amounts: dict[str, FloatVector]  # the columns that the cost rule named

    @property
    def cross_fit(self) -> CrossFit:
        return CrossFit(self.parts, self.teaches_from)

    def check(self, n_classes: int) -> None:
        rows = len(self.labels)
        vectors = [self.weights, *(each for each in self.cross_fit if each is not None), *self.amounts.values()]
        require(rows and all(len(vector) == rows for vector in vectors), "held-out rows")
        require(self.on_model_scale.shape == self.cross_fitted.shape == (rows, n_classes), "held-out scores")
        require(within(self.labels, n_classes) and within(self.parts, MAX_FOLDS), "held-out labels")
        require(
            finite(self.on_model_scale, self.cross_fitted, *vectors) and (self.weights > 0).all(), "held-out scores"
        )
        require(self.weights.max() < MAX_WEIGHT and all((v >= 0).all() for v in vectors), "weights and amounts")
        require(self.cross_fit.scored.any() and all(seen.any() for seen, _ in self.cross_fit.turns()), "folds")

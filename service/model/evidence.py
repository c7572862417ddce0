"""The held-out scores that a model keeps, so that a new threshold needs neither training nor the dataset."""

from collections.abc import Iterator

import numpy as np

from service.algorithms.arrays import Flags, Ints
from service.algorithms.predictors.base import FloatTable, FloatVector, IntVector, Stored, finite, require, within
from service.model.schemes import MAX_FOLDS

MAX_WEIGHT = 1e60  # the metrics multiply four sums of weights


class Evidence(Stored):
    labels: IntVector
    weights: FloatVector
    parts: IntVector  # the fold that each row was held out in
    forward: bool  # whether the parts follow each other in time
    chances: FloatTable  # under the model's own calibrator, so on the scale of its threshold
    honest_chances: FloatTable  # under a calibrator that did not see the row's part
    amounts: dict[str, FloatVector]  # the columns that the cost rule named

    def check(self, n_classes: int) -> None:
        rows = len(self.labels)
        vectors = [self.weights, self.parts, *self.amounts.values()]
        require(rows and all(len(vector) == rows for vector in vectors), "held-out rows")
        require(self.chances.shape == self.honest_chances.shape == (rows, n_classes), "held-out scores")
        require(within(self.labels, n_classes) and within(self.parts, MAX_FOLDS), "held-out labels")
        require(finite(self.chances, self.honest_chances, *vectors) and (self.weights > 0).all(), "held-out scores")
        require(self.weights.max() < MAX_WEIGHT and all((v >= 0).all() for v in vectors), "weights and amounts")
        require(len(np.unique(self.parts)) > 1, "held-out folds")


def crossings(parts: Ints, forward: bool) -> Iterator[tuple[Flags, Flags]]:
    """For each part, the rows that may be learned from before scoring it, and its own rows.

    In time, only earlier parts may be learned from, so the first part is never scored.
    """
    for part in np.unique(parts)[int(forward) :]:
        yield (parts < part if forward else parts != part), parts == part


def scored_rows(parts: Ints, forward: bool) -> Flags:
    return np.asarray(parts >= parts.min() + forward)

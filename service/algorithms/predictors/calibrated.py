"""Scores made into probabilities by beta calibration (Kull, Silva Filho and Flach 2017), one curve for each class."""

import numpy as np

from service.algorithms.matrix import Matrix
from service.algorithms.predictors.base import (
    AnyPredictor,
    FloatTable,
    Predictor,
    StoredData,
    finite,
    log_softmax,
    require,
    softmax,
)
from service.algorithms.predictors.limits import Limits
from service.native.arrays import Floats
from service.native.jit import kernel


class Calibrator(StoredData):
    """p = softmax(a·ln(s + floor) - b·ln(1 - s + floor) + c). With a, b > 0 it rises with s, so it makes no ties."""

    curves: FloatTable  # the rows are a, b and c
    floor: float
    limits: Limits | None = None  # of the log-probabilities; a model of format 1 has none

    def apply(self, scores: Floats) -> Floats:
        if self.limits is None:
            return softmax(self.logits(scores))
        return softmax(self.limits.apply(self.log_probabilities(scores)))

    def logits(self, scores: Floats) -> Floats:
        return _logits(scores, self.curves, self.floor)

    def log_probabilities(self, scores: Floats) -> Floats:
        """By the curves alone."""
        return log_softmax(self.logits(scores))

    def check(self, outputs: int) -> None:
        require(self.curves.shape == (3, outputs) and finite(self.curves) and self.floor > 0, "calibrator")
        if self.limits is not None:
            self.limits.check(outputs)


class Calibrated(Predictor, tag="calibrated"):
    inner: AnyPredictor
    calibrator: Calibrator

    def predict(self, x: Matrix) -> Floats:
        return self.calibrator.apply(self.inner.predict(x))

    def check(self, columns: int) -> int:
        outputs = self.inner.check(columns)
        self.calibrator.check(outputs)
        return outputs


@kernel
def _logits(scores: Floats, curves: Floats, floor: float) -> Floats:
    logits = np.empty_like(scores)
    for row in range(len(scores)):
        for k in range(scores.shape[1]):
            score = min(max(scores[row, k], 0.0), 1.0)
            logits[row, k] = curves[0, k] * np.log(score + floor) - curves[1, k] * np.log(1 - score + floor)
            logits[row, k] += curves[2, k]
    return logits

"""Scores made into probabilities by beta calibration (Kull, Silva Filho and Flach 2017), one curve for each class."""

import numpy as np

from service.algorithms.arrays import Floats, Matrix
from service.algorithms.kernels import kernel
from service.algorithms.predictors.base import AnyPredictor, FloatTable, Predictor, Stored, finite, require, softmax


class Calibrator(Stored):
    """p = softmax(a·ln(s + floor) - b·ln(1 - s + floor) + c). With a, b > 0 it rises with s, so it makes no ties."""

    curves: FloatTable  # the rows are a, b and c
    floor: float

    def apply(self, scores: Floats) -> Floats:
        return softmax(_logits(scores, self.curves, self.floor))


class Calibrated(Predictor):
    inner: AnyPredictor
    calibrator: Calibrator

    def predict(self, x: Matrix) -> Floats:
        return self.calibrator.apply(self.inner.predict(x))

    def check(self, columns: int) -> int:
        outputs, calibrator = self.inner.check(columns), self.calibrator
        require(calibrator.curves.shape == (3, outputs) and finite(calibrator.curves), "calibrator")
        require(calibrator.floor > 0, "calibrator")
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

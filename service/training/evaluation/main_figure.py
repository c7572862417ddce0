"""The one figure by which settings are compared, with no interval, for where it is needed many times."""

import numpy as np

from service.native.arrays import Floats
from service.training.evaluation.metrics import judged_classes
from service.training.evaluation.threshold_curve import ThresholdCurve


def main_figure(scores: Floats, y: Floats, weights: Floats, positive: int) -> float:
    """Weighted average precision, or R² if the scores have one column. It is 0 where the rows cannot tell."""
    if scores.shape[1] == 1:
        variance = weights @ (y - np.average(y, weights=weights)) ** 2 if len(y) else 0
        return float(1 - weights @ (scores[:, 0] - y) ** 2 / variance) if variance else 0.0
    judged = [k for k in judged_classes(scores.shape[1], positive) if k in y]
    curves = (ThresholdCurve.of(scores[:, k], y == k, weights) for k in judged)
    return float(np.mean([np.diff(curve.recall) @ curve.precision[1:] for curve in curves] or 0.0))

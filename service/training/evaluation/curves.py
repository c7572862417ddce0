"""Curves and the table of thresholds, thinned to what a plot can show."""

import numpy as np

from service.model.report import Curve, Curves, ThresholdRow
from service.native.arrays import Floats, Ints
from service.native.sorting import rising
from service.training.evaluation.metrics import judged_classes
from service.training.evaluation.threshold_curve import ThresholdCurve

POINTS = 200
RELIABILITY_BINS = 10


def class_curves(
    ranking: Floats, probabilities: Floats, labels: Ints, weights: Floats, classes: list[str], positive: int
) -> dict[str, Curves]:
    curves = {}
    for k in judged_classes(len(classes), positive):
        if not (labels == k).any():
            continue
        curve = ThresholdCurve.of(ranking[:, k], labels == k, weights)
        shown = _thin(curve)
        recall = curve.recall[shown]
        curves[classes[k]] = Curves(
            precision_recall=_curve(recall[1:], curve.precision[shown[1:]]),
            roc=_curve(curve.false_positive_rate[shown], recall),
            gain=_curve(curve.alert_rate[shown], recall),
            # Bins of equal numbers of rows would all lie near zero, so likely rows count for more.
            reliability=binned_means(
                probabilities[:, k], (labels == k) * 1.0, weights, weights * np.sqrt(probabilities[:, k])
            ),
        )
    return curves


def binned_means(predicted: Floats, actual: Floats, weights: Floats, mass: Floats) -> Curve:
    """The mean outcome against the mean prediction, in bins of about equal mass."""
    order = rising(predicted)
    running = mass[order].cumsum()
    edges = predicted[order][np.searchsorted(running, running[-1] * np.arange(1, RELIABILITY_BINS) / RELIABILITY_BINS)]
    bins = np.searchsorted(edges, predicted)
    totals = np.bincount(bins, weights)
    return _curve(*(np.bincount(bins, weights * each)[totals > 0] / totals[totals > 0] for each in (predicted, actual)))


def threshold_table(curve: ThresholdCurve, chosen: float) -> list[ThresholdRow]:
    """It always has the row nearest to the chosen threshold."""
    at_chosen = np.abs(curve.thresholds - chosen).argmin()
    precision, recall, alert_rate = curve.precision, curve.recall, curve.alert_rate
    return [
        ThresholdRow(
            threshold=curve.thresholds[i],
            precision=precision[i] if i else None,
            recall=recall[i],
            alert_rate=alert_rate[i],
            true_positives=curve.caught[i],
            false_positives=curve.false_alarms[i],
            false_negatives=curve.caught[-1] - curve.caught[i],
            true_negatives=curve.false_alarms[-1] - curve.false_alarms[i],
            cost=curve.cost[i],
        )
        for i in np.union1d(_thin(curve), at_chosen)
    ]


def _thin(curve: ThresholdCurve) -> Ints:
    """Evenly spaced along the curves, with the first few false alarms spread out, where precision changes most."""
    travelled = 2 * curve.recall + np.sqrt(curve.false_positive_rate)
    picks = np.searchsorted(travelled, np.linspace(0, travelled[-1], POINTS))
    return np.union1d(picks, [0, 1, len(travelled) - 1])


def _curve(x: np.ndarray, y: np.ndarray) -> Curve:
    return Curve(x=x.tolist(), y=y.tolist())

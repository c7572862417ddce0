"""Curves and the table of thresholds, thinned to what a plot can show."""

import numpy as np

from service.algorithms.arrays import Floats, Ints
from service.algorithms.ordering import rising
from service.model.report import Curve, Curves, ThresholdRow
from service.training.metrics import judged_classes
from service.training.sweep import Sweep

POINTS = 200
RELIABILITY_BINS = 10


def class_curves(
    ranking: Floats, chances: Floats, labels: Ints, weights: Floats, classes: list[str], positive: int
) -> dict[str, Curves]:
    curves = {}
    for k in judged_classes(len(classes), positive):
        if not (labels == k).any():
            continue
        sweep = Sweep.of(ranking[:, k], labels == k, weights)
        shown = _thin(sweep)
        recall = sweep.recall[shown]
        curves[classes[k]] = Curves(
            precision_recall=_curve(recall[1:], sweep.precision[shown[1:]]),
            roc=_curve(sweep.false_positive_rate[shown], recall),
            gain=_curve(sweep.alert_rate[shown], recall),
            # Bins of equal numbers of rows would all lie near zero, so likely rows count for more.
            reliability=binned_means(chances[:, k], (labels == k) * 1.0, weights, weights * np.sqrt(chances[:, k])),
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


def threshold_table(sweep: Sweep, chosen: float) -> list[ThresholdRow]:
    """It always has the row nearest to the chosen threshold."""
    at_chosen = np.abs(sweep.thresholds - chosen).argmin()
    precision, recall, alert_rate = sweep.precision, sweep.recall, sweep.alert_rate
    return [
        ThresholdRow(
            threshold=sweep.thresholds[i],
            precision=precision[i] if i else None,
            recall=recall[i],
            alert_rate=alert_rate[i],
            true_positives=sweep.caught[i],
            false_positives=sweep.false_alarms[i],
            false_negatives=sweep.caught[-1] - sweep.caught[i],
            true_negatives=sweep.false_alarms[-1] - sweep.false_alarms[i],
            cost=sweep.cost[i],
        )
        for i in np.union1d(_thin(sweep), at_chosen)
    ]


def _thin(sweep: Sweep) -> Ints:
    """Evenly spaced along the curves, with the first few false alarms spread out, where precision changes most."""
    travelled = 2 * sweep.recall + np.sqrt(sweep.false_positive_rate)
    picks = np.searchsorted(travelled, np.linspace(0, travelled[-1], POINTS))
    return np.union1d(picks, [0, 1, len(travelled) - 1])


def _curve(x: np.ndarray, y: np.ndarray) -> Curve:
    return Curve(x=x.tolist(), y=y.tolist())

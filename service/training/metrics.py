"""Weighted metrics, with bootstrap intervals and no-skill baselines. The tests hold them to scikit-learn's."""

from typing import Any

import numpy as np

from service.algorithms.arrays import Flags, Floats, Ints
from service.algorithms.kernels import kernel
from service.algorithms.ordering import falling
from service.model.card import ClassMetrics, Metrics
from service.training.sweep import f_beta, ratio

REPLICATES = 200
BUCKETS = 2_048


class Bootstrap:
    """A Bayesian bootstrap, which no class can drop out of. Replicate 0 is the sample itself.

    Rows are dealt into buckets, a group's rows into one, and a replicate draws a weight for each bucket. That varies
    as much as a weight for each row would, at a cost that does not grow with the table.
    """

    def __init__(self, weights: Floats, groups: Ints | None) -> None:
        rng = np.random.default_rng(0)
        units = np.arange(len(weights)) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.weights, self.buckets = weights, rng.permutation(int(units.max()) + 1)[units] % BUCKETS
        self.draws = rng.standard_exponential((BUCKETS, REPLICATES + 1))
        self.draws[:, 0] = 1

    def means(self, values: Floats) -> Floats:
        def totals(weighted: Floats) -> Floats:
            return np.asarray((np.bincount(self.buckets, weighted, BUCKETS)[:, None] * self.draws).sum(axis=0))

        return totals(self.weights * values) / totals(self.weights)

    def areas(self, scores: Floats, is_positive: Flags) -> Floats:
        """Average precision and ROC AUC, by replicate."""
        order = falling(scores)
        # Only the scores of positive rows need a step of their own. The negative rows between two of them share one.
        marks = np.unique(scores[is_positive])
        steps = np.searchsorted(marks, scores[order]) + np.searchsorted(marks, scores[order], "right")
        return _areas(steps, is_positive[order], self.weights[order], self.buckets[order], self.draws)


def _headline(replicates: dict[str, Floats], baselines: dict[str, float]) -> dict[str, Any]:
    intervals = {name: tuple(np.quantile(values[1:], [0.025, 0.975])) for name, values in replicates.items()}
    return {name: values[0] for name, values in replicates.items()} | {"intervals": intervals, "baselines": baselines}


def regression_metrics(predictions: Floats, y: Floats, bootstrap: Bootstrap) -> Metrics:
    errors, deviations = predictions - y, y - np.average(y, weights=bootstrap.weights)
    squared, variance = bootstrap.means(errors**2), bootstrap.means(deviations**2)
    replicates = {
        "rmse": np.sqrt(squared),
        "mae": bootstrap.means(np.abs(errors)),
        "r2": ratio(variance - squared, variance),
    }
    median = np.quantile(y, 0.5, weights=bootstrap.weights, method="inverted_cdf")  # the constant of least error
    baselines = {"rmse": np.sqrt(variance[0]), "mae": bootstrap.means(np.abs(y - median))[0], "r2": 0.0}
    return Metrics(rows=len(y), **_headline(replicates, baselines))


def score_metrics(
    ranking: Floats, chances: Floats, labels: Ints, classes: list[str], positive: int, bootstrap: Bootstrap
) -> Metrics:
    """The figures that need no threshold. `ranking` orders the rows, and `chances` are judged as probabilities."""
    shares = np.bincount(labels, bootstrap.weights, len(classes)) / bootstrap.weights.sum()
    judged = [k for k in judged_classes(len(classes), positive) if 0 < (labels == k).sum() < len(labels)]
    areas = {k: bootstrap.areas(ranking[:, k], labels == k) for k in judged}
    halve = 2 if len(classes) == 2 else 1  # the usual Brier score of two classes counts one of them
    own = chances[np.arange(len(labels)), labels]
    replicates = {
        "brier": bootstrap.means((chances**2).sum(axis=1) - 2 * own + 1) / halve,
        "log_loss": bootstrap.means(-np.log(own.clip(1e-15))),
    }
    baselines = {"brier": (1 - (shares**2).sum()) / halve, "log_loss": -(shares * np.log(shares.clip(1e-15))).sum()}
    if areas:
        replicates["average_precision"], replicates["roc_auc"] = np.mean(list(areas.values()), axis=0)
        baselines |= {"average_precision": shares[judged].mean(), "roc_auc": 0.5}
    per_class = {
        name: ClassMetrics(
            share=shares[k],
            average_precision=areas[k][0, 0] if k in areas else None,
            roc_auc=areas[k][1, 0] if k in areas else None,
        )
        for k, name in enumerate(classes)
    }
    return Metrics(
        rows=len(labels), per_class=per_class if len(classes) > 2 else None, **_headline(replicates, baselines)
    )


def judged_classes(n_classes: int, positive: int) -> list[int]:
    return [positive] if n_classes == 2 else list(range(n_classes))


def confusion_matrix(labels: Ints, decided: Ints, weights: Floats, n_classes: int) -> Floats:
    return np.bincount(labels * n_classes + decided, weights, n_classes**2).reshape(n_classes, -1).astype(np.float64)


def with_label_metrics(metrics: Metrics, confusion: Floats, positive: int, beta: float) -> Metrics:
    """Add the figures that depend on the threshold."""
    actual, given, right, total = confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal(), confusion.sum()
    precision, recall, present = ratio(right, given), ratio(right, actual), actual > 0
    by_class = {"precision": precision, "recall": recall, "f_beta": f_beta(precision, recall, beta)}
    judged = [positive] if len(confusion) == 2 else np.flatnonzero(present)
    spread = np.sqrt(max((total**2 - (given**2).sum()) * (total**2 - (actual**2).sum()), 0.0))
    figures: dict[str, Any] = {name: values[judged].mean() for name, values in by_class.items()} | {
        "balanced_accuracy": recall[present].mean(),
        "g_mean": recall[present].prod() ** (1 / present.sum()),
        "mcc": float(ratio(right.sum() * total - (actual * given).sum(), spread)),
        "alert_rate": given[positive] / total if len(confusion) == 2 else None,
        "confusion_matrix": confusion.tolist(),
    }
    fields = metrics.model_dump() | figures
    for k, own in enumerate((fields["per_class"] or {}).values()):
        own |= {name: values[k] for name, values in by_class.items()}
    return Metrics(**fields)


@kernel
def _areas(steps: Ints, is_positive: Flags, weights: Floats, buckets: Ints, draws: Floats) -> Floats:
    """One pass down the ranked rows, with all replicates side by side in the inner loops."""
    replicates = draws.shape[1]
    areas, passed, tied = np.zeros((2, replicates)), np.zeros((2, replicates)), np.zeros((2, replicates))
    for row in range(len(steps)):
        side, drawn, weight = tied[np.int64(is_positive[row])], draws[buckets[row]], weights[row]
        for i in range(replicates):
            side[i] += weight * drawn[i]
        if row + 1 < len(steps) and steps[row + 1] == steps[row]:
            continue
        for i in range(replicates):
            areas[1, i] += tied[0, i] * (passed[1, i] + tied[1, i] / 2)
            passed[0, i], passed[1, i] = passed[0, i] + tied[0, i], passed[1, i] + tied[1, i]
            areas[0, i] += tied[1, i] * passed[1, i] / (passed[0, i] + passed[1, i])
            tied[0, i] = tied[1, i] = 0
    for i in range(replicates):
        areas[0, i] /= passed[1, i]
        areas[1, i] /= passed[0, i] * passed[1, i]
    return areas

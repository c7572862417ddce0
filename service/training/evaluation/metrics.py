"""Weighted metrics, with bootstrap intervals and no-skill baselines. The tests hold them to scikit-learn's."""

from typing import Any

import numpy as np

from service.model.card import ClassMetrics, Metrics
from service.native.arrays import Floats, Ints
from service.training.evaluation.bootstrap import Bootstrap, macro_average
from service.training.evaluation.threshold_curve import f_beta, ratio

PROBABILITY_FLOOR = 1e-15  # keeps the log loss finite


def _headline(figures: dict[str, Floats], baselines: dict[str, float]) -> dict[str, Any]:
    """Each figure is a value and the two ends of its interval."""
    intervals = {name: tuple(sorted(figure[1:])) for name, figure in figures.items()}
    return {name: figure[0] for name, figure in figures.items()} | {"intervals": intervals, "baselines": baselines}


def regression_metrics(predictions: Floats, y: Floats, bootstrap: Bootstrap) -> Metrics:
    weights = bootstrap.weights
    errors, deviations = predictions - y, y - np.average(y, weights=weights)
    figures = {
        "rmse": np.sqrt(bootstrap.mean(errors**2).with_interval()),
        "mae": bootstrap.mean(np.abs(errors)).with_interval(),
        "r2": 1 - bootstrap.unexplained_share(errors, deviations).with_interval(),
    }
    median = np.quantile(y, 0.5, weights=weights, method="inverted_cdf")  # the constant of least error
    baselines = {
        "rmse": np.sqrt(np.average(deviations**2, weights=weights)),
        "mae": np.average(np.abs(y - median), weights=weights),
        "r2": 0.0,
    }
    return Metrics(rows=len(y), **_headline(figures, baselines))


def score_metrics(
    ranking: Floats, probabilities: Floats, labels: Ints, classes: list[str], positive: int, bootstrap: Bootstrap
) -> Metrics:
    """The figures that need no threshold. `ranking` orders the rows for the two areas."""
    shares = np.bincount(labels, bootstrap.weights, len(classes)) / bootstrap.weights.sum()
    judged = [k for k in judged_classes(len(classes), positive) if 0 < (labels == k).sum() < len(labels)]
    areas = {k: bootstrap.areas(ranking[:, k], labels == k) for k in judged}
    halve = 2 if len(classes) == 2 else 1  # the usual Brier score of two classes counts one of them
    own = probabilities[np.arange(len(labels)), labels]
    squared_errors = ((probabilities**2).sum(axis=1) - 2 * own + 1).clip(0) / halve
    missed = -np.log(shares[shares > 0].min())  # a log loss has no bound, so take a rare row that shows no sign of it
    figures = {
        "brier": bootstrap.mean(squared_errors, worst=2 / halve).with_interval().clip(max=2 / halve),
        "log_loss": bootstrap.mean(-np.log(own.clip(PROBABILITY_FLOOR)), worst=missed).with_interval(),
    }
    entropy = -(shares * np.log(shares.clip(PROBABILITY_FLOOR))).sum()
    baselines = {"brier": (1 - (shares**2).sum()) / halve, "log_loss": entropy}
    if areas:
        for name, by_class in zip(("average_precision", "roc_auc"), zip(*areas.values(), strict=True), strict=True):
            figures[name] = macro_average(by_class).with_interval().clip(max=1)
        baselines |= {"average_precision": shares[judged].mean(), "roc_auc": 0.5}
    per_class = {
        name: ClassMetrics(
            share=shares[k],
            average_precision=areas[k][0].value if k in areas else None,
            roc_auc=areas[k][1].value if k in areas else None,
        )
        for k, name in enumerate(classes)
    }
    return Metrics(rows=len(labels), per_class=per_class if len(classes) > 2 else None, **_headline(figures, baselines))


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

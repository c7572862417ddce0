"""Tell from a trial's first folds that it cannot win."""

import numpy as np

from service.native.arrays import Floats
from service.training.evaluation.bootstrap import Bootstrap, macro_average
from service.training.evaluation.main_figure import main_figure
from service.training.evaluation.metrics import judged_classes, regression_metrics
from service.training.preparation.prepared_data import PreparedData

FIRST_SHARE = 0.4  # of the folds


def first_folds(prepared: PreparedData) -> int:
    """All of them in time, where the first have too few training rows to speak for the rest."""
    count = len(prepared.folds)
    return count if prepared.samples.ties.times is not None else max(round(FIRST_SHARE * count), 1)


class Pruner:
    """A trial is hopeless if its whole 95% interval lies below the best figure on the same rows.

    A keener rule would let only the lucky through, and their luck would flatter the figures of the first folds.
    """

    def __init__(self, prepared: PreparedData) -> None:
        rows = np.concatenate([fold.test for fold in prepared.folds[: first_folds(prepared)]])
        self._y, self._positive, self._best = prepared.samples.y[rows], prepared.positive, -np.inf
        self._bootstrap = Bootstrap(prepared.weights[rows], prepared.samples.ties.take(rows).units)

    def hopeless(self, batch: list[Floats]) -> list[bool]:
        """From each trial's scores of the first folds."""
        figures = [main_figure(scores, self._y, self._bootstrap.weights, self._positive) for scores in batch]
        self._best = max([self._best, *figures])
        return [
            figure < self._best and self._upper_end(scores) < self._best
            for figure, scores in zip(figures, batch, strict=True)
        ]

    def _upper_end(self, scores: Floats) -> float:
        y, n_classes = self._y, scores.shape[1]
        if n_classes == 1:
            return regression_metrics(scores[:, 0], y, self._bootstrap).intervals["r2"][1]
        judged = [k for k in judged_classes(n_classes, self._positive) if 0 < (y == k).sum() < len(y)]
        areas = [self._bootstrap.areas(scores[:, k], y == k)[0] for k in judged]
        return float(macro_average(areas).with_interval()[2]) if areas else np.inf

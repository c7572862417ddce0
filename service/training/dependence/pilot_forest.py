"""A quick forest on a bounded sample, which tells whether a split or a column changes the held-out figure."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.fold_fitting import fit_scorer
from service.algorithms.matrix import Columns
from service.algorithms.methods.auto import ratio_for_rarer_classes
from service.algorithms.methods.bagging import ExtraTrees, UnderBagging
from service.algorithms.methods.single import TreeEstimator
from service.algorithms.samples import Samples
from service.algorithms.splits import Fold, Ties
from service.algorithms.target_encoding import fit_with_target_encoding
from service.native.arrays import Flags, Floats, Ints
from service.native.threads import in_threads
from service.training.evaluation.main_figure import main_figure
from service.training.preparation.training_table import TrainingTable

TREES, FOLDS = 20, 3
SAMPLING_RATIO = 0.25
RARE_ROWS, COMMON_ROWS, REGRESSION_ROWS = 1_500, 12_000, 3_000
MOST_CELLS = 1_000_000
LEAST_UNITS = 200


class PilotScore(NamedTuple):
    figure: float  # average precision, or R²
    losses: Floats  # each row's squared error, with the classes weighted equally; NaN if no fold tested it

    def lead_over(self, other: "PilotScore") -> float:
        """By how many standard errors this one has the smaller loss on the same rows."""
        gains = other.losses - self.losses
        gains = gains[~np.isnan(gains)]
        return float(gains.sum() / (gains.std() * np.sqrt(len(gains)))) if len(gains) and gains.std() else 0.0


class PilotSetup(NamedTuple):
    """One way to hold rows out."""

    ties: Ties
    hidden: Sequence[int] = ()  # columns of the matrix


class Pilot:
    def __init__(self, samples: Samples, weights: Floats, positive: int, seed: int, units: Ints | None = None) -> None:
        """A large table is thinned by whole `units`, so that a row keeps the relatives that could give it away."""
        shares = np.minimum(_class_limits(samples) / samples.sizes.clip(1), 1)[samples.labels]
        self._rows = np.flatnonzero(_draw(shares, units, np.random.default_rng(seed)))
        self._samples = replace(samples.take(self._rows), cells=Columns(samples.x_of(self._rows)))
        self._weights, self._positive, self._seed = (weights / shares)[self._rows], positive, seed

    @classmethod
    def of(cls, table: TrainingTable, units: Ints | None = None) -> "Pilot":
        return cls(table.samples, table.weights, table.positive, table.setup.seed, units)

    def run(self, trials: Sequence[PilotSetup], threads: int) -> list[PilotScore]:
        views = [self._view(trial) for trial in trials]
        fits = [(index, fold) for index, view in enumerate(views) for fold in view.folds(FOLDS, self._seed)]
        scores = np.full((len(trials), len(self._rows), max(self._samples.n_classes, 1)), np.nan)

        def fit(task: tuple[int, Fold]) -> None:
            index, (train, test) = task
            scorer = fit_scorer(
                partial(fit_with_target_encoding, _fit_forest), views[index], train, FitContext(self._seed)
            )
            scores[index, test] = scorer(views[index].x_of(test))

        in_threads(fit, fits, threads)
        return [self._judge(each) for each in scores]

    def _view(self, trial: PilotSetup) -> Samples:
        x, levels = self._samples.cells.matrix, self._samples.levels
        if trial.hidden:
            x, levels = x.copy(order="F"), levels.copy()
            x[:, trial.hidden] = levels[list(trial.hidden)] = 0
        return replace(self._samples, cells=Columns(x), levels=levels, ties=trial.ties.take(self._rows))

    def _judge(self, scores: Floats) -> PilotScore:
        samples, tested = self._samples, ~np.isnan(scores[:, 0])
        figure = main_figure(scores[tested], samples.y[tested], self._weights[tested], self._positive)
        if not samples.n_classes:
            return PilotScore(figure, (scores[:, 0] - samples.y) ** 2)
        losses = ((scores - np.eye(samples.n_classes)[samples.labels]) ** 2).sum(axis=1)
        return PilotScore(figure, losses / np.sqrt(samples.sizes[samples.labels]))


def figure_name(samples: Samples) -> str:
    return "average_precision" if samples.n_classes else "r2"


def describe(figure: float, samples: Samples) -> str:
    return f"an average precision of {figure:.2f}" if samples.n_classes else f"an R² of {figure:.2f}"


def _fit_forest(samples: Samples, context: FitContext) -> Fitted:
    if not samples.n_classes:
        return ExtraTrees(n_estimators=TREES, max_features=0.33).fit(samples, context)
    ratio = ratio_for_rarer_classes(samples.shape, SAMPLING_RATIO)
    # Every tree sees every rare row, so that the forest memorises as readily as a job's own model would.
    tree = TreeEstimator(max_features="sqrt")
    return UnderBagging(n_estimators=TREES, sampling_ratio=ratio, estimator=tree).fit(samples, context)


def _class_limits(samples: Samples) -> Floats:
    if not samples.n_classes:
        return np.array([REGRESSION_ROWS], np.float64)
    limits = np.full(samples.n_classes, max(RARE_ROWS / (samples.n_classes - 1), 100))
    limits[samples.sizes.argmax()] = np.clip(MOST_CELLS / len(samples.levels), RARE_ROWS, COMMON_ROWS)
    return limits


def _draw(shares: Floats, units: Ints | None, rng: np.random.Generator) -> Flags:
    """Each row with its own probability: by whole units, as far as that leaves enough of them."""
    if units is None:
        return np.asarray(rng.random(len(shares)) < shares)
    count = int(units.max()) + 1
    unit_shares = np.maximum(shares, min(LEAST_UNITS / count, 1))
    return np.asarray((rng.random(count)[units] < unit_shares) & (rng.random(len(shares)) < shares / unit_shares))

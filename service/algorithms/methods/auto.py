"""The default method: a portfolio of unlike models, whose effort follows the table's size and nothing else."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from service.algorithms.methods.bagging import ExtraTrees, reduced_rows
from service.algorithms.methods.base import BOTH_TASKS, About, Candidate, Method, Recipe, tag
from service.algorithms.methods.gradient_boosting import LightGbm
from service.algorithms.methods.nested import SelfPaced
from service.algorithms.methods.neural_network import NeuralNetwork
from service.algorithms.methods.single import (
    LinearRegression,
    LogisticRegression,
    TreeEstimator,
)
from service.algorithms.samples import Shape

LARGE_TABLE_ROWS = 15_000
ENOUGH_TELLING_ROWS, MANY_TELLING_ROWS = 500, 6_000
FOLD_SHARE = 0.3  # of a forest's members, for each fold
SELF_PACED_CELLS = 100_000  # in a bag; beyond this, there are fewer members


class Auto(Recipe):
    """The default, and the most accurate: it trains several kinds of model and blends them."""

    about = About("automatic", "Caruana et al. 2004", BOTH_TASKS)
    rows_needed = "hard_sample"
    algorithm: Literal["auto"] = tag("auto")

    time_budget_seconds: float | None = Field(None, gt=0, le=1e6)
    """Stops training candidates after this long, and blends those that are complete. The first always completes."""

    def obeys_monotonic(self) -> bool:
        return True

    def candidates(self, shape: Shape) -> list[Candidate]:
        portfolio = _large_portfolio(shape) if shape.rows > LARGE_TABLE_ROWS else _small_portfolio(shape)
        first, *others = (each for each in portfolio if each.method.obeys_monotonic() or not shape.is_constrained)
        return [first, *(each._replace(is_optional=True, budget_seconds=self.time_budget_seconds) for each in others)]


def has_many_telling_rows(shape: Shape) -> bool:
    return shape.rows > LARGE_TABLE_ROWS and shape.telling_rows >= MANY_TELLING_ROWS


def _large_portfolio(shape: Shape) -> list[Candidate]:
    telling, outputs = shape.telling_rows, len(shape.class_sizes) if len(shape.class_sizes) > 2 else 1
    boosting = LightGbm(
        n_estimators=max(600 // outputs, 100),
        learning_rate=0.06 if telling < 10_000 and outputs == 1 else 0.1,
        num_leaves=int(np.clip(math.sqrt(telling) / 3, 31, 63)),
        colsample_bytree=round(float(np.clip(2.5 / math.sqrt(shape.columns), 0.1, 1)), 2),
        max_cat_to_onehot=64,
        early_stopping_rounds=25,
    )
    network = NeuralNetwork(n_steps=int(np.clip(shape.rows / 25, 1_000, 4_000)))
    if telling >= ENOUGH_TELLING_ROWS:
        candidates = [Candidate(network, 0.35), Candidate(boosting, 0.65)]
    else:  # too few rows to tell when to stop, and few enough for simple models to count
        trees = _self_paced(shape, 50, 0.5, TreeEstimator(max_features=0.5))
        candidates = [
            Candidate(_linear(shape), 0.2),
            Candidate(_boosting(shape), 0.3),
            Candidate(trees, 0.3),
            Candidate(network, 0.2),
        ]
    return [candidate._replace(per_fold=candidate.method, is_for_large_tables=True) for candidate in candidates]


def _small_portfolio(shape: Shape) -> list[Candidate]:
    """A quick candidate first, then the most valuable, since a time budget cuts the list from its end."""
    boosting = _boosting(shape)
    hasty = {"n_estimators": round(0.4 * boosting.n_estimators), "learning_rate": 0.08}
    steps = int(np.clip(shape.telling_rows / 4, 250, 1_000))
    network = NeuralNetwork(hidden_units=64, n_steps=steps, learning_rate=0.01, weight_decay=1)
    if not shape.class_sizes:
        return [
            Candidate(_linear(shape), 0.1),
            Candidate(boosting, 0.45, per_fold=boosting.model_copy(update=hasty)),
            _forest(ExtraTrees(max_features=max(0.33, _column_share(shape))), 0.25),
            Candidate(network, 0.2, per_fold=network),
        ]
    return [
        Candidate(_linear(shape), 0.1),
        Candidate(boosting, 0.3, per_fold=boosting.model_copy(update=hasty)),
        _forest(_self_paced(shape, 100, 0.5, TreeEstimator(splitter="random", max_features=0.5)), 0.2),
        _forest(_self_paced(shape, 50, 1.0, TreeEstimator()), 0.15),
        Candidate(network, 0.13, per_fold=network),
        _forest(ExtraTrees(), 0.12),
    ]


def _forest(method: SelfPaced | ExtraTrees, prior: float) -> Candidate:
    members = max(round(FOLD_SHARE * method.n_estimators), 5)
    return Candidate(method, prior, per_fold=method.model_copy(update={"n_estimators": members}))


def _self_paced(shape: Shape, most_members: int, ratio: float, tree: TreeEstimator) -> SelfPaced:
    ratio = ratio_for_rarer_classes(shape, ratio)
    effort = np.clip(SELF_PACED_CELLS / (reduced_rows(shape, ratio) * shape.columns), 0.3, 1)
    return SelfPaced(n_estimators=round(most_members * effort), sampling_ratio=ratio, estimator=tree)


def _boosting(shape: Shape) -> LightGbm:
    """Slow learning, with more and larger trees as there are more rows to tell them apart."""
    scale = math.sqrt(shape.telling_rows)
    return LightGbm(
        n_estimators=int(np.clip(5 * scale, 300, 1_000)),
        learning_rate=0.035 if shape.class_sizes else 0.05,
        num_leaves=int(np.clip(scale / 3, 16, 96)),
        min_child_samples=int(np.clip(scale / 3, 5, 50)),
        subsample=0.8,
        colsample_bytree=_column_share(shape),
        feature_fraction_bynode=0.5,
        max_bin=127 if shape.columns > 30 else 255,
    )


def _linear(shape: Shape) -> Method:
    if shape.class_sizes:
        return LogisticRegression(C=0.3, scaling="robust")
    return LinearRegression(alpha=1, scaling="robust")


def _column_share(shape: Shape) -> float:
    return round(float(np.clip(5 / math.sqrt(shape.columns), 0.1, 1)), 2)


def ratio_for_rarer_classes(shape: Shape, ratio: float) -> float:
    """Measured against the mean of the rarer classes, so that one tiny class does not starve the bags."""
    rarer = sorted(shape.class_sizes)[:-1]
    return max(round(ratio * rarer[0] * len(rarer) / sum(rarer), 3), 0.001)

"""The default method: a portfolio of unlike models, whose effort follows the table's size and nothing else."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import Field

from service.algorithms.methods.bagging import Bagging, ExtraTrees, UnderBagging, reduced_rows
from service.algorithms.methods.base import BOTH_TASKS, About, Candidate, Method, Recipe, tag
from service.algorithms.methods.gradient_boosting import LightGbm
from service.algorithms.methods.nested import SelfPaced
from service.algorithms.methods.neural_network import NeuralNetwork
from service.algorithms.methods.single import (
    Estimator,
    LinearEstimator,
    LinearRegression,
    LogisticEstimator,
    LogisticRegression,
    SvmEstimator,
    TreeEstimator,
)
from service.algorithms.samples import Shape

KERNEL_ROWS = 2_000  # in a bag, since an SVM's time grows with their square
LINEAR_ROWS = 200_000  # its matrix is dense, with up to 50 columns for each category
FOREST_ROWS = 100_000  # for each tree
SMALL_TABLE_ROWS = LARGE_TABLE_ROWS = 15_000
ENOUGH_TELLING_ROWS, MANY_TELLING_ROWS = 500, 6_000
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
        portfolio = _large_portfolio(shape) if shape.rows > LARGE_TABLE_ROWS else _portfolio(shape)
        first, *others = (each for each in portfolio if each.method.obeys_monotonic() or not shape.is_constrained)
        return [first, *(each._replace(is_optional=True, budget_seconds=self.time_budget_seconds) for each in others)]


def has_many_telling_rows(shape: Shape) -> bool:
    return _telling_rows(shape) >= MANY_TELLING_ROWS


def _telling_rows(shape: Shape) -> int:
    """Those outside the commonest class, or all of a regression's."""
    return shape.rows - max(shape.class_sizes, default=0)


def _large_portfolio(shape: Shape) -> list[Candidate]:
    telling, outputs = _telling_rows(shape), len(shape.class_sizes) if len(shape.class_sizes) > 2 else 1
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
            Candidate(_boosting(shape, telling), 0.3),
            Candidate(trees, 0.3),
            Candidate(network, 0.2),
        ]
    return [candidate._replace(is_for_large_tables=True) for candidate in candidates]


def _portfolio(shape: Shape) -> list[Candidate]:
    """A quick candidate first, then the most valuable, since a time budget cuts the list from its end."""
    forest = ExtraTrees(max_samples=min(shape.rows, FOREST_ROWS), min_samples_leaf=1 + shape.rows // 20_000)
    if not shape.class_sizes:
        forest = forest.model_copy(update={"max_features": max(0.33, _column_share(shape))})
        return [
            Candidate(_linear(shape), 0.1),
            Candidate(_boosting(shape, shape.rows), 0.5),
            Candidate(forest, 0.25),
            Candidate(_kernel_bags(shape), 0.15),
        ]
    candidates = [
        Candidate(_linear(shape), 0.12),
        Candidate(_boosting(shape, shape.rows - max(shape.class_sizes)), 0.33),
        Candidate(_self_paced(shape, 100, 0.5, TreeEstimator(splitter="random", max_features=0.5)), 0.2),
        Candidate(_self_paced(shape, 50, 1.0, TreeEstimator()), 0.15),
        Candidate(_kernel_bags(shape), 0.08),
    ]
    # With two classes a forest of all the rows is the slowest candidate, and adds little to a large table's blend.
    needs_forest = shape.rows <= SMALL_TABLE_ROWS or len(shape.class_sizes) > 2
    return [*candidates, Candidate(forest, 0.12)] if needs_forest else candidates


def _self_paced(shape: Shape, most_members: int, ratio: float, tree: TreeEstimator) -> SelfPaced:
    ratio = ratio_for_rarer_classes(shape, ratio)
    effort = np.clip(SELF_PACED_CELLS / (reduced_rows(shape, ratio) * shape.columns), 0.3, 1)
    return SelfPaced(n_estimators=round(most_members * effort), sampling_ratio=ratio, estimator=tree)


def _boosting(shape: Shape, telling_rows: int) -> LightGbm:
    """Slow learning, with more and larger trees as there are more rows to tell them apart."""
    scale = math.sqrt(telling_rows)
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
    settings: dict[str, Any] = {"scaling": "robust"} | ({"C": 0.3} if shape.class_sizes else {"alpha": 1.0})
    if shape.rows <= LINEAR_ROWS:
        return (LogisticRegression if shape.class_sizes else LinearRegression)(**settings)
    return _bags(shape, (LogisticEstimator if shape.class_sizes else LinearEstimator)(**settings), LINEAR_ROWS, 0.001)


def _kernel_bags(shape: Shape) -> Method:
    return _bags(shape, SvmEstimator(C=2.0, scaling="robust"), KERNEL_ROWS, 0.2)


def _bags(shape: Shape, estimator: Estimator, rows: int, least_ratio: float) -> Method:
    """A few bags of about so many rows at most, each with all the rare ones if they fit."""
    rare_rows = shape.rows - max(shape.class_sizes, default=0)
    if shape.class_sizes and 2 * rare_rows <= rows:
        ratio = ratio_for_rarer_classes(shape, max(least_ratio, rare_rows / (rows - rare_rows)))
        members = 1 if reduced_rows(shape, ratio) == shape.rows else 3
        return UnderBagging(n_estimators=members, sampling_ratio=ratio, estimator=estimator)
    members = 1 if shape.rows <= rows else 2
    return Bagging(n_estimators=members, max_samples=min(shape.rows, rows), bootstrap=False, estimator=estimator)


def _column_share(shape: Shape) -> float:
    return round(float(np.clip(5 / math.sqrt(shape.columns), 0.1, 1)), 2)


def ratio_for_rarer_classes(shape: Shape, ratio: float) -> float:
    """Measured against the mean of the rarer classes, so that one tiny class does not starve the bags."""
    rarer = sorted(shape.class_sizes)[:-1]
    return max(round(ratio * rarer[0] * len(rarer) / sum(rarer), 3), 0.001)

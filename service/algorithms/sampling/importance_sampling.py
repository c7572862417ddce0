"""Stand in for a large table with its rare rows and a weighted sample of the others that favours the hard ones.

Each row is kept with a known probability and weighs its inverse (Horvitz and Thompson 1952). So a loss, a figure or a
threshold on the sample is that of the whole table, whatever the pilot that judged hardness has seen or got wrong.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.fold_fitting import FitFunction
from service.algorithms.matrix import Columns, Matrix
from service.algorithms.methods.bagging import Bagging
from service.algorithms.methods.single import TreeEstimator
from service.algorithms.samples import Samples, Shape
from service.algorithms.target_encoding import fit_with_target_encoding
from service.native.arrays import Floats, Ints, Singles
from service.native.threads import in_threads

LEAST_COMMON_ROWS, COMMON_FOR_EACH_RARE = 25_000, 4
LARGE_SAMPLE, MOST_ROWS = 60_000, 400_000  # between these, a sample has at most a third of the rows
WORTHWHILE = 0.8  # of the rows; a larger sample saves too little
PILOT_ROWS, SCORED_AT_ONCE = 9_000, 16_384
EVEN_SHARE = 0.15  # of a class's sample is spread evenly, which bounds the weights
FAR_OUT = 2.5  # mean absolute deviations, which is two standard ones of a normal target

Hardness = Callable[[Matrix, Ints], Singles]  # from rows and their labels


class Sample(NamedTuple):
    rows: Ints
    weights: Floats  # how many rows each stands for


def sample_size(shape: Shape) -> int | None:
    """It follows the number of rare rows. None if the table is no larger than is needed."""
    rare = shape.telling_rows
    wanted = rare + max(LEAST_COMMON_ROWS, COMMON_FOR_EACH_RARE * rare)
    size = min(wanted, max(LARGE_SAMPLE, shape.rows // 3), MOST_ROWS)
    return size if size < WORTHWHILE * shape.rows else None


def learn_hardness(samples: Samples, context: FitContext) -> Hardness:
    """The root of the doubt that a quick forest has of a row's class. That is about the size of its gradient."""
    rows = draw_sample(samples.labels, PILOT_ROWS, context.rng(0)).rows
    few = Samples(Columns(samples.x_of(rows)), samples.levels, samples.y[rows], samples.n_classes)
    tree = TreeEstimator(max_depth=10, max_features=0.4, min_samples_leaf=3, shrinkage=3)
    pilot = fit_with_target_encoding(Bagging(n_estimators=12, max_samples=0.6, estimator=tree).fit, few, context)

    def hardness(x: Matrix, labels: Ints) -> Singles:
        own = pilot.predictor.predict(x)[np.arange(len(labels)), labels]
        return np.asarray(np.sqrt((1 - own).clip(0)), np.float32)

    return hardness


def draw_sample(
    labels: Ints, size: int, rng: Generator, hardness: Singles | None = None, stakes: Singles | None = None
) -> Sample:
    """About `size` rows. Classes get equal shares, and what a small one cannot use goes to the others.

    `stakes` favour the rows that will count for more, even where they are easy.
    """
    sizes = np.bincount(labels)
    probabilities = np.ones(len(labels), np.float32)
    for label, quota in enumerate(sizes * _capped_shares(np.ones(len(sizes)) / sizes.clip(1), size, sizes)):
        if round(quota) < sizes[label]:
            own = labels == label
            claims = np.ones(1, np.float32) if hardness is None else _with_floor(hardness[own])
            claims = claims if stakes is None else claims * stakes[own]
            probabilities[own] = _capped_shares(claims, quota, sizes[label] / len(claims))
    rows = np.flatnonzero(rng.random(len(labels), np.float32) < probabilities)
    return _with_true_totals(Sample(rows, 1 / probabilities[rows].astype(np.float64)), labels, sizes)


def _with_true_totals(sample: Sample, labels: Ints, totals: Ints | Floats) -> Sample:
    """Chance moves each class's total weight a little, although it is known."""
    own = labels[sample.rows]
    return sample._replace(weights=sample.weights * totals[own] / np.bincount(own, sample.weights)[own])


def _with_floor(hardness: Singles) -> Singles:
    return hardness + np.float32(EVEN_SHARE / (1 - EVEN_SHARE) * hardness.mean(dtype=np.float64) + 1e-6)


def _capped_shares(claims: np.ndarray, total: float, counts: Ints | float) -> np.ndarray:
    """Probabilities in proportion to the claims, but at most 1, that keep `total` rows. A claim is of `counts` rows."""
    is_full = np.zeros(len(claims), np.bool_)
    while True:
        spare = total - np.sum(counts * is_full, dtype=np.float64)
        claimed = np.sum(counts * claims, where=~is_full, dtype=np.float64)
        shares = claims * claims.dtype.type(spare / claimed if claimed else 1)
        if not (shares[~is_full] > 1.01).any():
            return np.where(is_full, 1, shares.clip(max=1))
        is_full |= shares >= 1


def remoteness(y: Floats, weights: Floats | None = None) -> Singles:
    """A regression's hardness: 1, and more for the few far values that its mean and its squared error rest on."""
    distances = np.abs(y - np.average(y, weights=weights))
    distances /= FAR_OUT * np.average(distances, weights=weights) or 1.0
    return np.maximum(distances, 1, dtype=np.float32)


def hard_sample(samples: Samples, size: int, context: FitContext, stakes: Singles | None = None) -> Sample:
    """Its weights include the rows' own."""
    claims = samples.row_weights.astype(np.float32)  # a row that stands for many should not come to stand for more
    if samples.n_classes:
        hardness = learn_hardness(samples, context)

        def judge(start: int) -> None:
            rows = np.arange(start, min(start + SCORED_AT_ONCE, len(samples)))
            claims[rows] *= hardness(samples.x_of(rows), samples.labels[rows])

        in_threads(judge, range(0, len(samples), SCORED_AT_ONCE), context.threads)
    else:
        claims *= remoteness(samples.y, samples.weights)
    rows, weights = draw_sample(samples.labels, size, context.rng(1), claims, stakes)
    totals = np.bincount(samples.labels, samples.row_weights)
    return _with_true_totals(Sample(rows, weights * samples.row_weights[rows]), samples.labels, totals)


def fit_on_sample(fit: FitFunction, samples: Samples, context: FitContext) -> Fitted:
    if (size := sample_size(samples.shape)) is None:
        return fit(samples, context)
    rows, weights = hard_sample(samples, size, replace(context, progress=lambda _: context.progress(0.0)))
    return fit(replace(samples.take(rows), weights=weights), context)

"""Learn how to combine candidates from their out-of-fold scores.

Each candidate is calibrated, and their log-probabilities are averaged. Choosing the weights freely would overfit a few
rare rows, so they are pulled toward a fixed blend, and move only as far as the scores warrant.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from service.algorithms.calibration import learn_calibrator
from service.algorithms.matrix import class_means
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.calibrated import Calibrated, Calibrator
from service.algorithms.predictors.combined import LEAST_PROBABILITY, Pooling, average, pool
from service.algorithms.rank_pooling import pool_by_rank
from service.native.arrays import Floats, Ints

PULL_TO_PRIOR = 6.0  # in units of log-likelihood
LEAST_WEIGHT = 0.02  # a candidate below this is not worth its time in every prediction
POOLED_ROWS = 6_000

# From the weights to a negative log-likelihood and its gradient.
Loss = Callable[[Floats], tuple[float, Floats]]


class Blender(NamedTuple):
    weights: Floats
    calibrators: Sequence[Calibrator] = ()

    @property
    def _pooling(self) -> Pooling:
        return "geometric" if self.calibrators else "mean"

    def apply(self, scores: Sequence[Floats]) -> Floats:
        if self.calibrators:
            scores = [calibrator.apply(own) for calibrator, own in zip(self.calibrators, scores, strict=True)]
        return pool(scores, self.weights, self._pooling)

    def wrap(self, predictors: Sequence[Predictor]) -> Predictor:
        if self.calibrators:
            pairs = zip(predictors, self.calibrators, strict=True)
            predictors = [Calibrated(inner=inner, calibrator=calibrator) for inner, calibrator in pairs]
        kept = np.flatnonzero(self.weights)
        return average([predictors[index] for index in kept.tolist()], self.weights[kept], self._pooling)


def learn_blender(scores: Sequence[Floats], y: Floats, weights: Floats, priors: Floats) -> Blender:
    if len(scores) == 1:
        return Blender(np.ones(1))
    if scores[0].shape[1] == 1:
        return Blender(_shrunken_weights(_squared_loss(np.hstack(scores), y, weights), priors))
    # Blending is about ranking, so a class's overall weight is left to the final calibrator.
    labels = y.astype(np.int64)
    weights = weights / class_means(weights, labels)
    calibrators = [learn_calibrator(own, labels, weights) for own in scores]
    probabilities = np.stack(
        [calibrator.apply(own) for calibrator, own in zip(calibrators, scores, strict=True)], axis=2
    )
    return Blender(_shrunken_weights(_log_loss(probabilities, labels, weights), priors), calibrators)


def _shrunken_weights(loss: Loss, priors: Floats) -> Floats:
    priors = priors / priors.sum()

    def penalised(weights: Floats) -> tuple[float, Floats]:
        value, gradient = loss(weights)
        off = weights - priors
        return value + PULL_TO_PRIOR * float(off @ (off / priors)) / 2, gradient + PULL_TO_PRIOR * off / priors

    best = minimize(penalised, priors, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(priors)).x
    best = np.where(best > LEAST_WEIGHT * best.sum(), best, 0) if best.any() else priors
    return np.asarray(best / best.sum())


def _log_loss(probabilities: Floats, labels: Ints, weights: Floats) -> Loss:
    """`probabilities` are rows by classes by candidates."""
    hardness = -probabilities[np.arange(len(labels)), labels].mean(axis=1)
    pools = pool_by_rank(labels, hardness, max(POOLED_ROWS // probabilities.shape[1], 100))
    logarithms = np.log(probabilities[pools.rows] + LEAST_PROBABILITY)
    mass = pools.total(weights)[:, None]
    targets = np.eye(probabilities.shape[1])[labels[pools.rows]] * mass

    def loss(blend: Floats) -> tuple[float, Floats]:
        pooled = log_softmax(logarithms @ blend, axis=1)
        return -float((targets * pooled).sum()), np.tensordot(np.exp(pooled) * mass - targets, logarithms, 2)

    return loss


def _squared_loss(predictions: Floats, y: Floats, weights: Floats) -> Loss:
    """Gaussian, with the noise of the best candidate."""
    centre, root = np.average(y, weights=weights), np.sqrt(weights / weights.mean())
    predictions, y = (predictions - centre) * root[:, None], (y - centre) * root
    noise = np.sqrt(((predictions - y[:, None]) ** 2).mean(axis=0).min()) or 1.0
    gram, overlap = (predictions / noise).T @ (predictions / noise), (predictions / noise).T @ (y / noise)
    return lambda blend: (float(blend @ (gram @ blend / 2 - overlap)), gram @ blend - overlap)

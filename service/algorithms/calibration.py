"""Learn a calibrator from out-of-fold scores."""

import numpy as np
from scipy.optimize import minimize

from service.algorithms.predictors.calibrated import Calibrator
from service.algorithms.predictors.limits import Limits
from service.algorithms.rank_pooling import pool_by_rank
from service.native.arrays import Floats, Ints
from service.native.jit import kernel

POOLED_ROWS = 3_000
LEAST_SLOPE = 1e-3  # so that the curve always rises
FLOORS = (1e-7, 0.3)
START_FLOOR = 1e-3
# Weak priors, on slopes measured against the spread of the scores. They matter when a class has only a few rows.
TYPICAL_SLOPE = 0.5
PULL_TO_TYPICAL = 0.2
PULL_TOGETHER = 2.0
MARGIN = 0.25  # how far a log-probability may go beyond those of the out-of-fold rows
LEAST_LIFT = 1e-7  # a probability over its class's share
RESOLUTION = 1e-14  # one less a much smaller probability would round to 1


def learn_calibrator(scores: Floats, labels: Ints, weights: Floats) -> Calibrator:
    """Curves that fit these rows, and that give no later row a probability much beyond theirs.

    Scores that hardly differ make for steep curves. That is right within their range, as boosting's scores show, so it
    is the range that is limited and not the slope.
    """
    unlimited = _fit_curves(scores, labels, weights)
    shares = np.bincount(labels, weights, scores.shape[1]) / weights.sum()
    seen = np.asfortranarray(unlimited.log_probabilities(scores)).clip(np.log(LEAST_LIFT * shares + RESOLUTION))
    limits = Limits(low=seen.min(axis=0), high=seen.max(axis=0), margin=np.full(scores.shape[1], MARGIN))
    return unlimited.model_copy(update={"limits": limits})


def align_calibrator(
    calibrator: Calibrator, out_of_fold: Floats, final: Floats, labels: Ints, shares: Floats
) -> Calibrator:
    """Move the curves to the level of the final model's scores, if that is not the level of the folds'.

    Both sets of scores are of the same rows, sampled within classes whose true `shares` are given. A timid learner's
    scores may differ less from row to row than from fit to fit, and all would then get the highest or the lowest
    probability. The sign is that the final model does worse on these rows, which it trained on, than the folds did.
    """
    weights = shares[labels] / np.bincount(labels)[labels]

    def log_loss(candidate: Calibrator, scores: Floats) -> float:
        return -float(weights @ np.log(candidate.apply(scores)[np.arange(len(labels)), labels]))

    loss = log_loss(calibrator, final)
    if loss <= log_loss(calibrator, out_of_fold):
        return calibrator
    curves, offsets = calibrator.curves.copy(), calibrator.logits(out_of_fold) - calibrator.logits(final)
    curves[2] += np.quantile(offsets, 0.5, axis=0, weights=weights, method="inverted_cdf")
    moved = calibrator.model_copy(update={"curves": curves})
    return moved if log_loss(moved, final) < loss else calibrator


def _fit_curves(scores: Floats, labels: Ints, weights: Floats) -> Calibrator:
    """Maximise the likelihood of the labels, softened as by Platt (1999) so that no probability is 0 or 1."""
    n_classes = scores.shape[1]
    counts = np.bincount(labels, minlength=n_classes)
    # A class's mean weight only shifts its odds, which is exact to apply afterwards and leaves the priors in scale.
    class_weights = np.where(counts, np.bincount(labels, weights, n_classes) / counts.clip(1), weights.mean())
    hardness = -scores[np.arange(len(labels)), labels]
    pools = pool_by_rank(labels, hardness, max(POOLED_ROWS // n_classes, 100))
    mass = pools.total(weights / class_weights[labels])
    scores, labels = scores[pools.rows].clip(0, 1), labels[pools.rows]
    doubt = 1 / (counts[labels, None] + 2)
    targets = np.where(labels[:, None] == np.arange(n_classes), 1 - doubt, doubt / (n_classes - 1)) * mass[:, None]

    # Centring and scaling the two logarithms is what lets the solver finish in a few dozen steps. The centre
    # moves with the floor: where scores are close together, a fixed one would lie many spreads away after one step.
    sides, signs = np.ascontiguousarray([scores, 1 - scores]), np.array([1.0, -1.0])[:, None, None]
    start = np.log(sides + START_FLOOR)
    middle = (np.exp(start.mean(axis=1, keepdims=True)) - START_FLOOR).clip(0)
    spread = max(float((signs * start).sum(axis=0).std(axis=0).mean()) / 2, 1e-6)

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        slopes, intercepts = parameters[: 2 * n_classes].reshape(2, n_classes), parameters[2 * n_classes : -1]
        loss, by_slopes, by_intercepts, by_floor = _log_loss(
            sides, middle[:, 0].copy(), slopes / spread, intercepts, np.exp(parameters[-1]), targets
        )
        off_typical, apart = slopes - TYPICAL_SLOPE, slopes - slopes.mean(axis=1, keepdims=True)
        pull = PULL_TO_TYPICAL * off_typical + PULL_TOGETHER * apart
        gradient = np.concatenate([(by_slopes / spread + pull).ravel(), by_intercepts, [by_floor]])
        return loss + float(np.vdot(pull, off_typical)) / 2, gradient

    first = np.concatenate([np.full(2 * n_classes, TYPICAL_SLOPE), np.log(counts + 1), [np.log(START_FLOOR)]])
    bounds = [(LEAST_SLOPE, None)] * (2 * n_classes) + [(None, None)] * n_classes + [tuple(np.log(FLOORS))]
    best = minimize(loss_and_gradient, first, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    slopes, floor = best[: 2 * n_classes].reshape(2, n_classes) / spread, float(np.exp(best[-1]))
    centre = signs * np.log(middle + floor)
    intercepts = best[2 * n_classes : -1] - (slopes * centre[:, 0]).sum(axis=0) + np.log(class_weights)
    return Calibrator(curves=np.vstack([slopes, intercepts]), floor=floor)


@kernel
def _log_loss(
    sides: Floats, middle: Floats, slopes: Floats, intercepts: Floats, floor: float, targets: Floats
) -> tuple[float, Floats, Floats, float]:
    """And its derivatives by the slopes, the intercepts and the floor's logarithm. Targets carry the rows' weights."""
    n_classes, loss, by_floor = len(intercepts), 0.0, 0.0
    by_slopes, by_intercepts, centre = np.zeros((2, n_classes)), np.zeros(n_classes), np.log(middle + floor)
    terms, logits, shares = np.empty((2, n_classes)), np.empty(n_classes), np.empty(n_classes)
    for row in range(len(targets)):
        largest, total, weight = -np.inf, 0.0, 0.0
        for k in range(n_classes):
            terms[0, k] = np.log(sides[0, row, k] + floor) - centre[0, k]
            terms[1, k] = centre[1, k] - np.log(sides[1, row, k] + floor)
            logits[k] = terms[0, k] * slopes[0, k] + terms[1, k] * slopes[1, k] + intercepts[k]
            largest = max(largest, logits[k])
        for k in range(n_classes):
            shares[k] = np.exp(logits[k] - largest)
            total, weight = total + shares[k], weight + targets[row, k]
        normaliser = largest + np.log(total)
        for k in range(n_classes):
            loss -= targets[row, k] * (logits[k] - normaliser)
            residual = shares[k] / total * weight - targets[row, k]
            by_intercepts[k] += residual
            for side in range(2):
                by_slopes[side, k] += terms[side, k] * residual
                shift = floor / (sides[side, row, k] + floor) - floor / (middle[side, k] + floor)
                by_floor += (1 - 2 * side) * shift * slopes[side, k] * residual
    return loss, by_slopes, by_intercepts, by_floor

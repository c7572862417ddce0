"""Stacked generalisation (Wolpert 1992): a final model learns how far to trust each member."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from service.algorithms.dense_bag import densify
from service.algorithms.fitting import FitContext, Fitted, mean_counts
from service.algorithms.fold_fitting import FitFunction, fit_scorer
from service.algorithms.matrix import Columns
from service.algorithms.predictors.combined import Stack, average, stacked
from service.algorithms.predictors.dense import Linear
from service.algorithms.predictors.limits import Limits
from service.algorithms.samples import Samples

TOO_FEW = "Too few rows could be held out to learn from, so the members are averaged."
MARGIN = 0.25  # how far a member's score may go beyond its out-of-fold scores, as a share of their range
RIDGE_PENALTY = 1.0


def fit_each(members: Sequence[FitFunction], samples: Samples, context: FitContext) -> list[Fitted]:
    return [fit(samples, context.part(index, len(members))) for index, fit in enumerate(members)]


def fit_stacking(
    members: Sequence[FitFunction], final: FitFunction, n_folds: int, samples: Samples, context: FitContext
) -> Fitted:
    """The final model sees each member's scores only for rows which that member did not train on."""
    fitted = fit_each(members, samples, context.part(0, n_folds + 1))
    predictors = [member.predictor for member in fitted]
    result = Fitted(average(predictors), len(members), len(members), mean_counts([m.class_counts for m in fitted]))

    folds = samples.folds(n_folds, context.seed)
    held = samples.take(np.concatenate([np.zeros(0, np.int64), *(fold.test for fold in folds)]))
    if not held.sizes.all():
        return result._replace(stop_reason=TOO_FEW)
    inputs = []
    for turn, (train, test) in enumerate(folds, start=1):
        stage, x = context.part(turn, n_folds + 1), samples.x_of(test)
        scorers = (fit_scorer(fit, samples, train, stage.part(i, len(members))) for i, fit in enumerate(members))
        inputs.append(stacked([score(x) for score in scorers]))
    x = np.asfortranarray(np.concatenate(inputs))
    judge = final(replace(held, cells=Columns(x), levels=np.zeros(x.shape[1], np.int64)), FitContext(context.seed))
    limits = Limits(low=x.min(axis=0), high=x.max(axis=0), margin=MARGIN * np.ptp(x, axis=0))
    return result._replace(predictor=Stack(members=predictors, final=judge.predictor, limits=limits))


def fit_nonnegative(samples: Samples, context: FitContext) -> Fitted:
    """Ridge regression with no weight below zero, which is Breiman's (1996) final model for numbers.

    A member that learns nothing on the folds predicts the other folds' mean, which falls as the held-out fold's rises.
    A free weight would be far below zero, and would turn upside down whatever the member learns from all rows.
    """
    from scipy.optimize import nnls  # late, since the server imports this module and fits nothing

    bag = densify(samples, samples.weigh(samples.whole()), robust=False)
    centres, mean = np.average(bag.x, axis=0, weights=bag.weights), np.average(bag.y, weights=bag.weights)
    root, width = np.sqrt(bag.weights), bag.design.width
    inputs = np.vstack([(bag.x - centres) * root[:, None], np.sqrt(RIDGE_PENALTY) * np.eye(width)])
    weights = nnls(inputs, np.r_[(bag.y - mean) * root, np.zeros(width)])[0]
    intercepts = np.array([mean - centres @ weights])
    linear = Linear(design=bag.design, coefficients=weights[None], intercepts=intercepts, logits=False)
    return Fitted(linear, 1, 1, np.zeros(0))

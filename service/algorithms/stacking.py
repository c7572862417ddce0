"""Stacked generalisation (Wolpert 1992): a final model learns how far to trust each member."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from service.algorithms.arrays import Columns
from service.algorithms.fitting import Context, Fitted, mean_counts
from service.algorithms.predictors.combined import Stack, average, stacked
from service.algorithms.samples import Samples
from service.algorithms.validation import FitFunction, fit_scorer

TOO_FEW = "Too few rows could be held out to learn from, so the members are averaged."


def fit_each(members: Sequence[FitFunction], samples: Samples, context: Context) -> list[Fitted]:
    return [fit(samples, context.part(index, len(members))) for index, fit in enumerate(members)]


def fit_stacking(
    members: Sequence[FitFunction], final: FitFunction, n_folds: int, samples: Samples, context: Context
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
    judge = final(replace(held, cells=Columns(x), levels=np.zeros(x.shape[1], np.int64)), Context(context.seed))
    return result._replace(predictor=Stack(members=predictors, final=judge.predictor))

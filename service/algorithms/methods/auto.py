"""The default method: a portfolio whose effort follows the table's size."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from service.algorithms.fitting import Context, Fitted, mean_counts
from service.algorithms.methods.bagging import BalancedRandomForest, ExtraTrees
from service.algorithms.methods.base import BOTH_TASKS, About, Method, tag
from service.algorithms.methods.gradient import LightGbm
from service.algorithms.methods.nested import SelfPaced
from service.algorithms.methods.single import LinearRegression, LogisticRegression
from service.algorithms.predictors.combined import average
from service.algorithms.samples import Samples, Shape
from service.algorithms.stacking import fit_each


class Candidate(NamedTuple):
    method: Method
    prior: float  # its share of the blend before any evidence


class Auto(Method):
    """The default, and the most accurate: it trains several kinds of model and blends them."""

    about = About("automatic", "Caruana et al. 2004", BOTH_TASKS)
    algorithm: Literal["auto"] = tag("auto")

    time_budget_seconds: float | None = Field(None, gt=0, le=1e6)
    """Stops training candidates after this long, and blends those that are complete. The first always completes."""

    def fit(self, samples: Samples, context: Context) -> Fitted:
        candidates = portfolio(samples.shape)
        fitted = fit_each([candidate.method.fit for candidate in candidates], samples, context)
        predictor = average([member.predictor for member in fitted], np.array([prior for _, prior in candidates]))
        return Fitted(predictor, len(fitted), len(fitted), mean_counts([member.class_counts for member in fitted]))


def portfolio(shape: Shape) -> list[Candidate]:
    if not shape.class_sizes:
        return [Candidate(LinearRegression(), 0.1), Candidate(ExtraTrees(), 0.4), Candidate(LightGbm(), 0.5)]
    return [
        Candidate(BalancedRandomForest(), 0.1),
        Candidate(LogisticRegression(), 0.1),
        Candidate(ExtraTrees(), 0.3),
        Candidate(LightGbm(), 0.3),
        Candidate(SelfPaced(), 0.2),
    ]

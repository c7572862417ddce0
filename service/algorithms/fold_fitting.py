"""Fit on some of the rows, and score others."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.matrix import Matrix
from service.algorithms.samples import Samples
from service.native.arrays import Floats, Ints

FitFunction = Callable[[Samples, FitContext], Fitted]


def fit_scorer(fit: FitFunction, samples: Samples, rows: Ints, context: FitContext) -> Callable[[Matrix], Floats]:
    """Fit on `rows` alone. A class that they lack scores zero."""
    seen = samples.take(rows)
    present = np.flatnonzero(seen.sizes)
    if len(present) >= samples.n_classes:
        return fit(seen, context).predictor.predict
    indicators = np.eye(samples.n_classes)[present]
    if len(present) == 1:
        return lambda x: indicators.repeat(len(x), axis=0)
    labels = np.searchsorted(present, seen.labels).astype(np.float64)
    predictor = fit(replace(seen, y=labels, n_classes=len(present)), context).predictor
    return lambda x: predictor.predict(x) @ indicators

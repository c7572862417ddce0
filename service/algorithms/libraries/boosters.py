"""The part of gradient boosting that is the same whichever library does it."""

from dataclasses import replace
from importlib import import_module
from typing import Any, Literal, NamedTuple

import numpy as np

from service.algorithms.fitting import COMPLETE, FitContext, Fitted
from service.algorithms.libraries.conversion import library_matrix, to_trees
from service.algorithms.samples import Samples
from service.algorithms.splits import Fold
from service.errors import Unavailable
from service.native.arrays import Flags, Floats, Ints, Singles

Library = Literal["hist_gradient_boosting", "lightgbm", "xgboost"]
CELLS_PER_THREAD = 250_000  # below this, the threads spend longer waiting for each other than working
NO_GAIN = "No further split met the limits."
NO_FALL = "The loss of the rows that were held back stopped falling."
WATCHED_SHARE = 1 / 8


class BoosterInput(NamedTuple):
    x: Singles
    categorical: Flags
    y: Floats
    weights: Floats | None
    n_classes: int
    directions: Ints | None = None  # bin numbers rise with the values, so these hold for both
    stopping: Fold | None = None  # with early stopping, the rows to learn from and those to watch


def load_library(library: Library) -> Any:
    try:
        return import_module(f"{__package__}.{library}")
    except (OSError, ValueError) as error:  # XGBoost reports a missing shared library as a ValueError
        raise Unavailable(
            f"{library} needs the system's OpenMP library; install libgomp1 (Debian) or libomp (Homebrew)."
        ) from error


def fit_booster(
    library: Library, rounds: int, parameters: dict[str, Any], balanced: bool, samples: Samples, context: FitContext
) -> Fitted:
    table = samples.binned(context.threads)
    weights = samples.weights
    if balanced and samples.n_classes:
        class_weights = (len(samples) / samples.n_classes / samples.sizes)[samples.labels]
        weights = class_weights if weights is None else weights * class_weights
    # The libraries hold targets in single precision, so they get standard scores.
    centre, unit = (0.0, 1.0) if samples.n_classes else (samples.y.mean(), samples.y.std() or 1.0)
    stopping = _stopping_rows(samples, context.seed) if parameters.get("early_stopping_rounds") else None
    data = BoosterInput(
        library_matrix(table),
        table.categorical,
        (samples.y - centre) / unit,
        weights,
        samples.n_classes,
        samples.directions,
        stopping,
    )

    wrapper = load_library(library)
    context = replace(context, threads=min(context.threads, 1 + data.x.size // CELLS_PER_THREAD))
    forest, baseline = wrapper.convert(wrapper.train(data, rounds, parameters, context), data)
    predictor = to_trees(forest, table, np.asarray(centre + unit * baseline), samples.n_classes, unit)
    kept = len(forest.n_splits) // len(baseline)
    stop_reason = COMPLETE if kept == rounds else NO_GAIN if stopping is None else NO_FALL
    return Fitted(predictor, rounds, kept, samples.class_counts(samples.whole()), stop_reason)


def _stopping_rows(samples: Samples, seed: int) -> Fold | None:
    """None if the rows are too few to spare any."""
    fold = samples.ties.holdout(samples.labels, WATCHED_SHARE, seed)
    return fold if len(fold.test) and len(np.unique(samples.labels[fold.train])) == len(samples.sizes) else None

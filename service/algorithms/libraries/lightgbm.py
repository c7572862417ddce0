"""LightGBM, read back through its text model, which is far quicker to parse than its JSON."""

import re
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
from scipy.special import entr

from service.algorithms.fitting import FitContext
from service.algorithms.libraries.boosters import BoosterInput
from service.algorithms.libraries.conversion import LibraryTrees
from service.native.arrays import Floats, Ints

# The bits of a split's `decision_type`.
IS_CATEGORICAL, DEFAULTS_LEFT, MISSING_IS_NAN = 1, 2, 8
LEAST_FALL = 3e-4  # of the first loss; where the classes separate, the loss would go on falling to no purpose


def train(data: BoosterInput, rounds: int, parameters: dict[str, Any], context: FitContext) -> lightgbm.Booster:
    objective = {0: "regression", 2: "binary"}.get(data.n_classes, "multiclass")
    settings = parameters | {
        "objective": objective,
        "num_class": data.n_classes if objective == "multiclass" else 1,
        "subsample_freq": 1,
        "seed": context.seed,
        "num_threads": context.threads,
        "deterministic": True,
        "force_col_wise": True,  # otherwise it picks a layout by timing both, and their sums round differently
        "verbosity": -1,
    }
    if data.directions is not None:
        settings["monotone_constraints"] = data.directions.tolist()
    categorical = np.flatnonzero(data.categorical).tolist()
    settings.pop("early_stopping_rounds", None)  # the callback below also takes a least fall

    def dataset(rows: Ints | slice, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        x, y, weights = data.x[rows], data.y[rows], None if data.weights is None else data.weights[rows]
        return lightgbm.Dataset(x, y, reference, weights, categorical_feature=categorical, params=settings)

    callbacks: list[Callable[[Any], None]] = [lambda state: context.progress((state.iteration + 1) / rounds)]
    if data.stopping is None:
        return lightgbm.train(settings, dataset(slice(None)), rounds, callbacks=callbacks, keep_training_booster=True)
    learned = dataset(data.stopping.train)
    patience, least_fall = parameters["early_stopping_rounds"], LEAST_FALL * _blind_loss(data)
    callbacks.append(lightgbm.early_stopping(patience, verbose=False, min_delta=least_fall))
    watched = [dataset(data.stopping.test, learned)]
    return lightgbm.train(settings, learned, rounds, watched, callbacks=callbacks, keep_training_booster=True)


def _blind_loss(data: BoosterInput) -> float:
    """The loss of a model with no trees. A regression's targets are standard scores."""
    if not data.n_classes:
        return 1.0
    totals = np.bincount(data.y.astype(np.int64), data.weights)
    return float(entr(totals / totals.sum()).sum())


def convert(booster: lightgbm.Booster, data: BoosterInput) -> tuple[LibraryTrees, Floats]:
    text = booster.model_to_string()

    def field(name: str, dtype: type = np.int64) -> np.ndarray:
        # A tree with no split leaves only a space, which numpy would read as a number.
        return np.fromstring(" ".join(re.findall(f"\n{name}=(.*)", text)).strip(), dtype, sep=" ")

    kind, threshold = field("decision_type"), field("threshold", np.float64)
    is_categorical = kind & IS_CATEGORICAL > 0
    # A missing value goes right at a category. At a number that had none in training, it counts as zero.
    missing_right = is_categorical | np.where(kind & MISSING_IS_NAN, kind & DEFAULTS_LEFT == 0, threshold < 0)

    # The sets of codes that go left lie one after another. Each tree's boundaries start again at zero.
    lengths = np.diff(field("cat_boundaries"))
    left_sets = np.split(field("cat_threshold").astype("<u4"), lengths[lengths > 0].cumsum())
    goes_right = {
        int(split): np.unpackbits(words.view(np.uint8), count=256, bitorder="little") == 0
        for split, words in zip(np.flatnonzero(is_categorical), left_sets, strict=False)
    }
    children = np.stack([field("left_child"), field("right_child")], axis=1)
    leaves = field("leaf_value", np.float64)
    forest = LibraryTrees(
        field("num_leaves") - 1, field("split_feature"), threshold, missing_right, children, goes_right, leaves
    )
    return forest, np.zeros(booster.num_model_per_iteration())

"""LightGBM, read back through its text model, which is far quicker to parse than its JSON."""

import re
from typing import Any

import lightgbm
import numpy as np

from service.algorithms.fitting import FitContext
from service.algorithms.libraries.boosters import BoosterInput
from service.algorithms.libraries.conversion import LibraryTrees
from service.native.arrays import Floats

# The bits of a split's `decision_type`.
IS_CATEGORICAL, DEFAULTS_LEFT, MISSING_IS_NAN = 1, 2, 8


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
    dataset = lightgbm.Dataset(data.x, data.y, weight=data.weights, categorical_feature=categorical, params=settings)

    def report(state: Any) -> None:
        context.progress((state.iteration + 1) / rounds)

    return lightgbm.train(settings, dataset, rounds, callbacks=[report], keep_training_booster=True)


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

"""XGBoost, read back through its JSON model."""

from typing import Any

import numpy as np
import orjson
import xgboost

from service.algorithms.fitting import FitContext
from service.algorithms.libraries.boosters import BoosterInput
from service.algorithms.libraries.conversion import LibraryTrees, codes_in, join_forests, link_children
from service.native.arrays import Floats


class _Report(xgboost.callback.TrainingCallback):
    def __init__(self, context: FitContext, rounds: int) -> None:
        super().__init__()
        self.context, self.rounds = context, rounds

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        self.context.progress((epoch + 1) / self.rounds)
        return False


def describe_columns(data: BoosterInput) -> dict[str, Any]:
    return {"feature_types": ["c" if flag else "q" for flag in data.categorical], "enable_categorical": True}


def train(data: BoosterInput, rounds: int, parameters: dict[str, Any], context: FitContext) -> xgboost.Booster:
    # It parses each number as a single-precision one, and refuses what would underflow.
    settings = {name: round(value, 30) for name, value in parameters.items()}
    settings |= {"seed": context.seed, "nthread": context.threads, "tree_method": "hist"}
    if data.n_classes > 2:
        settings |= {"objective": "multi:softprob", "num_class": data.n_classes}
    else:
        settings |= {"objective": "binary:logistic" if data.n_classes else "reg:squarederror"}
    if data.directions is not None:
        settings |= {"monotone_constraints": tuple(data.directions.tolist())}
    matrix = xgboost.QuantileDMatrix(
        data.x, data.y, weight=data.weights, nthread=context.threads, **describe_columns(data)
    )
    return xgboost.train(settings, matrix, rounds, callbacks=[_Report(context, rounds)])


def convert(booster: xgboost.Booster, data: BoosterInput) -> tuple[LibraryTrees, Floats]:
    learner = orjson.loads(booster.save_raw("json"))["learner"]
    baseline = np.array(orjson.loads(learner["learner_model_param"]["base_score"]), np.float64, ndmin=1)
    if data.n_classes == 2:  # stored as a probability
        baseline = np.log(baseline / (1 - baseline))
    return join_forests([_read_tree(tree) for tree in learner["gradient_booster"]["model"]["trees"]]), baseline


def _read_tree(tree: dict[str, Any]) -> LibraryTrees:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    is_split = left >= 0
    conditions = np.array(tree["split_conditions"], np.float64)  # a leaf keeps its value here
    segments = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    split_index = is_split.cumsum() - 1
    return LibraryTrees(
        n_splits=np.array([is_split.sum()]),
        feature=np.array(tree["split_indices"])[is_split],
        last_left_bin=np.ceil(conditions[is_split]) - 1,  # XGBoost goes left when strictly less
        missing_right=np.array(tree["default_left"])[is_split] == 0,
        children=link_children(is_split, left, right),
        goes_right={split_index[node]: codes_in(tree["categories"][at : at + size]) for node, at, size in segments},
        leaf_values=conditions[~is_split],
    )

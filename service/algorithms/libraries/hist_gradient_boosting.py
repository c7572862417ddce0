"""Scikit-learn's histogram gradient boosting.

It has no public view of its trees, so `convert` is the one place where we read private attributes. The estimator
that does have one takes neither missing values nor categories, and sorts at every node.
"""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from service.algorithms.fitting import FitContext
from service.algorithms.libraries.boosters import BoosterInput
from service.algorithms.libraries.conversion import LibraryTrees, join_forests, link_children
from service.native.arrays import Floats, Ints


def train(data: BoosterInput, rounds: int, parameters: dict[str, Any], context: FitContext) -> Any:
    kind = HistGradientBoostingClassifier if data.n_classes else HistGradientBoostingRegressor
    estimator = kind(
        max_iter=rounds,
        categorical_features=data.categorical,
        monotonic_cst=data.directions,
        early_stopping=False,
        random_state=context.seed,
        **parameters,
    )
    x = np.where(np.isnan(data.x).all(axis=0), np.float32(0), data.x)  # it cannot bin a column of missing values alone
    with threadpool_limits(context.threads, "openmp"):
        return estimator.fit(x, data.y, sample_weight=data.weights)


def convert(estimator: Any, data: BoosterInput) -> tuple[LibraryTrees, Floats]:
    # It moves the category columns to the front, and numbers the codes that it saw in each from zero.
    columns = np.argsort(~data.categorical, kind="stable")
    seen = [np.unique(values[values >= 0]).astype(np.int64) for values in data.x.T[data.categorical]]
    trees = [_read_tree(tree, columns, seen) for trees in estimator._predictors for tree in trees]
    return join_forests(trees), estimator._baseline_prediction.ravel().astype(np.float64)


def _read_tree(tree: Any, columns: Ints, seen: list[Ints]) -> LibraryTrees:
    is_split = tree.nodes["is_leaf"] == 0
    splits = tree.nodes[is_split]
    missing_right = splits["missing_go_to_left"] == 0
    goes_right = {}
    for index in np.flatnonzero(splits["is_categorical"]).tolist():
        codes = seen[splits["feature_idx"][index]]
        left_set = tree.raw_left_cat_bitsets[splits["bitset_idx"][index]].astype("<u4")
        goes_right[index] = np.full(256, missing_right[index])
        goes_right[index][codes] = np.unpackbits(left_set.view(np.uint8), count=len(codes), bitorder="little") == 0
    return LibraryTrees(
        n_splits=np.array([len(splits)]),
        feature=columns[splits["feature_idx"]],
        last_left_bin=splits["num_threshold"],
        missing_right=missing_right,
        children=link_children(is_split, tree.nodes["left"], tree.nodes["right"]),
        goes_right=goes_right,
        leaf_values=tree.nodes["value"][~is_split],
    )

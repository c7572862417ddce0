"""The settings of a tree, as its kernels take them."""

from typing import NamedTuple

UNLIMITED = 1 << 30


class TreeParameters(NamedTuple):
    n_classes: int  # 0 for regression
    max_depth: int
    min_split: int
    min_leaf: int
    max_features: int
    random_cuts: bool
    max_leaves: int
    shrinkage: float

"""What the gradient-boosting libraries are given, and how their trees become ours.

They train on bin numbers, so that a cut maps back to one of our edges exactly. On raw values XGBoost would round to
single precision, which cannot tell timestamps a minute apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from service.algorithms.predictors.trees import NO_SUBSET, NODE, SPLIT, Trees
from service.algorithms.trees.binning import MISSING_BIN, Binned
from service.native.arrays import Flags, Floats, Ints, Singles


class LibraryTrees(NamedTuple):
    """The splits and leaves of all trees, tree after tree. Within a tree, a split comes after its parent."""

    n_splits: Ints  # for each tree, which has one more leaf than splits
    feature: Ints
    last_left_bin: Floats
    missing_right: Flags
    children: Ints  # splits by 2, counted within the tree: the index of a split, or ~index of a leaf
    goes_right: dict[int, Flags]  # for each split on a category, a flag for each of the 256 codes
    leaf_values: Floats


def library_matrix(table: Binned) -> Singles:
    return np.where(table.bins == MISSING_BIN, np.float32("nan"), table.bins).T


def codes_in(codes: Sequence[int] | Ints) -> Flags:
    flags = np.zeros(256, np.bool_)
    flags[codes] = True
    return flags


def link_children(is_split: Flags, left: Ints, right: Ints) -> Ints:
    """`LibraryTrees.children` for one tree whose splits and leaves share one numbering."""
    index = np.where(is_split, is_split.cumsum() - 1, -(~is_split).cumsum())
    return np.stack([index[left[is_split]], index[right[is_split]]], axis=1)


def join_forests(parts: Sequence[LibraryTrees]) -> LibraryTrees:
    starts = np.cumsum([0, *(len(part.feature) for part in parts)])
    subsets = {at + i: flags for part, at in zip(parts, starts, strict=False) for i, flags in part.goes_right.items()}
    arrays = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in LibraryTrees._fields
        if name != "goes_right"
    }
    return LibraryTrees(**arrays, goes_right=subsets)


def to_trees(forest: LibraryTrees, table: Binned, baseline: Floats, n_classes: int, unit: float = 1.0) -> Trees:
    """`baseline` has one entry for each tree of a round, and `unit` scales the leaves."""
    n_trees = len(forest.n_splits)
    first_split = forest.n_splits.cumsum() - forest.n_splits
    first_leaf, roots = first_split + np.arange(n_trees), 2 * first_split + np.arange(n_trees)
    tree = np.repeat(np.arange(n_trees), forest.n_splits)
    # Split i of a tree keeps its children at 2i+1 and 2i+2, which puts them side by side and after their parent.
    slots = (2 * np.arange(len(tree)) + tree + 1)[:, None] + np.arange(2)
    split_at = np.empty(len(tree), np.int64)
    leaf_at = np.empty(len(forest.leaf_values), np.int64)
    split_at[first_split[forest.n_splits > 0]] = roots[forest.n_splits > 0]
    leaf_at[first_leaf] = roots
    to_split = forest.children >= 0
    split_at[(first_split[tree, None] + forest.children)[to_split]] = slots[to_split]
    leaf_at[(first_leaf[tree, None] + ~forest.children)[~to_split]] = slots[~to_split]

    nodes = np.zeros(len(split_at) + len(leaf_at), NODE)
    nodes["subset"], nodes["threshold"] = NO_SUBSET, np.inf
    nodes["leaf"][leaf_at], nodes["child"][leaf_at] = np.arange(len(leaf_at)), leaf_at
    nodes["leaf"][split_at], nodes["child"][split_at] = SPLIT, slots[:, 0]
    nodes["feature"][split_at], nodes["missing_right"][split_at] = forest.feature, forest.missing_right
    last_left = np.floor(np.clip(forest.last_left_bin, -1, MISSING_BIN)).astype(np.int64)
    nodes["threshold"][split_at] = np.where(last_left < 0, -np.inf, table.edges[forest.feature, last_left])
    nodes["subset"][split_at[list(forest.goes_right)]] = np.arange(len(forest.goes_right))
    flags = np.array(list(forest.goes_right.values()), np.bool_).reshape(-1, 256)

    is_binary = n_classes == 2  # one logit, which is a softmax against a fixed zero
    return Trees(
        nodes=nodes,
        subsets=np.packbits(flags, axis=1, bitorder="little"),
        values=(forest.leaf_values * unit).astype(np.float32)[:, None],
        roots=roots,
        first_output=np.arange(n_trees) % len(baseline) + is_binary,
        baseline=np.append(0.0, baseline) if is_binary else baseline,
        logits=n_classes > 0,
    )

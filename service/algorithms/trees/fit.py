"""Fit a tree to each of some bags."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from service.algorithms.predictors.trees import Nodes, Trees
from service.algorithms.samples import Bag, Samples
from service.algorithms.trees.binning import Binned
from service.algorithms.trees.grower import grow
from service.algorithms.trees.leaves import pack
from service.algorithms.trees.parameters import TreeParameters
from service.native.arrays import Bytes, Floats, Ints, Singles
from service.native.jit import kernel


def fit_trees(samples: Samples, bags: Sequence[Bag], seeds: Sequence[int], rules: TreeParameters) -> list[Trees]:
    """All in one call, because a thread that comes back from a kernel has to queue for the GIL."""
    table, targets, baseline = samples.binned(), samples.y, np.zeros(max(samples.n_classes, 1))
    if not samples.n_classes:  # centred, so that sums of squares and single-precision leaves lose nothing
        baseline[0] = samples.derived("mean", samples.y.mean)
        targets = samples.derived("centred", lambda: samples.y - baseline[0])
    rows, weights = _joined([bag.rows for bag in bags]), _joined([bag.weights for bag in bags])
    if any(bag.synthetic is not None for bag in bags):
        table = table.resampled([(bag.rows, None if bag.synthetic is None else bag.synthetic.x) for bag in bags])
        rows, targets = np.arange(len(weights)), _joined([samples.targets_of(bag) for bag in bags])
    bounds = np.array([0, *accumulate(len(bag.weights) for bag in bags)])
    columns = np.array([np.arange(len(samples.levels)) if bag.columns is None else bag.columns for bag in bags])
    directions = np.zeros(len(samples.levels), np.int64) if samples.directions is None else samples.directions
    grown = _grow_each(table, targets, rows, weights, bounds, columns, directions, np.array(seeds), rules)
    first = np.zeros(1, np.int64)
    return [
        Trees(nodes=nodes, subsets=subsets, values=values, roots=first, first_output=first, baseline=baseline)
        for nodes, subsets, values in grown
    ]


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@kernel
def _grow_each(
    table: Binned,
    targets: Floats,
    rows: Ints,
    weights: Floats,
    bounds: Ints,
    columns: Ints,
    directions: Ints,
    seeds: Ints,
    rules: TreeParameters,
) -> list[tuple[Nodes, Bytes, Singles]]:
    trees = []
    for bag in range(len(seeds)):
        own = slice(bounds[bag], bounds[bag + 1])
        grown = grow(table, targets, rows[own], weights[own], columns[bag], directions, rules, seeds[bag])
        nodes, values = pack(grown, rules.n_classes, rules.max_leaves, rules.shrinkage, directions)
        trees.append((nodes, grown.subsets.copy(), values))
    return trees

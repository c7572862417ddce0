"""Keep a tree's values from moving against a column's direction, by bounds that pass down as in scikit-learn.

A split on such a column draws a line between its two sides' values, and no node below either side may cross it. A value
is the mean target, or with two classes the share of the second.
"""

import numpy as np

from service.algorithms.predictors.trees import SPLIT, Nodes
from service.algorithms.trees.binning import MISSING_BIN
from service.algorithms.trees.cuts import RULED_OUT, node_weight
from service.algorithms.trees.histogram import cell, weights_in
from service.algorithms.trees.parameters import TreeParameters
from service.native.arrays import Bytes, Floats, Ints
from service.native.jit import inner_kernel
from service.native.simd import lane_of

Bounds = tuple[float, float]  # the lowest and the highest value that a node may have
UNBOUNDED = (-np.inf, np.inf)


@inner_kernel
def rule_out_cuts(
    sums: Floats,
    bins: Bytes,
    totals: Floats,
    lane: int,
    missing_left: bool,
    drawn: int,
    direction: int,
    bounds: Bounds,
    rules: TreeParameters,
    spreads: Floats,
) -> None:
    """Mark, for `best_cuts`, a lane's cuts whose sides are in the wrong order or out of bounds."""
    n_classes, weight = rules.n_classes, node_weight(totals, rules.n_classes)
    left = missing_left * sums[cell(1, MISSING_BIN, lane)]
    left_weight = missing_left * lane_of(weights_in(sums, MISSING_BIN, n_classes), lane)
    for position in range(len(bins)):
        if bins[position] == MISSING_BIN:  # missing values have no place in the order, so they may be cut off freely
            break
        if position == drawn or not rules.random_cuts:
            before, after = left / left_weight, (totals[1] - left) / (weight - left_weight)
            lower, upper = (before, after) if direction > 0 else (after, before)
            if not bounds[0] <= lower <= upper <= bounds[1]:
                spreads[cell(0, position, lane)] = RULED_OUT
        left += sums[cell(1, bins[position], lane)]
        left_weight += lane_of(weights_in(sums, bins[position], n_classes), lane)


@inner_kernel
def child_bounds(bounds: Bounds, direction: int, threshold: float, left: float, right: float) -> tuple[Bounds, Bounds]:
    """The bounds of a split's two sides, given their values."""
    if not direction or threshold == np.inf:  # which cuts off only the missing values
        return bounds, bounds
    middle = (_clip(left, bounds) + _clip(right, bounds)) / 2
    below, above = (bounds[0], middle), (middle, bounds[1])
    return (below, above) if direction > 0 else (above, below)


@inner_kernel
def clip_to_bounds(nodes: Nodes, means: Floats, directions: Ints) -> None:
    """This alone makes a tree monotonic, whichever of its nodes become leaves.

    The bounds are drawn afresh, since those that guided the splits lie between means that were not yet shrunken.
    """
    values, bounds = means[:, -1], [UNBOUNDED] * len(nodes)
    for index in range(len(nodes)):
        node = nodes[index]
        values[index] = _clip(values[index], bounds[index])
        if means.shape[1] == 2:
            means[index, 0] = 1 - values[index]
        if node.leaf == SPLIT:
            left, right = node.child, node.child + 1
            bounds[left], bounds[right] = child_bounds(
                bounds[index], directions[node.feature], node.threshold, values[left], values[right]
            )


@inner_kernel
def _clip(value: float, bounds: Bounds) -> float:
    return min(max(value, bounds[0]), bounds[1])

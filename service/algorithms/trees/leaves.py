"""Turn a grown tree into a packed one: keep its best splits, and give each leaf its value."""

import heapq

import numpy as np

from service.algorithms.predictors.trees import NO_SUBSET, NODE, SPLIT, Nodes
from service.algorithms.trees.cuts import node_weight
from service.algorithms.trees.grower import Grown
from service.algorithms.trees.monotonic import clip_to_bounds
from service.native.arrays import Floats, Ints, Singles
from service.native.jit import inner_kernel


@inner_kernel
def pack(grown: Grown, n_classes: int, max_leaves: int, shrinkage: float, directions: Ints) -> tuple[Nodes, Singles]:
    """Return the nodes and the leaf values. Under a limit on leaves, splits are kept best first."""
    n_leaves = min(max_leaves, (len(grown.nodes) + 1) // 2)
    best_first = 2 * n_leaves - 1 < len(grown.nodes)
    nodes = np.empty(2 * n_leaves - 1, NODE)
    origin = np.zeros(len(nodes), np.int64)  # each packed node's index in the grown tree
    is_opened = np.zeros(len(nodes), np.bool_)
    nodes[0], index, waiting = grown.nodes[0], -1, [(0.0, 0)]
    for child in range(1, len(nodes), 2):
        index = heapq.heappop(waiting)[1] if best_first else index + 1
        while nodes[index].leaf != SPLIT:
            index += 1
        for side in range(2):
            origin[child + side] = nodes[index].child + side
            nodes[child + side] = grown.nodes[origin[child + side]]
            if best_first:
                heapq.heappush(waiting, (-_gain(grown, origin[child + side], n_classes), child + side))
        nodes[index].child, is_opened[index] = child, True

    means = _shrunken_means(grown, n_classes, shrinkage)
    if directions.any():
        clip_to_bounds(grown.nodes, means, directions)
    values = np.empty((n_leaves, means.shape[1]), np.float32)
    leaf = 0
    for index in range(len(nodes)):
        if not is_opened[index]:
            node = nodes[index]
            node.leaf, node.child, node.threshold = leaf, index, np.inf
            node.feature, node.subset, node.missing_right = 0, NO_SUBSET, 0
            for output in range(means.shape[1]):
                values[leaf, output] = means[origin[index], output]
            leaf += 1
    return nodes, values


@inner_kernel
def _gain(grown: Grown, index: int, n_classes: int) -> float:
    """The fall in impurity that a node's split brings."""
    node = grown.nodes[index]
    if node.leaf != SPLIT:
        return -np.inf
    gain = 0.0
    for side in range(3):
        part, sign = (node.child + side, 1) if side < 2 else (index, -1)
        for channel in range(0 if n_classes else 1, grown.totals.shape[1]):
            gain += sign * grown.totals[part, channel] ** 2 / node_weight(grown.totals[part], n_classes)
    return gain


@inner_kernel
def _shrunken_means(grown: Grown, n_classes: int, shrinkage: float) -> Floats:
    """Hierarchical shrinkage (Agarwal et al. 2022): a split of few rows moves its children less from their parent."""
    totals = grown.totals
    first = 0 if n_classes else 1
    means = np.empty((len(totals), totals.shape[1] - first))
    for output in range(means.shape[1]):
        means[0, output] = totals[0, first + output] / node_weight(totals[0], n_classes)
    for parent in range(len(totals)):
        node = grown.nodes[parent]
        if node.leaf != SPLIT:
            continue
        trust = grown.sizes[parent] / (grown.sizes[parent] + shrinkage)
        parent_weight = node_weight(totals[parent], n_classes)
        for child in range(node.child, node.child + 2):
            child_weight = node_weight(totals[child], n_classes)
            for output in range(means.shape[1]):
                step = totals[child, first + output] / child_weight - totals[parent, first + output] / parent_weight
                means[child, output] = means[parent, output] + trust * step
    if n_classes:  # a damped step followed by a fuller one can overshoot
        for index in range(len(means)):
            total = 0.0
            for output in range(n_classes):
                means[index, output] = max(means[index, output], 0.0)
                total += means[index, output]
            for output in range(n_classes):
                means[index, output] /= total
    return means

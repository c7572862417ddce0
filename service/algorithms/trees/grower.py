"""Grow one tree, depth first, from binned rows and their weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.algorithms.predictors.trees import NO_SUBSET, NODE, SPLIT, Nodes
from service.algorithms.trees.binning import MISSING_BIN, Binned
from service.algorithms.trees.cuts import node_weight
from service.algorithms.trees.histogram import clear
from service.algorithms.trees.monotonic import UNBOUNDED, Bounds, child_bounds
from service.algorithms.trees.node_rows import ROW, NodeRows, fill_root, is_pure, partition
from service.algorithms.trees.parameters import TreeParameters
from service.algorithms.trees.sides import route_categories, route_numbers, sum_sides
from service.algorithms.trees.splitting import Workspace, find_split, histogram_of, new_workspace
from service.native.arrays import Bytes, Floats, Ints
from service.native.intrinsics import borrowed
from service.native.jit import inner_kernel

# A node that waits for its turn: where its rows lie, how many features are known not to vary in it, and its bounds.
PENDING = np.dtype(
    [*((name, "<i8") for name in ("index", "start", "depth", "constants")), ("low", "<f8"), ("high", "<f8")], align=True
)


class Grown(NamedTuple):
    nodes: Nodes
    subsets: Bytes
    totals: Floats  # each node's histogram channels, summed over its rows
    sizes: Ints  # of the nodes that are split


@inner_kernel
def grow(
    table: Binned,
    targets: Floats,
    rows: Ints,
    weights: Floats,
    features: Ints,
    directions: Ints,
    rules: TreeParameters,
    seed: int,
) -> Grown:
    """This reorders `features`."""
    np.random.seed(seed)  # numba keeps one generator per thread
    capacity = min(2 * len(rows), 2 << min(rules.max_depth, 40))
    tree = Grown(
        np.empty(capacity, NODE),
        np.empty((capacity // 2, 32), np.uint8),
        np.empty((capacity, max(rules.n_classes, 2))),
        np.empty(capacity, np.int64),
    )
    # A split copies its rows from one buffer to the other, which is cheaper than swapping them in place.
    buffers, pending = np.empty((2, len(rows)), ROW), np.empty(capacity // 2 + 1, PENDING)
    fill_root(rows, weights, targets, rules.n_classes, buffers[0], tree.totals[0])
    work = new_workspace(rules)
    n_nodes, n_subsets = _split_all(table, targets, buffers, features, directions, rules, work, pending, tree)
    return Grown(tree.nodes[:n_nodes], tree.subsets[:n_subsets], tree.totals[:n_nodes], tree.sizes[:n_nodes])


@inner_kernel
def _split_all(
    table: Binned,
    targets: Floats,
    buffers: NodeRows,
    features: Ints,
    directions: Ints,
    rules: TreeParameters,
    work: Workspace,
    pending: NDArray[Any],
    tree: Grown,
) -> tuple[int, int]:
    """Fill in `tree`, and return how many nodes and subsets it has."""
    table, targets, buffers, features, work, tree = borrowed((table, targets, buffers, features, work, tree))
    directions = borrowed(directions)
    n_classes, goes_right = rules.n_classes, work.goes_right
    tree.sizes[0] = buffers.shape[1]
    _queue(pending[0], 0, 0, 0, 0, UNBOUNDED)
    n_nodes, n_subsets, n_pending = 1, 0, 1

    while n_pending:
        n_pending -= 1
        turn = pending[n_pending]
        start, depth, size, bounds = turn.start, turn.depth, tree.sizes[turn.index], (turn.low, turn.high)
        node, totals, rows = tree.nodes[turn.index], tree.totals[turn.index], buffers[depth % 2, start : start + size]
        node.leaf, node.subset, node.threshold = 0, NO_SUBSET, 0.0
        if depth == rules.max_depth or size < max(rules.min_split, 2 * rules.min_leaf):
            continue
        if is_pure(rows, targets, totals, n_classes):
            continue
        split, constants = find_split(
            table, targets, rows, totals, features, turn.constants, directions, bounds, rules, work
        )
        if not split.cut:
            continue

        histogram, left, right = histogram_of(work, split.held), tree.totals[n_nodes], tree.totals[n_nodes + 1]
        sum_sides(split, histogram, totals, n_classes, left, right)
        # A category or a missing value that the node has not seen follows the heavier side.
        left_weight, right_weight = node_weight(left, n_classes), node_weight(right, n_classes)
        unseen_right = right_weight > left_weight
        if table.categorical[split.feature]:
            route_categories(split, histogram, n_classes, unseen_right, goes_right)
            _pack_bits(goes_right, tree.subsets[n_subsets])
            node.subset = n_subsets
            n_subsets += 1
        else:
            last_left = route_numbers(split, histogram, n_classes, unseen_right, goes_right)
            node.threshold = table.edges[split.feature, last_left]
        node.leaf, node.feature, node.child, node.missing_right = SPLIT, split.feature, n_nodes, goes_right[MISSING_BIN]
        clear(histogram.sums, histogram.bins[: split.found], totals, n_classes)

        on_left = 0
        if depth + 1 < rules.max_depth:  # or both children are leaves, whose rows nothing reads
            on_left = partition(
                table.bins[split.feature], goes_right, rows, buffers[1 - depth % 2, start : start + size]
            )
        tree.sizes[n_nodes], tree.sizes[n_nodes + 1] = on_left, size - on_left
        left_bounds, right_bounds = child_bounds(
            bounds, directions[split.feature], node.threshold, left[1] / left_weight, right[1] / right_weight
        )
        _queue(pending[n_pending], n_nodes, start, depth + 1, constants, left_bounds)
        _queue(pending[n_pending + 1], n_nodes + 1, start + on_left, depth + 1, constants, right_bounds)
        n_nodes, n_pending = n_nodes + 2, n_pending + 2
    return n_nodes, n_subsets


@inner_kernel
def _queue(entry: Any, index: int, start: int, depth: int, constants: int, bounds: Bounds) -> None:
    entry.index, entry.start, entry.depth, entry.constants = index, start, depth, constants
    entry.low, entry.high = bounds


@inner_kernel
def _pack_bits(flags: Bytes, packed: Bytes) -> None:
    for byte in range(32):
        bits = 0
        for bit in range(8):
            bits |= flags[8 * byte + bit] << bit
        packed[byte] = bits

"""Grow one tree, depth first, from binned rows and their weights."""

from typing import NamedTuple

import numpy as np

from service.algorithms.arrays import Bytes, Floats, Ints
from service.algorithms.kernels import kernel
from service.algorithms.predictors.trees import NO_SUBSET, NODE, SPLIT, Nodes
from service.algorithms.trees.binning import GAP_BIN, Binned
from service.algorithms.trees.histogram import NodeRows
from service.algorithms.trees.splitting import Rules, Split, find_split, new_workspace


class Grown(NamedTuple):
    nodes: Nodes
    subsets: Bytes
    totals: Floats  # each node's histogram channels, summed over its rows
    sizes: Ints


@kernel
def grow(table: Binned, targets: Floats, rows: Ints, weights: Floats, features: Ints, rules: Rules, seed: int) -> Grown:
    np.random.seed(seed)  # numba keeps one generator per thread
    features = features.copy()
    capacity = min(2 * len(rows), 2 << min(rules.max_depth, 40))
    work = new_workspace(rules)
    nodes = np.empty(capacity, NODE)
    subsets = np.empty((capacity // 2 if table.categorical.any() else 0, 32), np.uint8)
    totals = np.empty((capacity, max(rules.n_classes, 2)))
    starts, sizes = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    depths, constants = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    pending = np.empty(capacity // 2 + 1, np.int64)
    goes_right = np.empty(256, np.uint8)

    # A split copies its rows from one buffer to the other, which is cheaper than swapping them in place.
    even, odd = _new_rows(len(rows)), _new_rows(len(rows))
    _fill_root(rows, weights, targets, rules.n_classes, even, totals[0])
    starts[0], sizes[0], depths[0], constants[0], pending[0] = 0, len(rows), 0, 0, 0
    n_nodes, n_subsets, n_pending = 1, 0, 1

    while n_pending:
        n_pending -= 1
        index = pending[n_pending]
        start, size, depth, node = starts[index], sizes[index], depths[index], nodes[index]
        node.leaf, node.subset, node.threshold = 0, NO_SUBSET, 0.0
        if depth == rules.max_depth or size < max(rules.min_split, 2 * rules.min_leaf):
            continue
        held = _span(odd if depth % 2 else even, start, size)
        if _is_pure(held, targets):
            continue
        split, constant = find_split(table, targets, held, totals[index], features, constants[index], rules, work)
        if not split.cut:
            continue

        left, right, categorical = totals[n_nodes], totals[n_nodes + 1], table.categorical[split.feature]
        _sum_sides(split, work.sums[split.held], left, right)
        right_is_heavier = right.sum() > left.sum() if rules.n_classes else right[0] > left[0]
        last_left = _route_bins(split, work.occupied[split.held], categorical, right_is_heavier, goes_right)
        node.leaf, node.feature, node.child, node.gap_right = SPLIT, split.feature, n_nodes, goes_right[GAP_BIN]
        if categorical:
            _pack_bits(goes_right, subsets[n_subsets])
            node.subset = n_subsets
            n_subsets += 1
        else:
            node.threshold = table.edges[split.feature, last_left]
        on_left = _partition(
            table.bins[split.feature], goes_right, held, _span(even if depth % 2 else odd, start, size)
        )
        starts[n_nodes], starts[n_nodes + 1] = start, start + on_left
        sizes[n_nodes], sizes[n_nodes + 1] = on_left, size - on_left
        for _ in range(2):
            depths[n_nodes], constants[n_nodes], pending[n_pending] = depth + 1, constant, n_nodes
            n_nodes, n_pending = n_nodes + 1, n_pending + 1
    return Grown(nodes[:n_nodes], subsets[:n_subsets], totals[:n_nodes], sizes[:n_nodes])


@kernel
def _new_rows(size: int) -> NodeRows:
    return NodeRows(np.empty(size, np.uint32), np.empty(size, np.uint8), np.empty(size))


@kernel
def _span(held: NodeRows, start: int, size: int) -> NodeRows:
    stop = start + size
    return NodeRows(held.rows[start:stop], held.labels[start:stop], held.weights[start:stop])


@kernel
def _fill_root(rows: Ints, weights: Floats, targets: Floats, n_classes: int, held: NodeRows, totals: Floats) -> None:
    totals[:] = 0
    run, label = 0.0, 0  # a run of one class is summed in a register
    for i in range(len(rows)):
        target = targets[np.uint64(rows[i])]
        if not n_classes:
            totals[1] += weights[i] * target
        elif target != label:
            totals[label] += run
            run, label = 0.0, int(target)
        held.rows[i], held.labels[i], held.weights[i] = rows[i], label, weights[i]
        run += weights[i]
    totals[label] += run


@kernel
def _is_pure(held: NodeRows, targets: Floats) -> bool:
    first = targets[held.rows[0]]
    same = 1
    while same < len(held.rows) and targets[held.rows[same]] == first:
        same += 1
    return same == len(held.rows)


@kernel
def _sum_sides(split: Split, sums: Floats, left: Floats, right: Floats) -> None:
    """Each side by itself, since a difference from the total would lose a tiny weight."""
    for channel in range(len(left)):
        on_left = on_right = 0.0
        for position in range(split.found):
            goes_left = split.skipped <= position < split.cut
            on_left += sums[channel, position] if goes_left else 0.0
            on_right += 0.0 if goes_left else sums[channel, position]
        left[channel], right[channel] = on_left, on_right


@kernel
def _route_bins(split: Split, occupied: Bytes, categorical: bool, right_is_heavier: bool, goes_right: Bytes) -> int:
    """Decide every bin's side, and return the last bin on the left of a number's split.

    A category or a gap that the node has not seen follows the heavier side.
    """
    last_left = GAP_BIN - 1
    goes_right[:] = right_is_heavier
    if categorical:
        for position in range(split.found):
            goes_right[occupied[position]] = position >= split.cut
        return last_left
    if split.cut < split.found and occupied[split.cut] != GAP_BIN:
        last_left = (occupied[split.cut - 1] + occupied[split.cut] - 1) // 2  # the middle of any empty bins
    goes_right[: last_left + 1] = 0
    goes_right[last_left + 1 : GAP_BIN] = 1
    if occupied[0] == GAP_BIN or occupied[split.found - 1] == GAP_BIN:
        goes_right[GAP_BIN] = split.skipped or occupied[0] != GAP_BIN
    return last_left


@kernel
def _pack_bits(flags: Bytes, packed: Bytes) -> None:
    for byte in range(32):
        bits = 0
        for bit in range(8):
            bits |= flags[8 * byte + bit] << bit
        packed[byte] = bits


@kernel
def _partition(column: Bytes, goes_right: Bytes, source: NodeRows, target: NodeRows) -> int:
    """Fill `target` from both ends, with arithmetic in place of a branch that could not be predicted."""
    low, high = 0, len(source.rows) - 1
    for i in range(len(source.rows)):
        right = int(goes_right[column[source.rows[i]]] != 0)
        slot = np.uint64(low + ((high - low) & -right))
        target.rows[slot], target.labels[slot] = source.rows[i], source.labels[i]
        target.weights[slot] = source.weights[i]
        low, high = low + 1 - right, high - right
    return low

"""Find a node's best split.

Every kind of split is a cut through some order of the occupied bins: numbers in their own order, with the gaps at
either end, and categories by their mean target, which is optimal for two classes and for regression.
"""

from typing import NamedTuple

import numpy as np

from service.algorithms.arrays import Bytes, Floats, Ints
from service.algorithms.kernels import kernel
from service.algorithms.trees.binning import GAP_BIN, Binned
from service.algorithms.trees.histogram import (
    NodeRows,
    add_classes,
    add_classes_by_four,
    add_counts,
    add_targets,
    clear,
    list_by_rows,
    list_by_scan,
    weight_of,
)


class Rules(NamedTuple):
    n_classes: int  # 0 for regression
    max_depth: int
    min_split: int
    min_leaf: int
    max_features: int
    random_cuts: bool


class Workspace(NamedTuple):
    """Buffers that are allocated once for a tree. The last two hold the best split so far."""

    histograms: Floats
    counts: Ints
    mask: Ints
    keys: Floats
    running: Floats
    order: Bytes
    best_order: Bytes
    sides: Floats  # the channel totals on the left and on the right


class Split(NamedTuple):
    """The bins `best_order[:cut]` go left, and `best_order[cut:found]` go right. None found means no split."""

    feature: int
    cut: int
    found: int
    score: float


@kernel
def new_workspace(channels: int) -> Workspace:
    return Workspace(
        np.zeros((4, 256, channels)),
        np.zeros(256, np.int64),
        np.zeros(4, np.int64),
        np.empty(256),
        np.empty(channels),
        np.empty(256, np.uint8),
        np.empty(256, np.uint8),
        np.empty((2, channels)),
    )


@kernel
def find_split(
    table: Binned,
    targets: Floats,
    node: NodeRows,
    totals: Floats,
    features: Ints,
    constants: int,
    rules: Rules,
    work: Workspace,
) -> tuple[Split, int]:
    """Try features in random order. As in scikit-learn, go past `max_features` while none of them can split.

    The first `constants` features are known not to vary in this node. More that are found join them, for the node's
    descendants to skip, and their new number is returned. Features that were tried gather at the other end.
    """
    best, untried, tried, undrawn_constants = Split(0, 0, 0, -1.0), len(features), 0, constants
    while untried > constants and (tried < rules.max_features or not best.found):
        stop = untried
        while stop - untried < 4 and untried > constants:
            if tried >= rules.max_features and (best.found or untried < stop):
                break
            tried += 1
            drawn = int(np.random.random() * (undrawn_constants + untried - constants)) - undrawn_constants
            if drawn < 0:
                undrawn_constants -= 1
            else:
                untried -= 1
                features[untried], features[constants + drawn] = features[constants + drawn], features[untried]

        start = untried
        at_once = stop - start == 4 and rules.n_classes > 0
        if at_once:
            add_classes_by_four(work.histograms, table.bins, features[start:stop], node)
        for position in range(start, stop):
            feature, histogram = features[position], work.histograms[position - start]
            if not rules.n_classes:
                add_targets(histogram, table.bins[feature], node, targets)
            elif not at_once:
                add_classes(histogram, table.bins[feature], node)
            best, varies = _improve(best, table, feature, histogram, node, totals, rules, work)
            if not varies:
                features[position] = features[untried]
                features[untried] = features[constants]
                features[constants] = feature
                constants, untried = constants + 1, untried + 1
    return best, constants


@kernel
def _improve(
    best: Split,
    table: Binned,
    feature: int,
    histogram: Floats,
    node: NodeRows,
    totals: Floats,
    rules: Rules,
    work: Workspace,
) -> tuple[Split, bool]:
    """The better of `best` and this feature's best split, and whether the feature varies. Clears the histogram."""
    column, order, size = table.bins[feature], work.order, len(node.rows)
    if rules.min_leaf > 1:
        add_counts(work.counts, column, node)
    if size < table.n_bins[feature] // 2:
        found = list_by_rows(column, node, work.mask, order)
    else:
        found = list_by_scan(histogram, table.n_bins[feature], rules.n_classes, order)

    if found > 1:
        categorical = table.categorical[feature]
        if categorical:
            _sort_categories(histogram, work, found, totals, rules)
        gaps_either_way = not categorical and found > 2 and order[found - 1] == GAP_BIN
        only = _random_cut(table.edges[feature], order, found, categorical) if rules.random_cuts else 0
        for gaps_first in range(1 + gaps_either_way):
            if gaps_first:
                _move_gaps_first(order, found)
            score, cut = _best_cut(histogram, work, found, totals, size, rules, only + gaps_first if only else 0)
            if score > best.score:
                best = Split(feature, cut, found, score)
                _remember(histogram, work, cut, found)
    clear(histogram, work.counts, order, found)
    return best, found > 1


@kernel
def _best_cut(
    histogram: Floats, work: Workspace, found: int, totals: Floats, size: int, rules: Rules, only: int
) -> tuple[float, int]:
    """Maximise Σ sum²/weight over both sides, which minimises the Gini impurity or the squared error."""
    n_classes = rules.n_classes
    total_weight = totals.sum() if n_classes else totals[0]
    best_score, best_cut = -1.0, 0
    left_weight, left_sum, left_size = 0.0, 0.0, 0
    if n_classes > 2:
        work.running[:] = 0
    for position in range(min(only, found - 1) if only else found - 1):
        index = work.order[position]
        left_weight += weight_of(histogram, index, n_classes)
        right_weight = total_weight - left_weight
        if n_classes > 2:
            left_squares = right_squares = 0.0
            for channel in range(n_classes):
                work.running[channel] += histogram[index, channel]
                left_squares += work.running[channel] ** 2
                right_squares += (totals[channel] - work.running[channel]) ** 2
        else:  # with two classes the Gini impurity is the squared error of a 0/1 target
            left_sum += histogram[index, 1]
            left_squares, right_squares = left_sum**2, (totals[1] - left_sum) ** 2
        score = (left_squares * right_weight + right_squares * left_weight) / (left_weight * right_weight)
        allowed = (right_weight > 0) & (position + 1 >= only)
        if rules.min_leaf > 1:
            left_size += work.counts[index]
            allowed &= min(left_size, size - left_size) >= rules.min_leaf
        if allowed & (score > best_score):
            best_score, best_cut = score, position + 1
    return best_score, best_cut


@kernel
def _sort_categories(histogram: Floats, work: Workspace, found: int, totals: Floats, rules: Rules) -> None:
    """With several classes no order is optimal; the share of the node's heaviest class is a cheap, good one."""
    channel = totals.argmax() if rules.n_classes > 2 else 1
    order, keys = work.order, work.keys
    for position in range(found):
        index = order[position]
        mean = histogram[index, channel] / weight_of(histogram, index, rules.n_classes)
        key = np.random.random() if rules.random_cuts else mean
        while position > 0 and keys[position - 1] > key:
            order[position], keys[position] = order[position - 1], keys[position - 1]
            position -= 1
        order[position], keys[position] = index, key


@kernel
def _random_cut(edges: Floats, order: Bytes, found: int, categorical: bool) -> int:
    """The cut of an extra tree: for a number, uniform over its values rather than over its ranks."""
    values = found - (order[found - 1] == GAP_BIN)
    if categorical or values < 3:
        return 1 + int(np.random.random() * (found - 1))
    lowest, highest = edges[order[0]], edges[order[values - 1] - 1]
    margin = (highest - lowest) / (2 * (values - 2))  # the outer edges get as wide a catchment as the others
    point = lowest - margin + np.random.random() * (highest - lowest + 2 * margin)
    cut = 1
    while cut < values - 1 and (edges[order[cut] - 1] + edges[order[cut]]) / 2 < point:
        cut += 1
    return cut


@kernel
def _move_gaps_first(order: Bytes, found: int) -> None:
    for position in range(found - 1, 0, -1):
        order[position] = order[position - 1]
    order[0] = GAP_BIN


@kernel
def _remember(histogram: Floats, work: Workspace, cut: int, found: int) -> None:
    for position in range(found):
        work.best_order[position] = work.order[position]
    for channel in range(work.sides.shape[1]):
        left = right = 0.0
        for position in range(cut):
            left += histogram[work.order[position], channel]
        for position in range(cut, found):
            right += histogram[work.order[position], channel]
        work.sides[0, channel], work.sides[1, channel] = left, right

"""Find a node's best split among randomly drawn columns."""

from typing import NamedTuple

import numpy as np

from service.algorithms.arrays import Bytes, Floats, Ints
from service.algorithms.kernels import kernel
from service.algorithms.trees.binning import GAP_BIN, Binned
from service.algorithms.trees.cuts import (
    allowed_cuts,
    best_cut_of_many,
    best_cut_of_two,
    move_back,
    random_cut,
    sort_categories,
)
from service.algorithms.trees.histogram import (
    CHANNEL,
    SLOTS,
    NodeRows,
    add_classes,
    add_classes_by_four,
    add_counts,
    add_targets,
    gather,
    list_by_rows,
    list_by_scan,
)


class Rules(NamedTuple):
    n_classes: int  # 0 for regression
    max_depth: int
    min_split: int
    min_leaf: int
    max_features: int
    random_cuts: bool


class Workspace(NamedTuple):
    """Buffers that are allocated once for a tree.

    `occupied` and `sums` come in pairs: one holds the best column so far, while the other takes the next.
    """

    histogram: Floats
    occupied: Bytes
    sums: Floats
    mask: Ints
    scratch: Floats


class Split(NamedTuple):
    """Of the `found` bins in the workspace's buffer `held`, the first `cut` go left. A cut of 0 is no split."""

    feature: int
    held: int
    found: int
    cut: int
    skipped: int  # leading bins that go right all the same: the gaps, if they were moved there after this cut won


@kernel
def new_workspace(rules: Rules) -> Workspace:
    channels = max(rules.n_classes, 2) + (rules.min_leaf > 1)
    channels += channels % 2
    histogram, occupied = np.zeros(channels * CHANNEL), np.empty((2, 256), np.uint8)
    return Workspace(histogram, occupied, np.empty((2, channels, 256)), np.zeros(4, np.int64), np.empty((2, 256)))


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
    histogram, n_classes, size = work.histogram, rules.n_classes, len(node.rows)
    weight = totals[0] + (totals[1] if n_classes else 0.0)
    best, best_score = Split(0, 0, 0, 0, 0), -1.0
    untried, tried, undrawn_constants = len(features), 0, constants
    while untried > constants and (tried < rules.max_features or not best.cut):
        stop = untried
        while stop - untried < SLOTS and untried > constants:
            if tried >= rules.max_features and (best.cut or untried < stop):
                break
            tried += 1
            drawn = int(np.random.random() * (undrawn_constants + untried - constants)) - undrawn_constants
            if drawn < 0:
                undrawn_constants -= 1
            else:
                untried -= 1
                features[untried], features[constants + drawn] = features[constants + drawn], features[untried]

        start = untried
        at_once = stop - start == SLOTS and n_classes > 0
        if at_once:
            add_classes_by_four(histogram, table.bins, features[start:stop], node)
        for slot in range(stop - start):
            feature, free = features[start + slot], 1 - best.held
            column, occupied, sums = table.bins[feature], work.occupied[free], work.sums[free]
            if not n_classes:
                add_targets(histogram, slot, column, node, targets)
            elif not at_once:
                add_classes(histogram, slot, column, node)
            if rules.min_leaf > 1:
                add_counts(histogram, slot, column, node.rows)
            if size < table.n_bins[feature] * len(sums) // 4:
                found = list_by_rows(column, node.rows, work.mask, occupied)
            else:
                found = list_by_scan(histogram, slot, table.n_bins[feature], n_classes, occupied)
            gather(histogram, slot, occupied, found, sums)
            if found == 1:
                features[start + slot] = features[untried]
                features[untried] = features[constants]
                features[constants] = feature
                constants, untried = constants + 1, untried + 1
                continue

            categorical = table.categorical[feature]
            if categorical:
                sort_categories(occupied, sums, found, totals, n_classes, rules.random_cuts, work.scratch[0])
            only = random_cut(table.edges[feature], occupied, found, categorical) if rules.random_cuts else 0
            for gaps_first in range(1 + (not categorical and found > 2 and occupied[found - 1] == GAP_BIN)):
                if gaps_first:
                    move_back(occupied, sums, found - 1, 0)
                    best = Split(feature, free, found, best.cut + 1, 1) if best.held == free else best
                first, last = (
                    (only + gaps_first, min(only + gaps_first, found - 1)) if only else (1 + gaps_first, found - 1)
                )
                if rules.min_leaf > 1:
                    first, last = allowed_cuts(sums[-1], first, last, size, rules.min_leaf)
                if n_classes > 2:
                    score, cut = best_cut_of_many(sums, first, last, totals, n_classes, best_score, work.scratch)
                else:
                    score, cut = best_cut_of_two(sums, first, last, weight, totals[1], n_classes, best_score)
                if cut:
                    best, best_score = Split(feature, free, found, cut, 0), score
    return best, constants

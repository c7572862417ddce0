"""Find a node's best split among randomly drawn columns, a block of them at a time."""

from typing import NamedTuple

import numpy as np

from service.algorithms.trees.binning import MISSING_BIN, Binned
from service.algorithms.trees.columns import list_occupied, random_cut, sort_categories
from service.algorithms.trees.cuts import FORBIDDEN, NO_CUT, best_cuts
from service.algorithms.trees.histogram import (
    CHANNEL,
    Histogram,
    add_counts,
    add_rows,
    add_up_classes,
    clear,
    list_bins,
    weights_in,
)
from service.algorithms.trees.monotonic import Bounds, rule_out_cuts
from service.algorithms.trees.node_rows import NodeRows
from service.algorithms.trees.parameters import TreeParameters
from service.native.arrays import Bytes, Floats, Ints
from service.native.jit import inner_kernel
from service.native.simd import WIDTH, lane_of, load


class Workspace(NamedTuple):
    """Buffers that are allocated once for a tree. One of two histograms holds the best split; the other is free."""

    sums: Floats
    bins: Bytes
    categories: Bytes
    spreads: Floats
    keys: Floats
    drawn: Floats
    lists: Bytes
    mask: Ints
    goes_right: Bytes


class NodeSplit(NamedTuple):
    """Of the `found` bins that the histogram `held` lists, those before `cut` go left. A cut of 0 is no split."""

    feature: int
    held: int
    lane: int
    found: int
    cut: int
    missing_left: bool


@inner_kernel
def new_workspace(rules: TreeParameters) -> Workspace:
    channels = max(rules.n_classes, 2) + (rules.n_classes > 2) + (rules.min_leaf > 1)
    return Workspace(
        np.zeros((2, channels * CHANNEL)),
        np.empty((2, 256), np.uint8),
        np.empty((2, WIDTH, 256), np.uint8),
        np.zeros(CHANNEL),
        np.zeros(256),
        np.zeros(WIDTH),
        np.empty((2, 256), np.uint8),
        np.zeros(4, np.int64),
        np.empty(256, np.uint8),
    )


@inner_kernel
def histogram_of(work: Workspace, which: int) -> Histogram:
    return Histogram(work.sums[which], work.bins[which], work.categories[which])


@inner_kernel
def find_split(
    table: Binned,
    targets: Floats,
    rows: NodeRows,
    totals: Floats,
    features: Ints,
    constants: int,
    directions: Ints,
    bounds: Bounds,
    rules: TreeParameters,
    work: Workspace,
) -> tuple[NodeSplit, int]:
    """Try features in random order. As in scikit-learn, go past `max_features` while none of them can split.

    The first `constants` features are known not to vary in this node. More that are found join them, for the node's
    descendants to skip, and their new number is returned. Features that were tried gather at the other end.
    """
    best, best_score = NodeSplit(0, 1, 0, 0, 0, False), FORBIDDEN
    untried, tried, undrawn_constants = len(features), 0, constants
    while untried > constants and (tried < rules.max_features or not best.cut):
        stop = untried
        while stop - untried < WIDTH and untried > constants:
            if tried >= rules.max_features and (best.cut or untried < stop):
                break
            tried += 1
            drawn = int(np.random.random() * (undrawn_constants + untried - constants)) - undrawn_constants
            if drawn < 0:
                undrawn_constants -= 1
            else:
                untried -= 1
                features[untried], features[constants + drawn] = features[constants + drawn], features[untried]

        block = features[untried:stop]
        split, score, flat_lanes = _try_block(
            table, targets, rows, totals, block, 1 - best.held, directions, bounds, rules, work
        )
        loser = split
        if score > best_score:
            best, best_score, loser = split, score, best
        clear(work.sums[loser.held], work.bins[loser.held, : loser.found], totals, rules.n_classes)
        for lane in range(len(block)):
            if flat_lanes >> lane & 1:
                feature = block[lane]
                block[lane] = features[untried]
                features[untried] = features[constants]
                features[constants] = feature
                constants, untried = constants + 1, untried + 1
    return best, constants


@inner_kernel
def _try_block(
    table: Binned,
    targets: Floats,
    rows: NodeRows,
    totals: Floats,
    block: Ints,
    free: int,
    directions: Ints,
    bounds: Bounds,
    rules: TreeParameters,
    work: Workspace,
) -> tuple[NodeSplit, float, int]:
    """The block's best split, its score, and a bit for each lane whose column does not vary."""
    histogram, n_classes = histogram_of(work, free), rules.n_classes
    add_rows(histogram.sums, table.bins, block, rows, targets, n_classes)
    if rules.min_leaf > 1:
        add_counts(histogram.sums, table.bins, block, rows)
    sums, bins = histogram.sums, histogram.bins[: list_bins(histogram, table, block, rows, work.mask)]
    if n_classes > 2:
        add_up_classes(sums, bins, totals, n_classes)

    has_missing, monotonic_lanes = False, 0
    for lane in range(len(block)):
        categorical = table.categorical[block[lane]]
        has_missing |= not categorical and lane_of(weights_in(sums, MISSING_BIN, n_classes), lane) > 0
        monotonic_lanes |= (directions[block[lane]] != 0) << lane
        if categorical or rules.random_cuts:
            occupied = work.lists[0, : list_occupied(sums, bins, lane, n_classes, work.lists[0], work.lists[1])]
            if categorical:
                sort_categories(histogram, lane, occupied, totals, rules, work.keys)
            if rules.random_cuts:
                on_left = random_cut(table.edges[block[lane]], occupied, categorical)
                work.drawn[lane] = work.lists[1, on_left] if on_left < len(occupied) else 0

    best, best_score, flat_lanes, drawn = NodeSplit(0, free, 0, len(bins), 0, False), FORBIDDEN, 0, load(work.drawn, 0)
    for turn in range(1 + has_missing):
        if monotonic_lanes:
            for lane in range(len(block)):
                direction, cut = directions[block[lane]], int(work.drawn[lane])
                if direction:
                    rule_out_cuts(sums, bins, totals, lane, turn == 1, cut, direction, bounds, rules, work.spreads)
        scores, cuts = best_cuts(sums, bins, totals, len(rows), turn == 1, drawn, rules, work.spreads)
        for lane in range(len(block)):
            score = lane_of(scores, lane)
            flat_lanes |= (turn == 0 and score == NO_CUT) << lane
            if score > best_score:
                best, best_score = (
                    NodeSplit(block[lane], free, lane, len(bins), int(lane_of(cuts, lane)), turn == 1),
                    score,
                )
    # A column whose cuts were all ruled out looks flat, but may be cut further down.
    return best, best_score, flat_lanes & ~monotonic_lanes

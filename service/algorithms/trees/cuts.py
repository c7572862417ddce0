"""Find each lane's best cut through a histogram. A cut is the position of the first listed bin on the right.

A cut's score is the sum over channels of (left·W - total·w)² / (w·(W - w)), where w is the weight on the left and W
the node's. That is W times the fall in Gini impurity, or in squared error. Two classes are a regression on 0 and 1, so
only their second channel is scored.
"""

import numpy as np

from service.algorithms.trees.binning import MISSING_BIN
from service.algorithms.trees.histogram import cell, count_channel, is_absent, weights_in
from service.algorithms.trees.parameters import TreeParameters
from service.native.arrays import Bytes, Floats
from service.native.jit import inner_kernel
from service.native.simd import Lanes, if_greater, lane_of, load, repeat, store

NO_CUT = -2.0  # the score of a column that does not vary
FORBIDDEN = -1.0  # and that of one whose cuts all break a rule
RULED_OUT = -np.inf  # in `spreads`, where it outlasts whatever is added


@inner_kernel
def best_cuts(
    sums: Floats,
    bins: Bytes,
    totals: Floats,
    size: int,
    missing_left: bool,
    drawn: Lanes,
    rules: TreeParameters,
    spreads: Floats,
) -> tuple[Lanes, Lanes]:
    """The scores and the cuts. Under random cuts, only those that were `drawn` count.

    `spreads` comes as zeros, but for any cuts that are `RULED_OUT`, and is left all zeros.
    """
    n_classes, zero, forbidden, no_cut = rules.n_classes, repeat(0.0), repeat(FORBIDDEN), repeat(NO_CUT)
    weight, with_missing = repeat(node_weight(totals, n_classes)), repeat(1.0 if missing_left else 0.0)
    missing_weight, positions = with_missing * weights_in(sums, MISSING_BIN, n_classes), len(bins) - missing_left
    if rules.random_cuts:
        last = max(lane_of(drawn, 0), lane_of(drawn, 1), lane_of(drawn, 2), lane_of(drawn, 3))
        positions = min(positions, int(last) + 1)
    for channel in range(0 if n_classes > 2 else 1, len(totals)):
        if is_absent(channel, totals, n_classes):
            continue
        total, left, left_weight = (
            repeat(totals[channel]),
            with_missing * load(sums, cell(channel, MISSING_BIN, 0)),
            missing_weight,
        )
        for position in range(positions):
            excess, at = left * weight - total * left_weight, cell(0, position, 0)
            store(spreads, at, load(spreads, at) + excess * excess)
            left += load(sums, cell(channel, bins[position], 0))
            left_weight += weights_in(sums, bins[position], n_classes)

    fewest, most = repeat(rules.min_leaf), repeat(size - rules.min_leaf)
    left_rows = with_missing * load(sums, cell(count_channel(sums), MISSING_BIN, 0))
    best, best_cut, cut, below = no_cut, zero, zero, zero
    for position in range(positions):
        here, left_weight, at = (
            weights_in(sums, bins[position], n_classes),
            below + missing_weight,
            cell(0, position, 0),
        )
        balance = left_weight * (weight - left_weight)
        score = if_greater(balance, zero, load(spreads, at) / balance, zero)  # rounding can lose a tiny weight
        store(spreads, at, zero)
        if rules.min_leaf > 1:
            score = if_greater(fewest, left_rows, forbidden, if_greater(left_rows, most, forbidden, score))
            left_rows += load(sums, cell(count_channel(sums), bins[position], 0))
        if rules.random_cuts:
            score = if_greater((cut - drawn) * (cut - drawn), zero, forbidden, score)
        score = if_greater(here, zero, if_greater(below, zero, score, no_cut), no_cut)
        best, best_cut = if_greater(score, best, score, best), if_greater(score, best, cut, best_cut)
        below, cut = below + here, cut + repeat(1.0)
    return best, best_cut


@inner_kernel
def node_weight(totals: Floats, n_classes: int) -> float:
    weight = 0.0
    for channel in range(max(n_classes, 1)):
        weight += totals[channel]
    return weight

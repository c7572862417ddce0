"""Find the best cut through one column's occupied bins.

Every kind of split is a cut through some order of them: numbers in their own order, with the gaps at either end, and
categories by their mean target, which is optimal for two classes and for regression.

A cut's score is the sum over channels of (left·W - total·w)² / (w·(W - w)), where w is the weight on the left and W
the node's. That is W times the fall in Gini impurity, or in squared error.
"""

import numpy as np

from service.algorithms.arrays import Bytes, Floats
from service.algorithms.kernels import kernel
from service.algorithms.trees.binning import GAP_BIN
from service.algorithms.trees.histogram import weight_at


@kernel
def best_cut_of_two(
    sums: Floats, first: int, last: int, weight: float, total: float, n_classes: int, best: float
) -> tuple[float, int]:
    """The score and place of the best cut from `first` to `last`, if one beats `best`, and otherwise place 0.

    Two classes are a regression on 0 and 1, so the second channel is all that has to be scored.
    """
    cut, left_weight, left, mix = 0, 0.0, 0.0, 1.0 if n_classes else 0.0
    for position in range(last):
        left_weight += sums[0, position] + mix * sums[1, position]
        left += sums[1, position]
        spread, balance = (left * weight - total * left_weight) ** 2, left_weight * (weight - left_weight)
        if spread > best * balance and balance > 0 and position + 1 >= first:  # seldom, so seldom a division
            best, cut = spread / balance, position + 1
    return best, cut


@kernel
def best_cut_of_many(
    sums: Floats, first: int, last: int, totals: Floats, n_classes: int, best: float, scratch: Floats
) -> tuple[float, int]:
    """The same for several classes. Those that the node lacks cost nothing."""
    left_weights, spreads = scratch[0], scratch[1]
    weight = 0.0
    for position in range(last):
        left_weights[position] = spreads[position] = 0
    for channel in range(n_classes):
        if totals[channel]:
            weight += totals[channel]
            for position in range(last):
                left_weights[position] += sums[channel, position]
    for position in range(1, last):
        left_weights[position] += left_weights[position - 1]
    for channel in range(n_classes):
        if totals[channel]:
            left = 0.0
            for position in range(last):
                left += sums[channel, position]
                spreads[position] += (left * weight - totals[channel] * left_weights[position]) ** 2
    cut = 0
    for position in range(first - 1, last):
        balance = left_weights[position] * (weight - left_weights[position])
        if spreads[position] > best * balance and balance > 0:
            best, cut = spreads[position] / balance, position + 1
    return best, cut


@kernel
def allowed_cuts(counts: Floats, first: int, last: int, size: int, min_leaf: int) -> tuple[int, int]:
    """Narrow a range of cuts to those that leave enough rows on both sides."""
    on_left = 0.0
    for position in range(last):
        on_left += counts[position]
        if on_left < min_leaf:
            first = max(first, position + 2)
        if size - on_left < min_leaf:
            return first, position
    return first, last


@kernel
def random_cut(edges: Floats, occupied: Bytes, found: int, categorical: bool) -> int:
    """The cut of an extra tree: for a number, uniform over its values rather than over its ranks."""
    values = found - (occupied[found - 1] == GAP_BIN)
    if categorical or values < 3:
        return 1 + int(np.random.random() * (found - 1))
    lowest, highest = edges[occupied[0]], edges[occupied[values - 1] - 1]
    margin = (highest - lowest) / (2 * (values - 2))  # the outer edges get as wide a catchment as the others
    point = lowest - margin + np.random.random() * (highest - lowest + 2 * margin)
    cut = 1
    while cut < values - 1 and (edges[occupied[cut] - 1] + edges[occupied[cut]]) / 2 < point:
        cut += 1
    return cut


@kernel
def sort_categories(
    occupied: Bytes, sums: Floats, found: int, totals: Floats, n_classes: int, at_random: bool, keys: Floats
) -> None:
    """With several classes no order is optimal; the share of the node's heaviest class is a cheap, good one."""
    channel = 1
    if n_classes > 2:
        for other in range(n_classes):
            channel = other if totals[other] > totals[channel] else channel
    for position in range(found):
        key = np.random.random() if at_random else sums[channel, position] / weight_at(sums, position, n_classes)
        place = position
        while place > 0 and keys[place - 1] > key:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key
        move_back(occupied, sums, position, place)


@kernel
def move_back(occupied: Bytes, sums: Floats, source: int, target: int) -> None:
    """Move one bin to an earlier place in the order."""
    index = occupied[source]
    for position in range(source, target, -1):
        occupied[position] = occupied[position - 1]
    occupied[target] = index
    for channel in range(len(sums)):
        moved = sums[channel, source]
        for position in range(source, target, -1):
            sums[channel, position] = sums[channel, position - 1]
        sums[channel, target] = moved

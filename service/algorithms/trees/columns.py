"""What is done to one lane of a histogram by itself: sorting its categories, and drawing a random cut."""

import numpy as np

from service.algorithms.trees.binning import MISSING_BIN
from service.algorithms.trees.histogram import CHANNEL, Histogram, cell, is_absent, weights_in
from service.algorithms.trees.parameters import TreeParameters
from service.native.arrays import Bytes, Floats
from service.native.jit import inner_kernel
from service.native.simd import lane_of


@inner_kernel
def list_occupied(sums: Floats, bins: Bytes, lane: int, n_classes: int, occupied: Bytes, positions: Bytes) -> int:
    """Pick out the listed bins that this lane occupies, with their positions, and return their number."""
    found = 0
    for position in range(len(bins)):
        occupied[np.uint64(found)], positions[np.uint64(found)] = bins[position], position
        found += lane_of(weights_in(sums, bins[position], n_classes), lane) > 0
    return found


@inner_kernel
def sort_categories(
    histogram: Histogram, lane: int, occupied: Bytes, totals: Floats, rules: TreeParameters, keys: Floats
) -> None:
    """Deal the categories out again over their bins, by mean target, so that the best set is one side of a cut.

    With several classes no order is optimal; the share of the node's heaviest class is a cheap, good one.
    """
    sums, categories, n_classes, ranking = histogram.sums, histogram.categories[lane], rules.n_classes, 1
    if n_classes > 2:
        for channel in range(n_classes):
            ranking = channel if totals[channel] > totals[ranking] else ranking
    for count in range(len(occupied)):
        index, place = occupied[count], count
        mean = sums[cell(ranking, index, lane)] / lane_of(weights_in(sums, index, n_classes), lane)
        key = np.random.random() if rules.random_cuts else mean
        while place > 0 and keys[place - 1] > key:
            keys[place], categories[occupied[place]] = keys[place - 1], categories[occupied[place - 1]]
            place -= 1
        keys[place], categories[occupied[place]] = key, index
    for channel in range(len(sums) // CHANNEL):
        if not is_absent(channel, totals, n_classes):
            for place in range(len(occupied)):
                keys[place] = sums[cell(channel, categories[occupied[place]], lane)]
            for place in range(len(occupied)):
                sums[cell(channel, occupied[place], lane)] = keys[place]


@inner_kernel
def random_cut(edges: Floats, occupied: Bytes, categorical: bool) -> int:
    """How many occupied bins an extra tree sends left: for a number, uniform over its values rather than its ranks."""
    values = len(occupied) - (occupied[-1] == MISSING_BIN)
    if categorical or values < 3:
        return 1 + int(np.random.random() * (len(occupied) - 1))
    lowest, highest = edges[occupied[0]], edges[occupied[values - 1] - 1]
    margin = (highest - lowest) / (2 * (values - 2))  # the outer edges get as wide a catchment as the others
    point = lowest - margin + np.random.random() * (highest - lowest + 2 * margin)
    cut = 1
    while cut < values - 1 and (edges[occupied[cut] - 1] + edges[occupied[cut]]) / 2 < point:
        cut += 1
    return cut

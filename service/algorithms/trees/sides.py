"""Carry out a split: sum its two sides, and decide each bin's side."""

import numpy as np

from service.algorithms.trees.binning import MISSING_BIN
from service.algorithms.trees.histogram import Histogram, cell, is_absent, weights_in
from service.algorithms.trees.splitting import NodeSplit
from service.native.arrays import Bytes, Floats
from service.native.jit import inner_kernel
from service.native.simd import lane_of


@inner_kernel
def sum_sides(
    split: NodeSplit, histogram: Histogram, totals: Floats, n_classes: int, left: Floats, right: Floats
) -> None:
    """Each side by itself, since a difference from the total would lose a tiny weight."""
    sums, bins = histogram.sums, histogram.bins
    for channel in range(len(totals)):
        on_left, on_right = sums[cell(channel, MISSING_BIN, split.lane)] * split.missing_left, 0.0
        if not is_absent(channel, totals, n_classes):
            for position in range(split.cut):
                on_left += sums[cell(channel, bins[position], split.lane)]
            for position in range(split.cut, split.found - split.missing_left):
                on_right += sums[cell(channel, bins[np.uint64(position)], split.lane)]
        left[channel], right[channel] = on_left, on_right


@inner_kernel
def route_categories(
    split: NodeSplit, histogram: Histogram, n_classes: int, unseen_right: bool, goes_right: Bytes
) -> None:
    goes_right[:] = unseen_right
    for position in range(split.found):
        index = histogram.bins[position]
        if _is_occupied(split, histogram, index, n_classes):
            is_right = position >= split.cut and not (split.missing_left and index == MISSING_BIN)
            goes_right[histogram.categories[split.lane, index]] = is_right


@inner_kernel
def route_numbers(split: NodeSplit, histogram: Histogram, n_classes: int, unseen_right: bool, goes_right: Bytes) -> int:
    """Return the last bin on the left, which is the middle one of any empty bins at the cut."""
    before, first_right = split.cut - 1, int(histogram.bins[split.cut])
    while not _is_occupied(split, histogram, histogram.bins[before], n_classes):
        before -= 1
    last_left = MISSING_BIN - 1 if first_right == MISSING_BIN else (histogram.bins[before] + first_right - 1) // 2
    for index in range(MISSING_BIN + 1):
        goes_right[index] = np.uint8(index) > np.uint8(last_left)
    goes_right[MISSING_BIN] = (
        not split.missing_left if _is_occupied(split, histogram, MISSING_BIN, n_classes) else unseen_right
    )
    return last_left


@inner_kernel
def _is_occupied(split: NodeSplit, histogram: Histogram, index: int, n_classes: int) -> bool:
    return lane_of(weights_in(histogram.sums, index, n_classes), split.lane) > 0

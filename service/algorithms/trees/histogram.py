"""Sum a node's rows by bin, for a block of up to four columns, each in its own lane.

There is a channel for each class. For regression the two channels are the weight and the weighted target. With
several classes one more holds their total, and under a least leaf size the last counts the rows.
"""

from typing import NamedTuple

import numpy as np

from service.algorithms.trees.binning import MISSING_BIN, Binned
from service.algorithms.trees.node_rows import NodeRows
from service.native.arrays import Bytes, Floats, Ints
from service.native.intrinsics import trailing_zeros
from service.native.jit import inner_kernel
from service.native.simd import WIDTH, Lanes, load, repeat, store

CHANNEL = 256 * WIDTH


class Histogram(NamedTuple):
    sums: Floats  # flat, by channel, bin and lane; all zeros between uses
    bins: Bytes  # in rising order, those that any lane may occupy
    categories: Bytes  # by lane and bin: the category that sorting moved there


@inner_kernel
def cell(channel: int, index: int, lane: int) -> np.uint64:
    return np.uint64(channel * CHANNEL + index * WIDTH + lane)  # unsigned, which spares the check for a negative index


@inner_kernel
def count_channel(sums: Floats) -> int:
    return len(sums) // CHANNEL - 1


@inner_kernel
def weights_in(sums: Floats, index: int, n_classes: int) -> Lanes:
    if n_classes == 2:
        return load(sums, cell(0, index, 0)) + load(sums, cell(1, index, 0))
    return load(sums, cell(n_classes, index, 0))  # the classes' total, or for regression the first channel


@inner_kernel
def is_absent(channel: int, totals: Floats, n_classes: int) -> bool:
    """Whether this is a class that the node lacks, which then costs nothing."""
    return channel < n_classes and totals[channel] == 0


@inner_kernel
def add_rows(sums: Floats, bins: Bytes, block: Ints, rows: NodeRows, targets: Floats, n_classes: int) -> None:
    if n_classes and len(block) == WIDTH:
        # Four columns share each row's loads, and their additions overlap even when all rows fall into one bin.
        a, b, c, d = bins[block[0]], bins[block[1]], bins[block[2]], bins[block[3]]
        for i in range(len(rows)):
            row, label, weight = rows[i].index, rows[i].label, rows[i].weight
            sums[cell(label, a[row], 0)] += weight
            sums[cell(label, b[row], 1)] += weight
            sums[cell(label, c[row], 2)] += weight
            sums[cell(label, d[row], 3)] += weight
        return
    for lane in range(len(block)):
        column = bins[block[lane]]
        for i in range(len(rows)):
            row, label, weight = rows[i].index, rows[i].label, rows[i].weight
            sums[cell(label, column[row], lane)] += weight
            if not n_classes:
                sums[cell(1, column[row], lane)] += weight * targets[row]


@inner_kernel
def add_counts(sums: Floats, bins: Bytes, block: Ints, rows: NodeRows) -> None:
    for lane in range(len(block)):
        column = bins[block[lane]]
        for i in range(len(rows)):
            sums[cell(count_channel(sums), column[rows[i].index], lane)] += 1


@inner_kernel
def add_up_classes(sums: Floats, bins: Bytes, totals: Floats, n_classes: int) -> None:
    for channel in range(n_classes):
        if totals[channel]:
            for position in range(len(bins)):
                total = cell(n_classes, bins[position], 0)
                store(sums, total, load(sums, total) + load(sums, cell(channel, bins[position], 0)))


@inner_kernel
def list_bins(histogram: Histogram, table: Binned, block: Ints, rows: NodeRows, mask: Ints) -> int:
    """List the bins to visit, and return their number: every bin, or for a few rows just the occupied ones."""
    listed, found = histogram.bins, 0
    for lane in range(len(block)):
        found = max(found, table.n_bins[block[lane]])
    if len(rows) * len(block) * 4 > found * (len(histogram.sums) // CHANNEL):
        for index in range(found):
            listed[index] = index
        listed[found] = MISSING_BIN
        return found + 1
    for lane in range(len(block)):
        column = table.bins[block[lane]]
        for i in range(len(rows)):
            index = column[rows[i].index]
            mask[np.uint64(index >> 6)] |= 1 << (index & 63)
    found = 0
    for word in range(4):
        bits, mask[word] = mask[word], 0
        while bits:
            listed[np.uint64(found)] = 64 * word + trailing_zeros(bits)
            found += 1
            bits &= bits - 1
    return found


@inner_kernel
def clear(sums: Floats, bins: Bytes, totals: Floats, n_classes: int) -> None:
    for channel in range(len(sums) // CHANNEL):
        if not is_absent(channel, totals, n_classes):
            for position in range(len(bins)):
                store(sums, cell(channel, bins[position], 0), repeat(0.0))

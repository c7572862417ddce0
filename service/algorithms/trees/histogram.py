"""Sum a node's rows by bin, for up to four columns at once, and gather the bins that are occupied.

There is a channel for each class. For regression the two channels are the weight and the weighted target. Under a
least leaf size, one more counts the rows. The histogram is flat, laid out as channel, slot, bin, and is all zeros
between uses.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from service.algorithms.arrays import Bytes, Floats, Ints
from service.algorithms.kernels import kernel
from service.algorithms.trees.binning import GAP_BIN

SLOTS = 4
CHANNEL = SLOTS * 256


class NodeRows(NamedTuple):
    """Labels and weights travel with their rows, so that the hot loop reads them in sequence."""

    rows: NDArray[np.uint32]
    labels: Bytes
    weights: Floats


def _count_trailing_zeros(context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return word(word), generate


_trailing_zeros: Any = intrinsic(_count_trailing_zeros)


@kernel
def _cell(channel: int, slot: int, index: int) -> np.uint64:
    return np.uint64(channel * CHANNEL + slot * 256 + index)  # unsigned, which spares the check for a negative index


@kernel
def add_classes(histogram: Floats, slot: int, column: Bytes, node: NodeRows) -> None:
    for i in range(len(node.rows)):
        histogram[_cell(node.labels[i], slot, column[node.rows[i]])] += node.weights[i]


@kernel
def add_classes_by_four(histogram: Floats, bins: Bytes, features: Ints, node: NodeRows) -> None:
    """Four columns share each row's loads, and their additions overlap even when all rows fall into one bin."""
    a, b, c, d = bins[features[0]], bins[features[1]], bins[features[2]], bins[features[3]]
    for i in range(len(node.rows)):
        row, label, weight = node.rows[i], node.labels[i], node.weights[i]
        histogram[_cell(label, 0, a[row])] += weight
        histogram[_cell(label, 1, b[row])] += weight
        histogram[_cell(label, 2, c[row])] += weight
        histogram[_cell(label, 3, d[row])] += weight


@kernel
def add_targets(histogram: Floats, slot: int, column: Bytes, node: NodeRows, targets: Floats) -> None:
    for i in range(len(node.rows)):
        row, weight = node.rows[i], node.weights[i]
        histogram[_cell(0, slot, column[row])] += weight
        histogram[_cell(1, slot, column[row])] += weight * targets[row]


@kernel
def add_counts(histogram: Floats, slot: int, column: Bytes, rows: NDArray[np.uint32]) -> None:
    last = len(histogram) // CHANNEL - 1
    for i in range(len(rows)):
        histogram[_cell(last, slot, column[rows[i]])] += 1


@kernel
def list_by_scan(histogram: Floats, slot: int, n_bins: int, n_classes: int, occupied: Bytes) -> int:
    """Write the occupied bins in rising order, and return their number."""
    found = 0
    for place in range(n_bins + 1):
        index = place if place < n_bins else GAP_BIN
        filled = (histogram[_cell(0, slot, index)] != 0) | (histogram[_cell(1, slot, index)] != 0)
        if n_classes > 2:
            for channel in range(2, n_classes):
                filled |= histogram[_cell(channel, slot, index)] != 0
        occupied[np.uint64(found)] = index
        found += filled
    return found


@kernel
def list_by_rows(column: Bytes, rows: NDArray[np.uint32], mask: Ints, occupied: Bytes) -> int:
    """The same through a 256-bit mask, for a node with fewer rows than the column has bins."""
    for i in range(len(rows)):
        index = column[rows[i]]
        mask[np.uint64(index >> 6)] |= 1 << (index & 63)
    found = 0
    for word in range(4):
        bits, mask[word] = mask[word], 0
        while bits:
            occupied[np.uint64(found)] = 64 * word + _trailing_zeros(bits)
            found += 1
            bits &= bits - 1
    return found


@kernel
def gather(histogram: Floats, slot: int, occupied: Bytes, found: int, sums: Floats) -> None:
    """Move the occupied bins out of the histogram, into the first columns of `sums`."""
    for channel in range(0, len(sums), 2):  # there is an even number, and two at once halve the loops
        for position in range(found):
            first, second = _cell(channel, slot, occupied[position]), _cell(channel + 1, slot, occupied[position])
            sums[channel, position], sums[channel + 1, position] = histogram[first], histogram[second]
            histogram[first] = histogram[second] = 0


@kernel
def weight_at(sums: Floats, position: int, n_classes: int) -> float:
    """The weight in one column of a table that has a row for each channel."""
    at = np.uint64(position)
    weight: float = sums[0, at] + (sums[1, at] if n_classes else 0.0)
    if n_classes > 2:
        for channel in range(2, n_classes):
            weight += sums[channel, at]
    return weight

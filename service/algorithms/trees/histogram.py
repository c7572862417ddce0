"""The class weights in each bin of one column, over the rows of one node.

A histogram has a row per bin and a channel per class. For regression its two channels are the weight and the
weighted target. It is all zeros between uses.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from service.algorithms.arrays import Bytes, Floats, Ints
from service.algorithms.kernels import kernel
from service.algorithms.trees.binning import GAP_BIN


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
def add_classes(histogram: Floats, column: Bytes, node: NodeRows) -> None:
    for i in range(len(node.rows)):
        histogram[column[node.rows[i]], node.labels[i]] += node.weights[i]


@kernel
def add_classes_by_four(histograms: Floats, bins: Bytes, features: Ints, node: NodeRows) -> None:
    """Four columns share each row's loads, and their additions overlap even when all rows fall into one bin."""
    a, b, c, d = bins[features[0]], bins[features[1]], bins[features[2]], bins[features[3]]
    for i in range(len(node.rows)):
        row, label, weight = node.rows[i], node.labels[i], node.weights[i]
        histograms[0, a[row], label] += weight
        histograms[1, b[row], label] += weight
        histograms[2, c[row], label] += weight
        histograms[3, d[row], label] += weight


@kernel
def add_targets(histogram: Floats, column: Bytes, node: NodeRows, targets: Floats) -> None:
    for i in range(len(node.rows)):
        row, weight = node.rows[i], node.weights[i]
        histogram[column[row], 0] += weight
        histogram[column[row], 1] += weight * targets[row]


@kernel
def add_counts(counts: Ints, column: Bytes, node: NodeRows) -> None:
    for i in range(len(node.rows)):
        counts[column[node.rows[i]]] += 1


@kernel
def weight_of(sums: Floats, row: int, n_classes: int) -> float:
    """The weight in one row of a histogram, or of any table with the same channels."""
    weight: float = sums[row, 0] + (sums[row, 1] if n_classes else 0.0)
    if n_classes > 2:
        for channel in range(2, n_classes):
            weight += sums[row, channel]
    return weight


@kernel
def list_by_scan(histogram: Floats, n_bins: int, n_classes: int, occupied: Bytes) -> int:
    """Write the occupied bins in rising order, and return their number."""
    found = 0
    for index in range(n_bins):
        occupied[found] = index
        found += weight_of(histogram, index, n_classes) > 0
    occupied[found] = GAP_BIN
    return found + (weight_of(histogram, GAP_BIN, n_classes) > 0)


@kernel
def list_by_rows(column: Bytes, node: NodeRows, mask: Ints, occupied: Bytes) -> int:
    """The same through a 256-bit mask, for a node with fewer rows than the column has bins."""
    for i in range(len(node.rows)):
        index = column[node.rows[i]]
        mask[index >> 6] |= 1 << (index & 63)
    found = 0
    for word in range(4):
        bits, mask[word] = mask[word], 0
        while bits:
            occupied[found] = 64 * word + _trailing_zeros(bits)
            found += 1
            bits &= bits - 1
    return found


@kernel
def clear(histogram: Floats, counts: Ints, occupied: Bytes, found: int) -> None:
    for position in range(found):
        index = occupied[position]
        counts[index] = histogram[index, 0] = histogram[index, 1] = 0
        if histogram.shape[1] > 2:
            for channel in range(2, histogram.shape[1]):
                histogram[index, channel] = 0

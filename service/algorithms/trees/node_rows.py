"""A node's rows. Each carries its label and its weight, so that the hot loops read them in sequence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.native.arrays import Bytes, Floats, Ints
from service.native.jit import brief_kernel, inner_kernel

ROW = np.dtype([("index", "<u4"), ("label", "<u4"), ("weight", "<f8")], align=True)
NodeRows = NDArray[Any]


@inner_kernel
def fill_root(
    indices: Ints, weights: Floats, targets: Floats, n_classes: int, rows: NodeRows | None, totals: Floats
) -> None:
    """Sum a bag into `totals`, and copy it into `rows` in the same pass. Given None, numba compiles the copy away."""
    totals[:] = 0
    run, label = 0.0, 0  # a run of one class is summed in a register
    for i in range(len(indices)):
        target = targets[np.uint64(indices[i])]
        if not n_classes:
            totals[1] += weights[i] * target
        elif target != label:
            totals[label] += run
            run, label = 0.0, int(target)
        if rows is not None:
            row = rows[i]
            row.index, row.label, row.weight = indices[i], label, weights[i]
        run += weights[i]
    totals[label] += run


@brief_kernel
def class_totals(indices: Ints, weights: Floats, labels: Floats, n_classes: int) -> Floats:
    """The weight of each class in a bag."""
    totals = np.empty(n_classes)
    fill_root(indices, weights, labels, n_classes, None, totals)
    return totals


@inner_kernel
def is_pure(rows: NodeRows, targets: Floats, totals: Floats, n_classes: int) -> bool:
    if n_classes:
        present = 0
        for label in range(n_classes):
            present += totals[label] > 0
        return present == 1
    same = 1
    while same < len(rows) and targets[rows[same].index] == targets[rows[0].index]:
        same += 1
    return same == len(rows)


@inner_kernel
def partition(column: Bytes, goes_right: Bytes, source: NodeRows, target: NodeRows) -> int:
    """Fill `target` from both ends, with arithmetic in place of a branch that could not be predicted."""
    low, high = 0, len(source) - 1
    for i in range(len(source)):
        index, label, weight = source[i].index, source[i].label, source[i].weight
        right = int(goes_right[column[index]] != 0)
        moved = target[np.uint64(low + ((high - low) & -right))]
        moved.index, moved.label, moved.weight = index, label, weight
        low, high = low + 1 - right, high - right
    return low

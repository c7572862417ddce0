"""Any number of trees, whoever grew them, in one set of arrays that one kernel walks."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from service.algorithms.matrix import Matrix
from service.algorithms.predictors.base import (
    FloatVector,
    IntVector,
    Predictor,
    SingleTable,
    finite,
    require,
    softmax,
    stored_array,
    within,
)
from service.native.arrays import Bytes, Floats, Ints, Singles
from service.native.jit import brief_kernel, kernel

SPLIT = -1
NO_SUBSET = -1
# A leaf is a split that leads to itself: its child is its own index, and nothing goes right.
NODE = np.dtype(
    [
        ("threshold", "<f8"),  # a number goes right when it is greater
        ("child", "<u4"),  # the left child, which the right one follows
        ("leaf", "<i4"),  # the row of values, or SPLIT
        ("subset", "<i4"),  # for a category, its row of 256 bits, set for the codes that go right
        ("feature", "<u2"),
        ("missing_right", "<u2"),
    ]
)
Nodes = NDArray[Any]
Cursors = NDArray[np.uint32]
LANES = 512
STEPS_BETWEEN_CHECKS = 4


class Trees(Predictor, tag="trees"):
    """The baseline plus one leaf of each tree. A tree's values are added to the outputs from its `first_output` on."""

    nodes: Annotated[Nodes, *stored_array(NODE, 1)]
    subsets: Annotated[Bytes, *stored_array(np.uint8, 2)]
    values: SingleTable
    roots: IntVector
    first_output: IntVector
    baseline: FloatVector
    logits: bool = False

    def predict(self, x: Matrix) -> Floats:
        sums = _walk(x.T, self.nodes, self.subsets, self.values, self.roots, self.first_output, self.baseline)
        return softmax(sums) if self.logits else sums

    def check(self, columns: int) -> int:
        nodes, outputs = self.nodes, len(self.baseline)
        is_split = nodes["leaf"] == SPLIT
        splits, leaves = nodes[is_split], nodes[~is_split]
        require(within(nodes["feature"], columns), "feature index")
        # Children that lie after their parents, and leaves that hold on to a row, are what make every walk end.
        require((splits["child"] > np.flatnonzero(is_split)).all() and within(splits["child"], len(nodes) - 1), "child")
        require((leaves["child"] == np.flatnonzero(~is_split)).all() and (leaves["threshold"] == np.inf).all(), "leaf")
        require((leaves["subset"] == NO_SUBSET).all() and not leaves["missing_right"].any(), "leaf")
        require(within(leaves["leaf"], len(self.values)), "leaf index")
        require(self.subsets.shape[1] == 32 and within(splits["subset"] + 1, len(self.subsets) + 1), "category subset")
        require(within(self.roots, len(nodes)) and self.first_output.shape == self.roots.shape, "root")
        require(within(self.first_output, outputs - self.values.shape[1] + 1), "output index")
        require(finite(self.values, self.baseline), "leaf value")
        require(self._have_one_parent(splits["child"]), "tree shape")
        return outputs

    def _have_one_parent(self, children: np.ndarray) -> bool:
        """Shared nodes would let a small file ask for a vast number of steps."""
        entered = np.concatenate([self.roots, children, children + 1])
        return bool((np.bincount(entered, minlength=len(self.nodes)) == 1).all())

    def hardened(self) -> "Trees":
        """A single tree that gives all of its vote to each leaf's likeliest class."""
        votes = (self.values.argmax(axis=1, keepdims=True) == np.arange(self.values.shape[1])).astype(np.float32)
        return self.model_copy(update={"values": votes})


def merge_trees(parts: Sequence[Trees], weights: Floats) -> Trees:
    """The weighted sum of the parts, as one predictor."""
    nodes = np.empty(sum(len(part.nodes) for part in parts), NODE)
    roots, n_nodes, n_leaves, n_subsets = [], 0, 0, 0
    values = np.empty((sum(len(part.values) for part in parts), parts[0].values.shape[1]), np.float32)
    for part, weight in zip(parts, weights.tolist(), strict=True):
        _place(part.nodes, nodes, n_nodes, n_leaves, n_subsets)
        np.multiply(part.values, weight, out=values[n_leaves : n_leaves + len(part.values)])
        roots.append(part.roots + n_nodes)
        n_nodes += len(part.nodes)
        n_leaves += len(part.values)
        n_subsets += len(part.subsets)
    return Trees(
        nodes=nodes,
        subsets=np.concatenate([part.subsets for part in parts]),
        values=values,
        roots=np.concatenate(roots),
        first_output=np.concatenate([part.first_output for part in parts]),
        baseline=(np.array([part.baseline for part in parts]) * weights[:, None]).sum(axis=0),
    )


@brief_kernel
def _place(source: Nodes, target: Nodes, first_node: int, first_leaf: int, first_subset: int) -> None:
    for index in range(len(source)):
        target[first_node + index] = source[index]
        node = target[first_node + index]
        node.child += first_node
        node.leaf += 0 if node.leaf == SPLIT else first_leaf
        node.subset += 0 if node.subset == NO_SUBSET else first_subset


@kernel
def _walk(
    columns: Floats, nodes: Nodes, subsets: Bytes, values: Singles, roots: Ints, first_output: Ints, baseline: Floats
) -> Floats:
    """Advance many (tree, row) pairs one level at a time.

    Their loads overlap and no branch depends on the data, which is several times faster than one walk after another.
    A large batch fills the lanes with rows, and a single row fills them with trees.
    """
    n_rows = columns.shape[1]
    sums = np.empty((n_rows, len(baseline)))
    for row in range(n_rows):
        for output in range(len(baseline)):
            sums[row, output] = baseline[output]
    are_stumps = len(nodes) <= 3 * len(roots)
    scratch = np.empty((4, LANES), np.uint32)
    position, lane_row, slot, reached = scratch[0], scratch[1], scratch[2], scratch[3]
    for first_row in range(0, n_rows, LANES):
        rows = min(LANES, n_rows - first_row)
        for first_tree in range(0, len(roots), LANES // rows):
            trees = range(first_tree, min(first_tree + LANES // rows, len(roots)))
            walking = 0
            for tree in trees:
                for row in range(rows):
                    lane = np.uint64(walking + row)
                    position[lane], lane_row[lane], slot[lane] = roots[tree], first_row + row, lane
                walking += rows
            while walking:
                for _ in range(1 if are_stumps else STEPS_BETWEEN_CHECKS):
                    _descend(columns, nodes, subsets, position, lane_row, walking)
                walking = _drop_arrived(nodes, position, lane_row, slot, reached, walking)
            for tree in trees:
                for output in range(values.shape[1]):
                    target = np.uint64(first_output[tree] + output)
                    for row in range(rows):
                        leaf = reached[np.uint64((tree - first_tree) * rows + row)]
                        sums[np.uint64(first_row + row), target] += values[leaf, output]
    return sums


@kernel
def _descend(columns: Floats, nodes: Nodes, subsets: Bytes, position: Cursors, lane_row: Cursors, walking: int) -> None:
    for lane in range(walking):
        node = nodes[position[lane]]
        value = columns[node.feature, lane_row[lane]]
        if np.isnan(value):
            right = node.missing_right != 0
        elif node.subset == NO_SUBSET:
            right = value > node.threshold
        else:
            code = np.uint8(np.int64(min(max(value, 0.0), 255.0)))
            right = (subsets[np.uint32(node.subset), code >> 3] >> (code & 7)) & 1 != 0
        position[lane] = node.child + right


@kernel
def _drop_arrived(
    nodes: Nodes, position: Cursors, lane_row: Cursors, slot: Cursors, reached: Cursors, walking: int
) -> int:
    """Note the leaves that were reached, and close up the lanes that walk on."""
    kept = np.uint64(0)
    for lane in range(walking):
        index, row, own_slot = position[lane], lane_row[lane], slot[lane]
        leaf = nodes[index].leaf
        reached[own_slot] = leaf
        position[kept], lane_row[kept], slot[kept] = index, row, own_slot
        kept += np.uint64(leaf == SPLIT)
    return int(np.int64(kept))

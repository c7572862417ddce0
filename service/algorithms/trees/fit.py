"""Fit one tree to a bag."""

import numpy as np

from service.algorithms.arrays import Bytes, Floats, Ints, Singles
from service.algorithms.kernels import kernel
from service.algorithms.predictors.trees import Nodes, Trees
from service.algorithms.samples import Bag, Samples
from service.algorithms.trees.binning import Binned
from service.algorithms.trees.grower import grow
from service.algorithms.trees.leaves import pack
from service.algorithms.trees.splitting import Rules

UNLIMITED = 1 << 30


def fit_tree(samples: Samples, bag: Bag, rules: Rules, max_leaves: int, shrinkage: float, seed: int) -> Trees:
    table, targets, rows = samples.binned(), samples.y, bag.rows
    baseline = np.zeros(max(samples.n_classes, 1))
    if bag.synthetic is not None:
        table, targets = table.take(rows).extended(bag.synthetic.x), samples.targets_of(bag)
        rows = np.arange(len(targets))
    if not samples.n_classes:  # centred, so that sums of squares and single-precision leaves lose nothing
        baseline[0] = samples.derived("mean", samples.y.mean)
        targets = samples.derived("centred", lambda: samples.y - baseline[0])
    columns = np.arange(len(samples.levels)) if bag.columns is None else bag.columns
    nodes, subsets, values = _grow_and_pack(
        table, targets, rows, bag.weights, columns, rules, max_leaves, shrinkage, seed
    )
    first = np.zeros(1, np.int64)
    return Trees(nodes=nodes, subsets=subsets, values=values, roots=first, first_output=first, baseline=baseline)


@kernel
def _grow_and_pack(
    table: Binned,
    targets: Floats,
    rows: Ints,
    weights: Floats,
    columns: Ints,
    rules: Rules,
    max_leaves: int,
    shrinkage: float,
    seed: int,
) -> tuple[Nodes, Bytes, Singles]:
    """One call, because a thread that comes back from a kernel has to queue for the GIL."""
    grown = grow(table, targets, rows, weights, columns, rules, seed)
    nodes, values = pack(grown, rules.n_classes, max_leaves, shrinkage)
    return nodes, grown.subsets.copy(), values

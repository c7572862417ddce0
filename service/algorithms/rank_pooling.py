"""Stand in for many scored rows with a few, keeping the hardest ones exactly."""

from typing import NamedTuple

import numpy as np

from service.native.arrays import Floats, Ints
from service.native.sorting import falling


class Pools(NamedTuple):
    rows: Ints  # the middle row of each pool
    membership: Ints  # each row's pool

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.membership, values, len(self.rows)).astype(np.float64)


def pool_by_rank(strata: Ints, hardness: Floats, most: int) -> Pools:
    """At most `most` pools in each stratum. They widen geometrically from the hardest row down."""
    rows, membership, pooled = [], np.empty(len(strata), np.int64), 0
    for stratum in np.flatnonzero(np.bincount(strata)):
        own = np.flatnonzero(strata == stratum)
        own = own[falling(hardness[own])]
        bounds = np.arange(len(own) + 1)
        if len(own) > most:
            bounds = np.unique(np.geomspace(1, len(own) + 1, most + 1).round().astype(np.int64)) - 1
        rows.append(own[(bounds[:-1] + bounds[1:]) // 2])
        membership[own] = pooled + np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        pooled += len(bounds) - 1
    return Pools(np.concatenate(rows), membership)

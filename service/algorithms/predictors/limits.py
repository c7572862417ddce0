"""Keep values near the range that a fit saw, without changing their order.

A calibrator and a stacker's final model learn from the scores of models trained on folds, and are then given those of a
model trained on all rows. These may lie far outside the range, where the fit has no evidence and a slope no meaning.
"""

import numpy as np

from service.algorithms.predictors.base import FloatVector, StoredData, finite, require
from service.native.arrays import Floats
from service.native.jit import kernel


class Limits(StoredData):
    """For each column: a value from `low` to `high` is unchanged, and one beyond levels off within `margin`."""

    low: FloatVector
    high: FloatVector
    margin: FloatVector

    def apply(self, values: Floats) -> Floats:
        return _level_off(np.ascontiguousarray(values), self.low, self.high, self.margin)

    def check(self, columns: int) -> None:
        require(self.low.shape == self.high.shape == self.margin.shape == (columns,), "limits")
        require(finite(self.low, self.high, self.margin), "limits")
        require((self.low <= self.high).all() and (self.margin >= 0).all(), "limits")


@kernel
def _level_off(values: Floats, low: Floats, high: Floats, margin: Floats) -> Floats:
    limited = np.empty_like(values)
    for row in range(len(values)):
        for k in range(values.shape[1]):
            limited[row, k] = min(max(values[row, k], low[k]), high[k])
            excess = values[row, k] - limited[row, k]
            if excess != 0 and margin[k] > 0:
                # By way of a logarithm, the bound is neared so slowly that even far values do not round into ties.
                reach = np.log1p(abs(excess) / margin[k])
                limited[row, k] += np.sign(excess) * margin[k] * reach / (1 + reach)
    return limited

"""Place the edges between a column's bins, so that a rare class gets its share of them."""

from typing import NamedTuple

import numpy as np

from service.native.arrays import Floats, Ints
from service.native.jit import inner_kernel
from service.native.sorting import argsort

MAX_BINS = 255  # for values; the last byte is kept for missing values
SAMPLED_ROWS = 8_192
LEAST_SAMPLED_PER_CLASS = 1_024


class EdgeSample(NamedTuple):
    """Rows in which every class weighs the same: a large class is thinned, and a small one's rows count for more."""

    rows: Ints
    weights: Floats
    rarest_rows: Ints  # all of them


def balanced_sample(strata: list[Ints]) -> EdgeSample:
    size = min(max(map(len, strata)), max(SAMPLED_ROWS // len(strata), LEAST_SAMPLED_PER_CLASS))
    # A fixed generator rather than a stride, which could fall in step with a cycle in the rows.
    rng = np.random.default_rng(0)
    drawn = [rows if len(rows) <= size else rng.choice(rows, size, replace=False) for rows in strata]
    weights = np.concatenate([np.full(len(rows), size / len(rows)) for rows in drawn])
    return EdgeSample(np.concatenate(drawn), weights, min(strata, key=len))


@inner_kernel
def place_edges(column: Floats, sample: EdgeSample, edges: Floats) -> int:
    """Return the number of bins."""
    values, weights = _weigh_values(column, sample)
    low, high = np.inf, -np.inf
    for row in sample.rarest_rows:
        low, high = column[row] if column[row] < low else low, column[row] if column[row] > high else high
    first = stop = 0
    for i in range(len(values)):
        first, stop = first + (values[i] < low), stop + (values[i] <= high)
    # An edge lies halfway to its neighbour, so where the rare rows keep to themselves a sample's distant neighbour
    # would let common rows into their bins.
    if 0 < stop - first <= 2 * len(sample.rarest_rows):
        below, above = _nearest_outside(column, low, high)
        if first > 0:
            values[first - 1] = below
        if stop < len(values):
            values[stop] = above
    return _cut(values, weights, low, high, edges)


@inner_kernel
def _weigh_values(column: Floats, sample: EdgeSample) -> tuple[Floats, Floats]:
    """The sample's distinct values in order, and the weight of each."""
    sampled = np.empty(len(sample.rows))
    for i in range(len(sampled)):
        sampled[i] = column[sample.rows[i]]
    values, weights, found = np.full(len(sampled) + 2, np.nan), np.zeros(len(sampled) + 2), 0
    for i in argsort(sampled):
        if np.isnan(sampled[i]):
            break
        found += sampled[i] != values[found]
        values[found] = sampled[i]
        weights[found] += sample.weights[i]
    first, stop = 1, found + 1
    if 0 < found < MAX_BINS - 1:  # the sample may have missed a flag that is seldom set, and there are bins to spare
        values[0], values[stop] = _nearest_outside(column, values[1], values[found])
        first, stop = first - (values[0] > -np.inf), stop + (values[stop] < np.inf)
    return values[first:stop], weights[first:stop]


@inner_kernel
def _nearest_outside(column: Floats, low: float, high: float) -> tuple[float, float]:
    below, above = -np.inf, np.inf
    for i in range(len(column)):
        lower, higher = column[i] if column[i] < low else -np.inf, column[i] if column[i] > high else np.inf
        below, above = lower if lower > below else below, higher if higher < above else above
    return below, above


@inner_kernel
def _cut(values: Floats, weights: Floats, rare_low: float, rare_high: float, edges: Floats) -> int:
    """Cut the values into bins of about equal weight, with edges around the rare range. Return the number of bins."""
    # A value that fills a bin alone, such as the zero of a sparse column, must not count for more than one.
    most, remaining = weights.sum() / MAX_BINS, 0.0
    for i in range(len(weights)):
        weights[i] = min(weights[i], most)
        remaining += weights[i]
    placed, filled = 0, 0.0
    for i in range(len(values) - 1):
        below, above = values[i], values[i + 1]
        filled += weights[i]
        spare = MAX_BINS - 1 - placed - (above <= rare_low) - (below <= rare_high)
        bounds_rare = below < rare_low <= above or below <= rare_high < above
        is_full = (filled + weights[i + 1] / 2) * (spare + 1) >= remaining or len(values) - 1 - i <= spare
        if len(values) <= MAX_BINS or bounds_rare or (spare > 0 and is_full):
            middle = below / 2 + above / 2
            edges[placed] = middle if middle < above else below  # adjacent floats have no middle
            placed, remaining, filled = placed + 1, remaining - filled, 0.0
    return placed + 1

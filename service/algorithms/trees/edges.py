"""Place the edges between a column's bins, so that a rare class gets its share of them."""

from typing import NamedTuple

import numpy as np

from service.algorithms.arrays import Floats, Ints
from service.algorithms.kernels import inner_kernel, kernel

MAX_BINS = 255  # for values; the last byte is kept for gaps
SAMPLED_ROWS = 8_192
LEAST_SAMPLED_PER_CLASS = 1_024


class EdgeSample(NamedTuple):
    """Rows in which every class weighs the same: a large class is thinned, and a small one's rows count for more."""

    rows: Ints
    heavy_rows: Ints
    extra_weights: Floats  # of those, beyond the 1 that every row has
    rarest_rows: Ints  # all of them


def balanced_sample(strata: list[Ints]) -> EdgeSample:
    size = min(max(map(len, strata)), max(SAMPLED_ROWS // len(strata), LEAST_SAMPLED_PER_CLASS))
    # A fixed generator rather than a stride, which could fall in step with a cycle in the rows.
    rng = np.random.default_rng(0)
    drawn = [rows if len(rows) <= size else rng.choice(rows, size, replace=False) for rows in strata]
    rows, extra = np.concatenate(drawn), np.concatenate([np.full(len(own), size / len(own) - 1) for own in drawn])
    return EdgeSample(rows, rows[extra > 0], extra[extra > 0], min(strata, key=len))


def place_edges(columns: Floats, levels: Ints, sample: EdgeSample, edges: Floats, n_bins: Ints) -> None:
    """Fill in `edges` for each column, and `n_bins` for the numbers. A category has a bin for each code."""
    ordered = columns.take(sample.rows, axis=1)
    ordered.sort()
    _place_all(columns, ordered, levels, sample, edges, n_bins)


@kernel
def _place_all(columns: Floats, ordered: Floats, levels: Ints, sample: EdgeSample, edges: Floats, n_bins: Ints) -> None:
    for column in range(len(columns)):
        for code in range(levels[column] - 1):
            edges[column, code] = code + 0.5
        if not levels[column]:
            values, weights = _weigh_values(columns[column], ordered[column], sample)
            low, high = np.inf, -np.inf
            for row in sample.rarest_rows:
                value = columns[column, row]
                low, high = value if value < low else low, value if value > high else high
            _close_in(columns[column], values, low, high, len(sample.rarest_rows))
            n_bins[column] = _cut(values, weights, low, high, edges[column])


@inner_kernel
def _weigh_values(column: Floats, ordered: Floats, sample: EdgeSample) -> tuple[Floats, Floats]:
    """The sample's distinct values in order, and the weight of each."""
    values, weights, found = np.empty(len(ordered)), np.zeros(len(ordered)), -1
    for i in range(len(ordered)):
        if np.isnan(ordered[i]):
            break
        found += i == 0 or ordered[i] != ordered[i - 1]
        values[found] = ordered[i]
        weights[found] += 1
    for i in range(len(sample.heavy_rows)):
        value, place, span = column[sample.heavy_rows[i]], 0, found + 1
        while span > 1:
            place += span // 2 * (values[place + span // 2] <= value)
            span -= span // 2
        weights[place] += 0 if np.isnan(value) else sample.extra_weights[i]
    return values[: found + 1], weights[: found + 1]


@inner_kernel
def _close_in(column: Floats, values: Floats, low: float, high: float, rare_rows: int) -> None:
    """Where the rare rows keep to themselves, swap the sampled values beside them for the nearest in the whole column.

    An edge lies halfway to its neighbour, so a sample's distant one would let common rows into the rare bins.
    """
    first = stop = 0
    for i in range(len(values)):
        first, stop = first + (values[i] < low), stop + (values[i] <= high)
    if not 0 < stop - first <= 2 * rare_rows:
        return
    below, above = -np.inf, np.inf
    for value in column:
        below, above = value if below < value < low else below, value if high < value < above else above
    if first > 0:
        values[first - 1] = below
    if stop < len(values):
        values[stop] = above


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

"""Turn each column into bytes, with the edges placed so that a rare class gets its share of them."""

from typing import NamedTuple

import numpy as np

from service.algorithms.arrays import Bytes, Flags, Floats, Ints, Matrix
from service.algorithms.kernels import in_threads, kernel

GAP_BIN = 255
MAX_BINS = 255  # for values; the last byte is kept for gaps
EDGE_SAMPLE = 16_384
LEAST_EDGE_SAMPLE_PER_CLASS = 2_048


class Binned(NamedTuple):
    bins: Bytes  # columns by rows
    edges: Floats  # columns by 256: bin b holds the values up to edges[b]; padded with infinity
    n_bins: Ints
    categorical: Flags

    def take(self, rows: Ints) -> "Binned":
        return self._replace(bins=self.bins.take(rows, axis=1))

    def extended(self, x: Matrix) -> "Binned":
        """These rows followed by those of `x`, under the same edges."""
        columns, known = self.bins.shape
        bins = np.empty((columns, known + len(x)), np.uint8)
        bins[:, :known] = self.bins
        for column in range(columns):
            _assign_bins(x[:, column], self.edges[column], bins[column, known:])
        return self._replace(bins=bins)


def bin_columns(x: Matrix, levels: Ints, strata: list[Ints], threads: int) -> Binned:
    """Bin `x`, given each column's number of categories (0 for a number) and the rows of each class."""
    rows, columns = x.shape
    levels = np.where(levels > MAX_BINS, 0, levels)  # codes that overflow a byte are binned like numbers
    binned = Binned(np.empty((columns, rows), np.uint8), np.full((columns, 256), np.inf), levels.copy(), levels > 0)
    sample = _balanced_sample(strata)
    rare = min(strata, key=len)

    def bin_share(share: Ints) -> None:
        for column in share:
            values, edges = x[:, column], binned.edges[column]
            if levels[column]:
                edges[: levels[column] - 1] = np.arange(levels[column] - 1) + 0.5
            else:
                ordered = values.take(sample)
                ordered.sort()
                binned.n_bins[column] = _place_edges(ordered, values.take(rare), edges)
            _assign_bins(values, edges, binned.bins[column])

    in_threads(bin_share, np.array_split(np.arange(columns), threads), threads)
    return binned


def _balanced_sample(strata: list[Ints]) -> Ints:
    """Equally many rows of each class: a small class is repeated, and a large one is thinned."""
    size = min(max(map(len, strata)), max(EDGE_SAMPLE // len(strata), LEAST_EDGE_SAMPLE_PER_CLASS))
    # A fixed generator rather than a stride, which could fall in step with a cycle in the rows.
    rng = np.random.default_rng(0)
    return np.concatenate(
        [np.resize(rows, size) if len(rows) <= size else rng.choice(rows, size, replace=False) for rows in strata]
    )


@kernel
def _place_edges(ordered: Floats, rare: Floats, edges: Floats) -> int:
    """Cut sorted values (gaps last) into bins of about equal count, and return the number of bins."""
    size = np.searchsorted(ordered, np.nan)
    rare_low, rare_high = np.inf, -np.inf
    for value in rare:
        rare_low = value if value < rare_low else rare_low
        rare_high = value if value > rare_high else rare_high

    run_ends = np.empty(size + 1, np.int64)
    runs = 0
    for i in range(1, size + 1):
        run_ends[runs] = i
        runs += i == size or ordered[i] != ordered[i - 1]
    # A value that fills a bin alone, such as the zero of a sparse column, must not count for more than one.
    counts = np.empty(runs)
    for run in range(runs):
        counts[run] = min(run_ends[run] - (run_ends[run - 1] if run else 0), size / MAX_BINS)

    placed, filled, remaining = 0, 0.0, counts.sum()
    for run in range(runs - 1):
        below, above = ordered[run_ends[run] - 1], ordered[run_ends[run]]
        filled += counts[run]
        spare = MAX_BINS - 1 - placed - (above <= rare_low) - (below <= rare_high)
        bounds_rare = below < rare_low <= above or below <= rare_high < above
        is_full = filled + counts[run + 1] / 2 >= remaining / (spare + 1) or runs - 1 - run <= spare
        if runs <= MAX_BINS or bounds_rare or (spare > 0 and is_full):
            middle = below / 2 + above / 2
            edges[placed] = middle if middle < above else below  # adjacent floats have no middle
            placed, remaining, filled = placed + 1, remaining - filled, 0.0
    return placed + 1


@kernel
def _assign_bins(values: Floats, edges: Floats, bins: Bytes) -> None:
    for i in range(len(values)):
        found = np.uint64(0)
        for halving in range(8):  # a binary search with no branch to mispredict
            step = np.uint64(128 >> halving)
            found += step * np.uint64(edges[found + step - np.uint64(1)] < values[i])
        bins[i] = GAP_BIN if np.isnan(values[i]) else np.uint8(found)

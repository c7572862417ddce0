"""Turn each column into bytes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from service.algorithms.matrix import Columns, Matrix
from service.algorithms.trees.edges import MAX_BINS, EdgeSample, balanced_sample, place_edges
from service.native.arrays import Bytes, Flags, Floats, Ints
from service.native.intrinsics import COMPARED_AT_ONCE, count_below
from service.native.jit import kernel
from service.native.threads import in_threads

MISSING_BIN = 255
CELLS_PER_STEP = 400_000


class Binned(NamedTuple):
    bins: Bytes  # columns by rows
    edges: Floats  # columns by 256: bin b holds the values up to edges[b]; padded with infinity
    n_bins: Ints
    categorical: Flags

    def take(self, rows: Ints) -> "Binned":
        return self._replace(bins=self.bins.take(rows, axis=1))

    def resampled(self, parts: Sequence[tuple[Ints, Matrix | None]]) -> "Binned":
        """For each part, some of these rows and then its new ones, under the same edges."""
        size, filled = sum(len(rows) + (0 if new is None else len(new)) for rows, new in parts), 0
        bins = np.empty((len(self.bins), size), np.uint8)
        for rows, new in parts:
            bins[:, filled : filled + len(rows)] = self.bins.take(rows, axis=1)
            filled += len(rows)
            if new is not None:
                _assign_bins(new.T, self.edges, bins, filled)
                filled += len(new)
        return self._replace(bins=bins)


def bin_columns(x: Columns, levels: Ints, strata: list[Ints], threads: int) -> Binned:
    """Bin `x`, given each column's number of categories (0 for a number) and the rows of each class."""
    levels = np.where(levels > MAX_BINS, 0, levels)  # codes that overflow a byte are binned like numbers
    bins, edges = np.empty((len(levels), len(x)), np.uint8), np.full((len(levels), 256), np.inf)
    binned, sample = Binned(bins, edges, levels.copy(), levels > 0), balanced_sample(strata)
    step = max(CELLS_PER_STEP // len(x), 1)

    def bin_some(first: int) -> None:
        some = slice(first, first + step)
        values = x.columns(some)
        _find_edges(values, levels[some], sample, edges[some], binned.n_bins[some])
        _assign_bins(values, edges[some], bins[some], 0)

    steps = range(0, len(levels), step)
    in_threads(bin_some, steps, min(threads, len(steps)))
    return binned


@kernel
def _find_edges(columns: Floats, levels: Ints, sample: EdgeSample, edges: Floats, n_bins: Ints) -> None:
    for column in range(len(columns)):
        for code in range(levels[column] - 1):
            edges[column, code] = code + 0.5
        n_bins[column] = levels[column] or place_edges(columns[column], sample, edges[column])


@kernel
def _assign_bins(columns: Floats, edges: Floats, bins: Bytes, first_row: int) -> None:
    """A search in two steps, with no branch to mispredict: among every 16th edge, and then among the 16 before it."""
    for column in range(len(columns)):
        values, own, found = columns[column], edges[column], bins[column, first_row:]
        landmarks = own[COMPARED_AT_ONCE - 1 :: COMPARED_AT_ONCE].copy()
        for i in range(len(values)):
            start = COMPARED_AT_ONCE * count_below(landmarks, 0, values[i])
            found[i] = MISSING_BIN if np.isnan(values[i]) else start + count_below(own, start, values[i])

"""Find rows that were copied, as in a file that was oversampled before its upload."""

import numpy as np

from service.algorithms.arrays import Flags, Floats, Ints, Matrix
from service.algorithms.kernels import kernel

UNLIKELY = 0.05  # how many rows of a pattern chance would give, below which a repeat counts as a copy
NATURAL_DISAGREEMENT = 0.2
LEAST_EXCESS = 0.1  # how many more copies for each of its rows an oversampled class has than the commonest class
LEAST_COPIED_ROWS = 3


def row_patterns(x: Matrix) -> Ints:
    """A number for each row, shared by the rows with the same features."""
    return np.unique(_hash_rows(x.T), return_inverse=True)[1]


def copy_groups(x: Matrix, y: Floats, patterns: Ints) -> Ints | None:
    """Groups that hold each copied row with its copies and leave every other row alone; None without copies.

    A table of a few categories repeats by nature. New rows will too, so grouping would understate the model.
    """
    sizes = np.bincount(patterns)
    repeated = np.flatnonzero(sizes > 1)
    if not len(repeated):
        return None
    example = np.empty(len(sizes), np.int64)
    example[patterns] = np.arange(len(x))
    is_copied = np.zeros(len(sizes), np.bool_)
    is_copied[repeated] = _expected_rows(x, example[repeated]) < UNLIKELY * (sizes[repeated] - 1)
    if not is_copied.any() or _disagree_like_strangers(y, patterns, example, is_copied):
        return None
    return np.where(is_copied[patterns], patterns, len(sizes) + np.arange(len(x)))


def oversampled_copies(groups: Ints, labels: Ints) -> Flags:
    """The rows that only repeat an earlier row of a class that was oversampled.

    Oversampling copies a class's rows about evenly. Events that repeat by nature, as a bot's requests do, mostly
    repeat a few rows very often; the future will too, so those stay.
    """
    _, originals, sizes = np.unique(groups * (labels.max() + 1) + labels, return_index=True, return_counts=True)
    extras = [sizes[labels[originals] == label] - 1 for label in range(labels.max() + 1)]
    usual = max(extras, key=len).mean()

    def is_oversampled(extra: Ints) -> bool:
        is_even = bool(extra.var() <= 2 * extra.mean() + extra.mean() ** 2)
        is_excess = bool(extra.mean() > 2 * usual + LEAST_EXCESS)
        return is_excess and is_even and bool(np.count_nonzero(extra) >= LEAST_COPIED_ROWS)

    is_copy = np.array([is_oversampled(extra) for extra in extras])[labels]
    is_copy[originals] = False
    return np.asarray(is_copy)


def _expected_rows(x: Matrix, rows: Ints) -> Floats:
    """How many rows would equal each of these if the columns were independent."""
    expected = np.full(len(rows), float(len(x)))
    for values in x.T:
        ordered = np.sort(values)
        expected *= (np.searchsorted(ordered, values[rows], "right") - np.searchsorted(ordered, values[rows])) / len(x)
        if expected.max() < UNLIKELY:
            break
    return expected


def _disagree_like_strangers(y: Floats, patterns: Ints, example: Ints, is_copied: Flags) -> bool:
    """Columns that depend on each other also beat that estimate, but only true copies always share their target."""
    others = is_copied[patterns]
    others[example] = False
    _, values, counts = np.unique(y, return_inverse=True, return_counts=True)
    by_chance = others.sum() * (1 - ((counts / len(y)) ** 2).sum())
    return bool((values != values[example[patterns]])[others].sum() > NATURAL_DISAGREEMENT * by_chance)


@kernel
def _hash_rows(columns: Floats) -> np.ndarray:
    hashes = np.zeros(columns.shape[1], np.uint64)
    for column in range(len(columns)):
        for row in range(len(hashes)):
            value = columns[column, row]
            bits = np.uint64(1) if np.isnan(value) else np.float64(value + 0.0).view(np.uint64)  # -0.0 becomes 0.0
            mixed = (hashes[row] ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] = (mixed ^ (mixed >> np.uint64(29))) + np.uint64(1)
    return hashes

"""Find rows that were copied, as in a file that was oversampled before its upload."""

import numpy as np

from service.algorithms.matrix import Columns, Matrix
from service.native.arrays import Flags, Floats, Ints
from service.native.jit import kernel

UNLIKELY = 0.05  # how many rows of a pattern chance would give, below which a repeat counts as a copy
NATURAL_DISAGREEMENT = 0.2
LEAST_EXCESS = 0.1  # how many more copies for each of its rows an oversampled class has than the commonest class
LEAST_COPIED_ROWS = 3
MOST_COUNTED = 3  # copies of one common row, since a row of defaults may come thousands of times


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
    is_copied[repeated] = _expected_rows(Columns(x), example[repeated]) < UNLIKELY * (sizes[repeated] - 1)
    if not is_copied.any() or _disagree_like_strangers(y, patterns, example, is_copied):
        return None
    return np.where(is_copied[patterns], patterns, len(sizes) + np.arange(len(x)))


def oversampled_copies(x: Matrix, labels: Ints, patterns: Ints) -> Flags:
    """The rows that were added by copying those of a class.

    The evidence comes from rows too unusual to repeat by chance. Oversampling copies those about evenly, in some
    classes only. Events that repeat by nature, as a bot's requests do, repeat a few rows very often, and so will the
    future's.
    """
    n_classes = labels.max() + 1
    _, originals, kinds, sizes = np.unique_all(patterns * n_classes + labels)
    of_class = labels[originals] == np.arange(n_classes)[:, None]
    commonest = of_class.sum(axis=1).argmax()
    if not any(sizes[own].mean() > 1 + LEAST_EXCESS for own in np.delete(of_class, commonest, axis=0)):
        return np.zeros(len(x), np.bool_)
    is_unusual = _expected_rows(Columns(x, originals), np.arange(len(originals))) < UNLIKELY
    extras, kept = [sizes[own & is_unusual] - 1 for own in of_class], sizes.copy()
    usual = extras[commonest].clip(max=MOST_COUNTED).mean() if len(extras[commonest]) else np.inf
    for own, extra in zip(of_class, extras, strict=True):
        if _is_oversampled(extra, usual):
            # A usual row may have been there several times before, and was copied as often as the others.
            kept[own] = np.where(is_unusual, 1, (sizes / (1 + extra.mean())).round().clip(1))[own]
    order = np.argsort(kinds, kind="stable")
    is_copy = np.empty(len(x), np.bool_)
    is_copy[order] = np.arange(len(x)) >= (sizes.cumsum() - sizes + kept)[kinds[order]]
    return is_copy


def _is_oversampled(extra: Ints, usual: float) -> bool:
    """Given how many copies each of a class's rows has, and how many the commonest class's have on average."""
    if usual >= 1 or np.count_nonzero(extra) < LEAST_COPIED_ROWS:
        return False
    return bool(extra.mean() > 1.5 * usual + LEAST_EXCESS and extra.var() <= 2 * extra.mean() + extra.mean() ** 2)


def _expected_rows(x: Columns, rows: Ints) -> Floats:
    """How many rows would equal each of these if the columns were independent."""
    expected = np.full(len(rows), float(len(x)))
    for column in range(x.matrix.shape[1]):
        (values,) = x.columns(slice(column, column + 1))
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

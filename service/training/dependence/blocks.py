"""Cut a sequence of rows into runs, and tell cheaply whether the rows of a block have like targets."""

import numpy as np

from service.algorithms.matrix import Matrix
from service.algorithms.samples import Samples
from service.native.arrays import Floats, Ints
from service.native.sorting import rising
from service.training.preparation.duplicates import row_patterns

MOST_RUNS, LEAST_RUNS, RUN_ROWS = 40, 10, 100
LEAST_CLASS_RUN = 10  # rows
STREAK_ROWS = (4, 32, 256)
SCANNED_ROWS = 20_000
LEAST_KEY_ROWS, FEW_VALUES = 20, 12


def run_count(rows: int) -> int:
    return int(np.clip(rows // RUN_ROWS, LEAST_RUNS, MOST_RUNS))


def places(values: Floats) -> Ints:
    """Each row's place in the order of the values. Equal values share one, and missing ones come last."""
    order = rising(values)
    found = np.empty(len(values), np.int64)
    found[order] = np.maximum.accumulate(np.arange(len(values)) * (np.diff(values[order], prepend=np.nan) != 0))
    return found


def cut_runs(place: Ints, labels: Ints, count: int) -> Ints:
    """About `count` runs of consecutive rows. A streak of one rare class, such as a fault or a patient, stays whole."""
    order = rising(place.astype(np.float64))
    ordered, runs = labels[order], place[order] * count // len(place)
    continues = (np.diff(ordered, prepend=-1) == 0) & (ordered != np.bincount(labels).argmax())
    whole = runs[np.maximum.accumulate(np.arange(len(order)) * ~continues)]
    if np.bincount(whole).max() > 2 * np.bincount(runs).max() or _is_one_sided(whole, ordered):
        whole = _cut_each_class(ordered, count)
    found = np.empty(len(place), np.int64)
    found[order] = whole
    return found


def _is_one_sided(runs: Ints, labels: Ints) -> bool:
    """Whether one run holds most of a class, as in a file that is sorted by label."""
    table = np.zeros((runs.max() + 1, labels.max() + 1), np.int64)
    np.add.at(table, (runs, labels), 1)
    sizes = table.sum(axis=0)
    return bool(((2 * table.max(axis=0) > sizes) & (sizes >= np.sort(sizes)[-2:][0] / 4)).any())


def _cut_each_class(labels: Ints, count: int) -> Ints:
    runs = np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        runs[rows] = label * count + np.arange(len(rows)) * np.clip(len(rows) // LEAST_CLASS_RUN, 5, count) // len(rows)
    return runs


def deviations(samples: Samples) -> Floats:
    """The targets as centred ranks, so that neither a class's number nor an outlier matters."""
    ranks = (samples.sizes.cumsum() - samples.sizes)[samples.labels] if samples.n_classes else places(samples.y)
    return np.asarray((ranks - ranks.mean()) / (ranks.std() or 1.0))


def likeness(blocks: Ints, deviation: Floats) -> float:
    """By how many standard errors the targets within blocks agree more than those of strangers would."""
    sizes = np.bincount(blocks)
    agreement = (np.bincount(blocks, deviation) ** 2).sum() - len(deviation)
    return float(agreement / np.sqrt(max(2 * (sizes * (sizes - 1.0)).sum(), 1)))


def neighbour_likeness(place: Ints, deviation: Floats) -> float:
    """The greatest likeness over short and long runs."""
    lengths = [*STREAK_ROWS, len(place) // LEAST_RUNS + 1]
    return max(likeness(place // length, deviation) for length in lengths)


def is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return not (steps < 0).any() or not (steps > 0).any()


def is_contiguous(values: Floats | Ints) -> bool:
    """Whether the rows of each value stand together."""
    starts = values[np.diff(values, prepend=np.nan) != 0]
    return len(starts) == len(np.unique(starts))


def is_even(values: Floats, tolerance: float) -> bool:
    """Whether they are spread over their range to within this Kolmogorov distance of evenly."""
    spread = (np.sort(values) - values.min()) / (np.ptp(values) or 1.0)
    return bool(np.abs(spread - np.linspace(0, 1, len(values))).max() < tolerance)


def sort_keys(x: Matrix, levels: Ints) -> list[int]:
    """The columns that the rows are sorted by, alone or together, but for those that may count the steps of a clock."""
    x = x[:: 1 + len(x) // SCANNED_ROWS]
    alone, together = [], []
    for column, values in enumerate(x.T):
        is_slow = 0 < np.count_nonzero(values[1:] != values[:-1]) < len(x) / LEAST_KEY_ROWS
        if is_slow and (levels[column] or len(np.unique(values)) <= FEW_VALUES):
            together.append(column)
        if is_contiguous(values) if levels[column] else is_sorted(values) and (is_slow or (values % 1).any()):
            alone.append(column)
    is_factorial = together and is_contiguous(row_patterns(np.asfortranarray(x[:, together])))
    return [*alone, *together] if is_factorial else alone

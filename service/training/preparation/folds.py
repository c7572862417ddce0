"""Turn a split into folds, and say which held-out rows may teach the calibrator and threshold of which."""

from typing import NamedTuple

import numpy as np

from service import notices
from service.algorithms.samples import Samples
from service.algorithms.splits import Fold
from service.errors import InvalidInput
from service.model.card import Split
from service.model.out_of_fold import CrossFit
from service.native.arrays import Floats, Ints
from service.notices import Notice

PARTS_OF_ONE_FOLD = 5
LEAST_TEACHERS = 0.5  # as a share of a period's rows


class Folds(NamedTuple):
    folds: list[Fold]
    cross_fit: CrossFit
    warnings: list[Notice]

    @property
    def measured(self) -> Ints:
        return _tested(self.folds)[self.cross_fit.scored]


def make_folds(split: Split, samples: Samples, seed: int) -> Folds:
    if split.method == "none":
        return Folds([], CrossFit(np.zeros(0, np.int64)), [])
    warnings = []
    if split.test_size is not None:
        folds = [samples.ties.holdout(samples.labels, split.test_size, seed)]
    else:
        assert split.folds is not None
        count = split.folds if split.method == "time" else min(split.folds, _rarest_units(split, samples))
        folds = samples.folds(count, seed)
        if split.method == "time":  # until the first event there is nothing to learn
            folds = [fold for fold in folds if _can_judge(samples, fold.train)]
        warnings += _unmeasured(split, samples)
        if len(folds) < split.folds:
            is_tiny = count < split.folds and split.method != "group"
            wording = notices.FEW_FOLDS_FOR_CLASS if is_tiny else notices.FEW_FOLDS_FOR_BLOCKS
            warnings.append(wording(used=len(folds), asked=split.folds))

    held = _tested(folds)
    cross_fit = CrossFit(np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]))
    if len(folds) == 1 and len(held):
        cross_fit = CrossFit(samples.ties.take(held).deal(samples.labels[held], seed) % PARTS_OF_ONE_FOLD)
    elif folds and samples.ties.times is not None:
        cross_fit = cross_fit._replace(teaches_from=_first_pupils(folds, samples, samples.ties.times))
        if cross_fit.teaches_from is None:
            warnings.append(notices.NO_EARLIER_PERIOD())
    made = Folds(folds, cross_fit, warnings)
    is_learnable = all(len(fold.train) for fold in folds) and len(held) > 1 and np.ptp(cross_fit.parts)
    if not is_learnable or not _can_judge(samples, made.measured):
        raise InvalidInput(
            f"The validation method '{split.method}' holds out too few rows, or only one class; "
            "add rows, or change the method or its settings."
        )
    return made


def _tested(folds: list[Fold]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *(fold.test for fold in folds)])


def _can_judge(samples: Samples, rows: Ints) -> bool:
    return len(rows) > 1 and (not samples.n_classes or bool(np.ptp(samples.labels[rows])))


def _unmeasured(split: Split, samples: Samples) -> list[Notice]:
    """A warning of classes that the figures cannot speak for."""
    count = split.method == "group" and split.column and (_units_by_class(samples) == 1).sum()
    return [notices.CLASSES_IN_ONE_GROUP(column=split.column, count=count)] if count else []


def _units_by_class(samples: Samples) -> Ints:
    units = samples.ties.units
    return samples.sizes if units is None else np.array([len(np.unique(units[rows])) for rows in samples.strata])


def _rarest_units(split: Split, samples: Samples) -> int:
    """How many folds can each be given the rarest class."""
    counts = _units_by_class(samples)
    # With several classes, one that is too tiny for any split should not cost the others their folds.
    counts = counts[counts >= 2]
    if len(counts) >= min(len(samples.sizes), 2):
        return int(counts.min())
    if split.method == "group" and split.column is not None:
        raise InvalidInput(
            f"All the rare rows lie in one group of '{split.column}', so no model can both learn them and be tested on "
            "them; add groups that have such rows or, if the rows are independent, use 'cross_validation'."
        )
    raise InvalidInput(
        "A class has one distinct row, which cannot be both learned from and held out; add rows, or use validation "
        "'none'."
    )


def _first_pupils(folds: list[Fold], samples: Samples, times: Floats) -> Ints | None:
    """For each held-out row, the first period that starts more than the gap after it and has enough to learn from."""
    held, starts = _tested(folds), [times[fold.test].min() for fold in folds]
    first = np.searchsorted(starts, times[held] + samples.ties.gap, "right")
    for period in range(1, len(folds)):
        teachers = held[first <= period]
        if len(teachers) >= LEAST_TEACHERS * len(folds[0].test) and _can_judge(samples, teachers):
            return np.maximum(first, period)
    return None

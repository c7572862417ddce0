"""Turn a job's validation method into folds."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from service.algorithms.arrays import Ints, Matrix
from service.algorithms.samples import Samples
from service.algorithms.splits import Fold, Ties
from service.errors import InvalidInput
from service.model.encoding import DAY
from service.model.schemes import ByGroup, ByTime, Holdout, NoValidation
from service.tables import read_table
from service.training.copies import copy_groups, row_patterns
from service.training.request import Setup
from service.training.target import Source, Target

NOTABLE_COPIES = 0.02


def find_ties(setup: Setup, source: Source, target: Target, x: Matrix) -> tuple[Ties, list[str]]:
    """What every split of these rows must respect, and warnings about it."""
    validation = setup.validation
    if isinstance(validation, NoValidation):
        return Ties(), []
    groups = None
    if setup.copied_rows != "ignore":
        patterns = row_patterns(x)
        groups = patterns if setup.copied_rows == "group" else copy_groups(x, target.y, patterns)
    warnings = [] if groups is None else [_copies_warning(groups, target)]
    if isinstance(validation, ByTime):
        is_date = source.profile.find(validation.column).type == "datetime"
        times = source.numbers(validation.column)[target.rows]
        return Ties(groups, times, validation.gap * (DAY if is_date else 1)), warnings
    if isinstance(validation, ByGroup):
        named = _read_groups(source, source.profile.find(validation.column).name)[target.rows]
        groups = named if groups is None else _merge(named, groups)
    return Ties(groups), warnings


def make_folds(setup: Setup, samples: Samples) -> tuple[list[Fold], list[str]]:
    validation, warnings = setup.validation, []
    if isinstance(validation, NoValidation):
        return [], []
    if isinstance(validation, Holdout):
        folds = [samples.ties.holdout(samples.labels, validation.test_size, setup.seed)]
    else:
        # With several classes, one that is too tiny for any split should not cost the others their folds.
        rarest = samples.sizes[samples.sizes >= 2].min(initial=validation.folds)
        count = validation.folds if isinstance(validation, ByTime) else int(rarest)
        folds = samples.folds(count, setup.seed)
        if len(folds) < validation.folds:
            cause = "the rarest class is tiny" if count < validation.folds else "there are too few groups or periods"
            warnings.append(f"Only {len(folds)} of {validation.folds} folds were used, because {cause}.")
    measured = folds[1:] if isinstance(validation, ByTime) and len(folds) > 1 else folds  # the first only teaches
    held = np.concatenate([np.zeros(0, np.int64), *(test for train, test in measured if len(train))])
    groups = held if samples.ties.groups is None else samples.ties.groups[held]
    if not len(held) or not np.ptp(groups) or (samples.n_classes and not np.ptp(samples.labels[held])):
        raise InvalidInput(
            f"The validation method '{validation.method}' holds out too few rows, or only one class; "
            "add rows, or change the method or its settings."
        )
    return folds, warnings


def _read_groups(source: Source, name: str) -> Ints:
    """A row with no group is a group by itself."""
    codes = read_table(source.path, [name])[name].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _merge(first: Ints, second: Ints) -> Ints:
    """Rows belong together if either grouping says so."""
    offset = int(first.max()) + 1
    size = offset + int(second.max()) + 1
    links = coo_array((np.ones(len(first)), (first, second + offset)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][first], np.int64)


def _copies_warning(groups: Ints, target: Target) -> str:
    originals = np.unique(groups, return_index=True)[1]
    warning = f"Rows that copy another ({len(groups) - len(originals):,}) were never put across a split from it."
    if len(target.classes) == 2 and abs(target.y.mean() - target.y[originals].mean()) > NOTABLE_COPIES:
        warning += " If the file was oversampled, give the true `base_rate`, or upload it without the copies."
    return warning

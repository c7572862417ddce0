"""Divide rows into those that a fit sees and those that test it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from service.native.arrays import Floats, Ints
from service.native.sorting import rising


class Fold(NamedTuple):
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Ties:
    """What a split must respect. It travels with the rows, so that a split inside a method respects it too."""

    groups: Ints | None = None  # the rows of a group stay on one side, unless there are times
    times: Floats | None = None  # training rows come before test rows,
    gap: float = 0.0  # and by more than this
    copies: Ints | None = None  # a row never trains a fit that is tested on its copy

    def take(self, rows: Ints) -> "Ties":
        groups, times, copies = (None if of is None else of[rows] for of in (self.groups, self.times, self.copies))
        return Ties(groups, times, self.gap, copies)  # type: ignore[arg-type]

    @property
    def units(self) -> Ints | None:
        """The sets of rows that are dealt and resampled as one."""
        return self.copies if self.groups is None else self.groups

    def folds(self, labels: Ints, count: int, seed: int) -> list[Fold]:
        """Up to `count` folds; one with no rows on a side is left out."""
        if self.times is None:
            parts = self.deal(labels, seed) % count
            folds = [Fold(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in range(count)]
        else:
            folds = _forward_folds(self.times, count, self.gap)
        if (copies := self.copies) is not None:  # a copy cannot leave its group or period, so it sits the fold out
            folds = [Fold(train[~np.isin(copies[train], copies[test])], test) for train, test in folds]
        return [fold for fold in folds if len(fold.train) and len(fold.test)]

    def holdout(self, labels: Ints, share: float, seed: int) -> Fold:
        turns = self.deal(labels, seed)
        held = np.floor((turns + 1) * share + 0.5) > np.floor(turns * share + 0.5)
        return Fold(np.flatnonzero(~held), np.flatnonzero(held))

    def deal(self, labels: Ints, seed: int) -> Ints:
        """Give each row its turn in a shuffled queue that holds one class after another. A group takes one turn.

        Handing the turns round like cards stratifies them. Scikit-learn's StratifiedGroupKFold loops over the groups
        in Python, which takes minutes when nearly every row is its own group.
        """
        groups = np.arange(len(labels)) if self.units is None else np.unique(self.units, return_inverse=True)[1]
        sizes = np.bincount(groups)
        rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
        rarest = np.full(len(sizes), len(rarity))
        np.minimum.at(rarest, groups, rarity[labels])
        shuffled = np.random.default_rng(seed).permutation(len(sizes))
        turns = np.empty(len(sizes), np.int64)
        turns[shuffled[rising(rarest[shuffled] * len(labels) - sizes[shuffled])]] = np.arange(len(sizes))
        return turns[groups]


def _forward_folds(times: Floats, count: int, gap: float) -> list[Fold]:
    """A first period that only trains, the gap, and `count` periods as large, each tested on what came before it.

    A row with no time is in no fold.
    """
    known = times[~np.isnan(times)]
    if not len(known) or np.ptp(known) <= gap:
        return []
    tested = known[known >= np.quantile(known, (1 - gap / np.ptp(known)) / (count + 1), method="higher") + gap]
    starts = np.unique(np.quantile(tested if len(tested) else known, np.arange(count) / count, method="higher"))
    return [
        Fold(np.flatnonzero(times < start - gap), np.flatnonzero((times >= start) & (times < stop)))
        for start, stop in zip(starts, [*starts[1:], np.inf], strict=True)
    ]

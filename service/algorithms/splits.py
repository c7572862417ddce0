"""Divide rows into those that a fit sees and those that test it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from service.algorithms.arrays import Floats, Ints
from service.algorithms.ordering import rising


class Fold(NamedTuple):
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Ties:
    """What a split must respect. It travels with the rows, so that a split inside a method respects it too."""

    groups: Ints | None = None  # the rows of a group stay on one side
    times: Floats | None = None  # training rows come before test rows,
    gap: float = 0.0  # and by more than this

    def take(self, rows: Ints) -> "Ties":
        groups = None if self.groups is None else self.groups[rows]
        return Ties(groups, None if self.times is None else self.times[rows], self.gap)

    def folds(self, labels: Ints, count: int, seed: int) -> list[Fold]:
        """Up to `count` folds; one with no rows on a side is left out."""
        if self.times is None:
            parts = self.deal(labels, seed) % count
            folds = [Fold(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in range(count)]
        else:
            folds = _forward_folds(self.times, count, self.gap)
            if (groups := self.groups) is not None:  # a group cannot move in time, so its earlier rows sit out
                folds = [Fold(train[~np.isin(groups[train], groups[test])], test) for train, test in folds]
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
        groups = np.arange(len(labels)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        sizes = np.bincount(groups)
        rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
        rarest = np.full(len(sizes), len(rarity))
        np.minimum.at(rarest, groups, rarity[labels])
        shuffled = np.random.default_rng(seed).permutation(len(sizes))
        turns = np.empty(len(sizes), np.int64)
        turns[shuffled[rising(rarest[shuffled] * len(labels) - sizes[shuffled])]] = np.arange(len(sizes))
        return turns[groups]


def _forward_folds(times: Floats, count: int, gap: float) -> list[Fold]:
    """Cut time into `count + 1` periods of about equal size, and test each but the first on what came before it."""
    starts = np.unique(np.quantile(times, np.arange(1, count + 1) / (count + 1), method="higher"))
    return [
        Fold(np.flatnonzero(times < start - gap), np.flatnonzero((times >= start) & (times < stop)))
        for start, stop in zip(starts, [*starts[1:], np.inf], strict=True)
    ]

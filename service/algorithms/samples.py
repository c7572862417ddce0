"""The rows that a method trains on, and the bags that its members draw from them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from service.algorithms.matrix import Columns, Matrix, class_means
from service.algorithms.predictors.design import Design, learn_design
from service.algorithms.splits import Fold, Ties
from service.algorithms.trees.binning import Binned, bin_columns
from service.algorithms.trees.node_rows import class_totals
from service.native.arrays import Floats, Ints

Value = TypeVar("Value")


class Shape(NamedTuple):
    """What is known of a table before it is read."""

    rows: int
    columns: int
    class_sizes: tuple[int, ...]  # empty for regression
    is_constrained: bool = False  # whether any column is monotonic

    @property
    def telling_rows(self) -> int:
        """Those outside the commonest class, or all of a regression's."""
        return self.rows - max(self.class_sizes, default=0)


class Synthetic(NamedTuple):
    x: Matrix
    labels: Ints


class Bag(NamedTuple):
    """A member's training set: indices and weights in place of a copy. A repeated row is a weight."""

    rows: Ints
    weights: Floats  # of the rows, and then of the synthetic rows
    synthetic: Synthetic | None = None
    columns: Ints | None = None  # None is all of them


@dataclass(frozen=True, eq=False)
class Samples:
    """Every class has at least one row. What is derived from the rows is worked out once, however many members ask."""

    cells: Columns
    levels: Ints  # each column's number of categories; 0 for a number
    y: Floats  # class indices, or the values to regress on
    n_classes: int  # 0 for regression
    weights: Floats | None = None
    ties: Ties = field(default_factory=Ties)
    # For each column, 1 if the second class's score or the prediction may only rise along it, -1 if only fall, or 0.
    directions: Ints | None = None  # None if no column is monotonic
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _lock: RLock = field(default_factory=RLock, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def x(self) -> Matrix:
        return self.derived("x", self.cells.gathered)

    def x_of(self, rows: Ints) -> Matrix:
        return self.cells.take(rows).gathered()

    @cached_property
    def labels(self) -> Ints:
        """Each row's class. Regression counts as one class, so that drawing within classes needs no special case."""
        return self.y.astype(np.int64) if self.n_classes else np.zeros(len(self), np.int64)

    @cached_property
    def strata(self) -> list[Ints]:
        return [np.flatnonzero(self.labels == label) for label in range(max(self.n_classes, 1))]

    @cached_property
    def sizes(self) -> Ints:
        return sizes_of(self.strata)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def shape(self) -> Shape:
        class_sizes = tuple(self.sizes.tolist()) if self.n_classes else ()
        return Shape(len(self), len(self.levels), class_sizes, self.directions is not None)

    def derived(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if key not in self._derived:
                self._derived[key] = compute()
            return cast(Value, self._derived[key])

    def binned(self, threads: int = 1) -> Binned:
        return self.derived("binned", lambda: bin_columns(self.cells, self.levels, self.strata, threads))

    def design(self, robust: bool = False) -> Design:
        return self.derived(("design", robust), lambda: learn_design(self.x, self.levels, robust))

    def folds(self, count: int, seed: int) -> list[Fold]:
        return self.ties.folds(self.labels, count, seed)

    def take(self, rows: Ints) -> "Samples":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, cells=self.cells.take(rows), y=self.y[rows], weights=weights, ties=self.ties.take(rows))

    def take_binned(self, rows: Ints) -> "Samples":
        """`take`, for rows that keep these bins instead of finding their own."""
        taken = self.take(rows)
        taken.derived("binned", lambda: self.binned().take(rows))
        return taken

    def whole(self) -> Bag:
        return Bag(np.arange(len(self)), np.ones(len(self)))

    def weigh(self, bag: Bag, *, within_classes: bool = False) -> Bag:
        """Multiply the rows' own weights into a bag's. `within_classes` leaves the bag's balance as it was drawn."""
        if (own := self.weights) is None:
            return bag
        if within_classes:
            own = self.derived("relative", lambda: self.row_weights / class_means(self.row_weights, self.labels))
        weights = bag.weights.copy()
        weights[: len(bag.rows)] *= own[bag.rows]
        return bag._replace(weights=weights)

    def targets_of(self, bag: Bag) -> Floats:
        return self.y[bag.rows] if bag.synthetic is None else np.concatenate([self.y[bag.rows], bag.synthetic.labels])

    def class_counts(self, bag: Bag) -> Floats:
        """How many rows of each class a freshly drawn bag stands for."""
        if not self.n_classes:
            return np.zeros(0)
        counts = class_totals(bag.rows, bag.weights, self.y, self.n_classes)
        if bag.synthetic is not None:
            counts += np.bincount(bag.synthetic.labels, bag.weights[len(bag.rows) :], self.n_classes)
        return counts


def sizes_of(strata: Sequence[Ints]) -> Ints:
    return np.array([len(rows) for rows in strata])

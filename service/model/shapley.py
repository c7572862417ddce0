"""Why a row got its prediction: the Shapley value of each column, against the model's typical row.

A coalition is a set of columns that keep the row's own values while the others take typical ones. A column's
contribution is what the prediction gains when it joins a coalition, averaged over the orders in which columns can join
(baseline Shapley: Sundararajan and Najmi 2020). The gains along any one order add up to the prediction less the typical
row's, so their average does too. Only predictions are needed, so this serves every kind of model.
"""

from math import comb
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from service.model.model import Model
from service.native.arrays import Flags, Floats, Ints
from service.native.threads import in_threads

MOST_EXACT_COLUMNS = 10
COALITIONS = 2**MOST_EXACT_COLUMNS  # about as many are tried for a wider table
LEAST_ORDERS = 8


class Reasons(NamedTuple):
    outputs: Ints  # for each row, the class whose probability is explained
    baselines: Floats  # for each row, that output for the typical row
    contributions: Floats  # rows by columns

    def strongest(self, count: int) -> tuple[Ints, Floats]:
        """For each row, the columns that moved it furthest either way, and their contributions."""
        columns = np.argsort(-np.abs(self.contributions), axis=1, kind="stable")[:, :count]
        return columns, np.take_along_axis(self.contributions, columns, axis=1)


class Coalitions(Protocol):
    """Numbered from 0, which is the empty one."""

    count: int

    def members(self, numbers: Ints) -> Flags:
        """Columns by coalitions."""

    def share_out(self, worth: Floats) -> Floats:
        """Each column's contribution, given the prediction for every coalition."""


class EveryCoalition:
    """The exact values. A coalition's number has a bit for each column."""

    def __init__(self, columns: int) -> None:
        self.count = 2**columns
        self._bits = 1 << np.arange(columns)[:, None]
        self._without = np.array([np.flatnonzero(~joined) for joined in self.members(np.arange(self.count))])
        by_size = np.array([1 / (columns * comb(columns - 1, size)) for size in range(columns)])
        self._weights = by_size[self.members(np.arange(self.count)).sum(axis=0)[self._without]]

    def members(self, numbers: Ints) -> Flags:
        return np.asarray(numbers & self._bits != 0)

    def share_out(self, worth: Floats) -> Floats:
        return np.asarray(((worth[self._without | self._bits] - worth[self._without]) * self._weights).sum(axis=1))


class SampledOrders:
    """An estimate from fixed random orders, each also reversed, which is exact for interactions of two columns."""

    def __init__(self, columns: int) -> None:
        self._steps = columns + 1
        pairs = max(COALITIONS // self._steps, LEAST_ORDERS) // 2
        # Unlike the newer generators, RandomState gives the same numbers in every release of numpy.
        turns = np.random.RandomState(0).random_sample((columns, pairs)).argsort(axis=0)
        self._turns = np.hstack([turns, columns - 1 - turns])  # when each column joins, in each order
        self.count = 2 * pairs * self._steps

    def members(self, numbers: Ints) -> Flags:
        order, size = np.divmod(numbers, self._steps)
        return np.asarray(self._turns[:, order] < size)

    def share_out(self, worth: Floats) -> Floats:
        gains = np.diff(worth.reshape(-1, self._steps)).T
        return np.asarray(np.take_along_axis(gains, self._turns, axis=0).mean(axis=1))


def coalitions_of(model: Model) -> Coalitions:
    columns = len(model.columns)
    return EveryCoalition(columns) if columns <= MOST_EXACT_COLUMNS else SampledOrders(columns)


def explain(model: Model, table: pa.Table, values: Floats, threads: int = 1) -> Reasons:
    """Explain the positive class's probability, the label's if there are more classes, or the predicted number.

    `values` are the table's predictions. Each row is worked out alone, so its batch cannot change its reasons.
    """
    owners, coalitions = np.array(model.encoder.owners), coalitions_of(model)
    rows = model.encoder.read_table(table)[0][:, : len(owners)]
    outputs = model.decide(values) if values.shape[1] > 2 else np.full(len(rows), model.positive)
    chunks = np.array_split(np.arange(coalitions.count), -(-coalitions.count // model.encoder.chunk_rows))
    baselines, contributions = np.empty(len(rows)), np.empty((len(rows), len(model.columns)))

    def worth_of(numbers: Ints, row: int) -> Floats:
        x = np.empty((len(numbers), model.encoder.width), order="F")
        x.T[: len(owners)] = np.where(
            coalitions.members(numbers)[owners], rows[row, :, None], model.typical_row[:, None]
        )
        return model.score(model.encoder.derive(x))[:, outputs[row]]

    def explain_row(row: int) -> None:
        worth = np.concatenate([worth_of(numbers, row) for numbers in chunks])
        baselines[row], contributions[row] = worth[0], coalitions.share_out(worth)

    in_threads(explain_row, range(len(rows)), threads if len(rows) > 1 else 1)
    return Reasons(outputs, baselines, contributions)

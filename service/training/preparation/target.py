"""Read what a job is to predict, and how much each row counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from service import notices
from service.model.encoding import as_numbers
from service.native.arrays import Flags, Floats, Ints
from service.notices import Notice
from service.tables import ColumnProfile, StoredDataset, read_labels
from service.training.request import Population

CELLS_PER_READ = 4_000_000


class Source(StoredDataset):
    """The dataset that a job works on."""

    def numbers(self, name: str) -> Floats:
        return as_numbers(self.table[self.column(name).name])

    def codes(self, name: str) -> Ints:
        """A number for each value. A row that has none gets a number of its own."""
        encoded = self.table[self.column(name).name].combine_chunks().dictionary_encode()
        codes = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
        codes[codes < 0] = len(encoded.dictionary) + np.arange(encoded.null_count)
        return np.asarray(codes)


@dataclass(frozen=True)
class TargetValues:
    rows: Ints  # those that have a label
    y: Floats
    classes: list[str]  # empty for regression
    warnings: list[Notice]
    stands_for: Floats | None = None  # in a sample, how many of the dataset's rows each one does

    def without(self, unwanted: Flags) -> "TargetValues":
        stands_for = None if self.stands_for is None else self.stands_for[~unwanted]
        return replace(self, rows=self.rows[~unwanted], y=self.y[~unwanted], stands_for=stands_for)

    def count(self, rows: Flags | slice = slice(None)) -> int:
        """How many of the dataset's rows these stand for."""
        return len(self.y[rows]) if self.stands_for is None else round(self.stands_for[rows].sum())

    def with_warning(self, warning: Notice) -> "TargetValues":
        return replace(self, warnings=[*self.warnings, warning])


def read_target(source: Source, column: ColumnProfile, has_classes: bool) -> TargetValues:
    if not has_classes:
        return labelled_rows(column.name, source.numbers(column.name), [])
    labels = read_labels(source.table, column)
    return labelled_rows(column.name, np.where(labels.codes < 0, np.nan, labels.codes), labels.classes, labels.warnings)


def labelled_rows(name: str, y: Floats, classes: list[str], warnings: Sequence[Notice] = ()) -> TargetValues:
    """`y` is NaN where a row has no label."""
    rows = np.flatnonzero(~np.isnan(y))
    target = TargetValues(rows, y[rows], classes, list(warnings))
    unlabelled = notices.UNLABELLED_ROWS(column=name, count=len(y) - len(rows), total=len(y))
    return target.with_warning(unlabelled) if len(rows) < len(y) else target


def true_weights(population: Population, source: Source, target: TargetValues, positive: int) -> Floats:
    """How many real rows each row stands for. Under a base rate the positive rows keep their count."""
    column = population.weight_column
    weights = np.ones(len(target.y)) if column is None else source.numbers(column)[target.rows]
    if target.stands_for is not None:
        weights *= target.stands_for
    if population.base_rate is not None:
        is_positive, odds = target.y == positive, population.base_rate / (1 - population.base_rate)
        weights[~is_positive] *= weights[is_positive].sum() / odds / weights[~is_positive].sum()
    return weights


def read_amounts(names: list[str], source: Source, target: TargetValues) -> dict[str, Floats]:
    """The columns that a cost rule names. A missing value costs the column's median, and a refund costs its size."""
    amounts = {name: np.abs(source.numbers(name)[target.rows]) for name in names}
    return {name: np.nan_to_num(values, nan=_median(values, target.stands_for)) for name, values in amounts.items()}


def _median(values: Floats, stands_for: Floats | None) -> float:
    known = ~np.isnan(values)
    if not known.any():
        return 0.0
    if stands_for is None:
        return float(np.median(values[known]))
    return float(np.quantile(values[known], 0.5, weights=stands_for[known], method="inverted_cdf"))

"""A dataset and a job's setup, made ready to train on. The same inputs give the same problem on any machine."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from service.algorithms.arrays import Columns, Floats, Ints, Matrix, class_means
from service.algorithms.samples import Samples
from service.algorithms.splits import Fold
from service.model.card import ColumnNote
from service.model.encoding import Encoder, Feature, as_numbers, learn_feature
from service.model.rules import cost_columns
from service.tables import ColumnProfile, read_table
from service.training.checks import find_label, task_of
from service.training.copies import row_patterns
from service.training.folds import find_ties, make_folds
from service.training.protection import ROW_NUMBER, choose_columns, is_counter
from service.training.request import Setup
from service.training.target import Source, Target, read_amounts, read_target, true_weights

CELLS_PER_READ = 4_000_000
FEW_RARE_ROWS = 20
TYPICAL_CELLS, TYPICAL_ROWS = 200_000, (100, 1_000)  # the sample that the typical row comes from


@dataclass(frozen=True, eq=False)
class Problem:
    request: Setup
    target: str
    classes: list[str]  # empty for regression
    positive: int  # matters only with two classes
    encoder: Encoder
    samples: Samples
    typical_row: Floats
    weights: Floats  # how many real rows each row stands for
    amounts: dict[str, Floats]
    folds: list[Fold]
    left_out: list[ColumnNote]
    warnings: list[str]

    def without_features(self) -> "Problem":
        """For the work after the fits, which can use the room that the matrix takes."""
        no_columns = Columns(np.empty((len(self.samples), 0)))
        return replace(self, samples=replace(self.samples, cells=no_columns, levels=self.samples.levels[:0]))


def prepare(source: Source, request: Setup) -> Problem:
    column = source.profile.find(request.target)
    target = read_target(source, column, task_of(request, column) == "classification")
    columns, left_out = choose_columns(request, source.profile)
    encoder, x = _read_features(source, columns, target)
    if counters := _copied_counters(request, columns, x):
        left_out += [ColumnNote(name=counter.name, reason=ROW_NUMBER) for counter in counters]
        encoder, x = _read_features(source, [kept for kept in columns if kept not in counters], target)

    ties, tie_warnings = find_ties(request, source, target, x)
    samples = Samples(Columns(x), encoder.levels, target.y, len(target.classes), ties=ties)
    positive = _positive(request, target.classes, samples)
    weights = true_weights(request, source, target, positive)
    if request.weight_column is not None:
        # A class's overall weight is for the calibrator to apply. In the fit it would undo the resampling.
        samples = replace(samples, weights=weights / class_means(weights, samples.labels))
    folds, fold_warnings = make_folds(request, samples)
    return Problem(
        request=request,
        target=column.name,
        classes=target.classes,
        positive=positive,
        encoder=encoder,
        samples=samples,
        typical_row=_typical_row(x[:, : len(encoder.features)], encoder.levels),
        weights=weights,
        amounts=read_amounts(cost_columns(request.threshold), source, target),
        folds=folds,
        left_out=left_out,
        warnings=[*target.warnings, *_size_warnings(samples), *tie_warnings, *fold_warnings],
    )


def _read_features(source: Source, columns: list[ColumnProfile], target: Target) -> tuple[Encoder, Matrix]:
    """A few columns at a time, so that the table is never in memory beside the matrix."""
    schema = [column.column() for column in columns]
    width = Encoder([Feature(column=column) for column in schema]).width
    x, features = np.empty((len(target.rows), width), order="F"), list[Feature]()
    step = max(CELLS_PER_READ // source.profile.rows, 1)
    for start in range(0, len(columns), step):
        table = read_table(source.path, [column.name for column in columns[start : start + step]])
        if len(target.rows) < table.num_rows:
            table = table.take(target.rows)
        for column in schema[start : start + step]:
            feature = learn_feature(column, table[column.name])
            categories = None if feature.categories is None else pa.array(feature.categories, pa.string())
            x[:, len(features)] = as_numbers(table[column.name], categories)
            features.append(feature)
    encoder = Encoder(features)
    return encoder, encoder.derive(x)


def _copied_counters(request: Setup, columns: list[ColumnProfile], x: Matrix) -> list[ColumnProfile]:
    """Row numbers that the profile could not tell, because they were copied along with their rows."""
    suspects = [
        column
        for column in columns
        if column.distinct >= len(x) / 3 and is_counter(column, column.distinct) and column.name not in request.include
    ]
    if not suspects or len(suspects) == len(columns):
        return []
    distinct_rows = int(row_patterns(x).max()) + 1
    return [column for column in suspects if distinct_rows < len(x) and is_counter(column, distinct_rows)]


def _typical_row(x: Matrix, levels: Ints) -> Floats:
    """The median of each number, and the commonest category, whose code is 0."""
    rows, columns = x.shape
    ordered = np.sort(x[:: 1 + rows // np.clip(TYPICAL_CELLS // columns, *TYPICAL_ROWS)], axis=0)
    medians = ordered[np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0) // 2, np.arange(columns)]
    return np.where(levels[:columns] > 0, 0.0, medians)


def _positive(request: Setup, classes: list[str], samples: Samples) -> int:
    if request.positive_label is not None:
        return find_label(request.positive_label, classes) or 0
    return int(len(classes) == 2 and samples.sizes[1] <= samples.sizes[0])


def _size_warnings(samples: Samples) -> list[str]:
    rarest = int(samples.sizes.min())
    if not samples.n_classes or rarest >= FEW_RARE_ROWS:
        return []
    return [f"The rarest class has very few rows ({rarest}), so the model and its metrics are very uncertain."]

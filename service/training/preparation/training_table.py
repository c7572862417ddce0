"""The labelled rows of a dataset as a matrix, before anything is known of how they depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from service import notices
from service.algorithms.fitting import FitContext
from service.algorithms.matrix import Columns, Matrix, class_means
from service.algorithms.samples import Samples
from service.algorithms.sampling.importance_sampling import (
    PILOT_ROWS,
    Sample,
    draw_sample,
    hard_sample,
    learn_hardness,
    remoteness,
)
from service.algorithms.splits import Ties
from service.model.card import ColumnNote
from service.model.encoding import Encoder, Feature, as_numbers, bare_feature, learn_feature
from service.native.arrays import Flags, Floats, Ints, Singles
from service.notices import Notice
from service.tables import ColumnProfile
from service.training.preparation.column_selection import (
    ROW_NUMBER,
    choose_columns,
    is_counter,
    nothing_to_learn_from,
    resolve_names,
)
from service.training.preparation.duplicates import copy_groups, oversampled_copies, row_patterns
from service.training.preparation.streaming import SampledSource, stream_hardness, streamed_size
from service.training.preparation.target import CELLS_PER_READ, Source, TargetValues, read_target, true_weights
from service.training.preparation.text_codes import forget_text_codes, text_codes, with_long_texts_twice
from service.training.request import Setup
from service.training.request_checks import find_label, task_of

NOTABLE_SHIFT = 0.02  # in a class's share
MOST_COPIES = 3  # of a row, on average, for its number to be recognised


@dataclass(frozen=True, eq=False)
class TrainingTable:
    source: Source
    setup: Setup
    target: TargetValues
    encoder: Encoder
    x: Matrix
    left_out: list[ColumnNote]
    ties: Ties = field(default_factory=Ties)

    @cached_property
    def samples(self) -> Samples:
        return Samples(Columns(self.x), self.encoder.levels, self.target.y, len(self.target.classes), ties=self.ties)

    @cached_property
    def positive(self) -> int:
        if self.setup.positive_label is not None:
            return find_label(self.setup.positive_label, self.target.classes) or 0
        return int(len(self.target.classes) == 2 and 2 * self.target.count(self.target.y == 1) <= self.target.count())

    @cached_property
    def weights(self) -> Floats:
        return true_weights(self.setup, self.source, self.target, self.positive)

    @cached_property
    def included(self) -> set[str]:
        """A monotonic column too is learned from as it is: the hours or weekdays of a clock would have no direction."""
        return resolve_names([*self.setup.include, *self.setup.monotonic], self.source.profile)

    @property
    def text_names(self) -> set[str]:
        return {self.encoder.columns[index].name for index in self.encoder.texts}

    @property
    def other_columns(self) -> list[ColumnProfile]:
        """All but the target and the weights. One that is no feature may still tie rows together."""
        profile = self.source.profile
        roles = resolve_names(list(filter(None, (self.setup.target, self.setup.weight_column))), profile)
        return [column for column in profile.columns if column.name not in roles]

    def numbers(self, name: str) -> Floats:
        return self.source.numbers(name)[self.target.rows]

    def codes(self, name: str) -> Ints:
        return self.source.codes(name)[self.target.rows]

    def matrix_columns(self, names: Sequence[str]) -> list[int]:
        """The columns of `x` that depend on any of these."""
        features = [index for index, column in enumerate(self.encoder.columns) if column.name in names]
        return [column for feature in features for column in self.encoder.columns_of(feature)]

    def with_warning(self, warning: Notice) -> "TrainingTable":
        return replace(self, target=self.target.with_warning(warning))

    def without_rows(self, unwanted: Flags) -> "TrainingTable":
        rows, target = np.flatnonzero(~unwanted), self.target.without(unwanted)
        return replace(self, target=target, x=Columns(self.x, rows).gathered(), ties=self.ties.take(rows))

    def sampled(self, size: int, threads: int) -> "TrainingTable":
        samples = replace(self.samples, weights=self.target.stands_for)
        stakes = _stakes(self.source, self.setup, self.target, samples.labels)
        rows, weights = hard_sample(samples, size, FitContext(self.setup.seed, threads), stakes)
        unwanted = np.ones(len(samples), np.bool_)
        unwanted[rows] = False
        kept = self.without_rows(unwanted)
        return replace(kept, target=replace(kept.target, stands_for=weights))

    def without_empty_classes(self) -> "TrainingTable":
        present, labels = np.unique(self.samples.labels, return_inverse=True)
        classes = [self.target.classes[label] for label in present]
        return replace(self, target=replace(self.target, y=labels.astype(np.float64), classes=classes))

    def without_features(self) -> "TrainingTable":
        """For work on the labels alone, which should not copy the matrix."""
        return replace(self, encoder=Encoder([]), x=self.x[:, :0])

    def with_features(self, features: Sequence[Feature], left_out: Sequence[ColumnNote]) -> "TrainingTable":
        """`features` replace those of the same name, and the columns of `left_out` go."""
        if not features and not left_out:
            return self
        changes: dict[str, Feature | None] = {feature.column.name: feature for feature in features}
        changes |= {note.name: None for note in left_out}
        kept = {i: new for i, old in enumerate(self.encoder.features) if (new := changes.get(old.column.name, old))}
        if not kept:
            raise nothing_to_learn_from([*left_out])
        encoder = Encoder(list(kept.values()))
        x = np.empty((len(self.x), encoder.width), order="F")
        for place, (index, feature) in enumerate(kept.items()):
            x[:, place] = self.numbers(feature.column.name) if feature.parts else self.x[:, index]
        return replace(self, encoder=encoder, x=encoder.derive(x), left_out=[*self.left_out, *left_out])


def read_training_table(source: Source, setup: Setup, threads: int = 1) -> TrainingTable:
    column = source.column(setup.target)
    target = read_target(source, column, task_of(setup, column) == "classification")
    columns, left_out = choose_columns(setup, source.profile, lambda name: source.table[name])
    if setup.rows_needed != "all" and (size := streamed_size(len(target.y), len(columns))):
        source, target = _streamed(source, setup, columns, target, size, threads)
    table = TrainingTable(source, setup, target, *_read_features(source, columns, target), left_out)
    table = table.with_features([], _copied_counters(table, columns))
    table = _settle_copies(table) if setup.is_validated and setup.copied_rows != "ignore" else table
    forget_text_codes(table.x, table.encoder)
    return table


def _streamed(
    source: Source, setup: Setup, columns: list[ColumnProfile], target: TargetValues, size: int, threads: int
) -> tuple[Source, TargetValues]:
    """A sample in place of the dataset. It is large enough to show how the rows depend on each other."""
    context = FitContext(setup.seed, threads)
    labels = target.y.astype(np.int64) if target.classes else np.zeros(len(target.y), np.int64)

    def drawn(sample: Sample) -> tuple[Source, TargetValues]:
        kept = replace(target, rows=np.arange(len(sample.rows)), y=target.y[sample.rows], stands_for=sample.weights)
        return SampledSource.of(source, target.rows[sample.rows]), kept

    columns = [column for column in columns if column.type != "text"]
    if setup.rows_needed == "even_sample":
        return drawn(draw_sample(labels, size, context.rng(2)))
    stakes = _stakes(source, setup, target, labels)
    if not (target.classes and columns):
        return drawn(
            draw_sample(labels, size, context.rng(2), None if target.classes else remoteness(target.y), stakes)
        )
    few, their_target = drawn(draw_sample(labels, PILOT_ROWS, context.rng(2)))
    encoder, x = _read_features(few, columns, their_target)
    hardness = learn_hardness(Samples(Columns(x), encoder.levels, their_target.y, len(target.classes)), context)
    judged = stream_hardness(source, encoder, hardness, target.rows, labels, threads)
    return drawn(draw_sample(labels, size, context.rng(3), judged + judged.mean(), stakes))  # so half is drawn evenly


def _stakes(source: Source, setup: Setup, target: TargetValues, labels: Ints) -> Singles | None:
    """A sample must not miss the rows that weigh most. Half of a claim is even, since rows are counted as well."""
    if setup.weight_column is None:
        return None
    given = source.numbers(setup.weight_column)[target.rows]
    return (1 + given / class_means(given, labels, target.stands_for)).astype(np.float32)


def _read_features(source: Source, columns: list[ColumnProfile], target: TargetValues) -> tuple[Encoder, Matrix]:
    """A few columns at a time, so that the table is never in memory beside the matrix."""
    schema = [column.column() for column in columns]
    width = Encoder([bare_feature(column) for column in schema]).width
    x, features = np.empty((len(target.rows), width), order="F"), list[Feature]()
    step = max(CELLS_PER_READ // source.profile.rows, 1)
    for start in range(0, len(columns), step):
        table = source.table.select([column.name for column in columns[start : start + step]])
        if len(target.rows) < table.num_rows:
            table = table.take(target.rows)
        for column in schema[start : start + step]:
            feature = learn_feature(column, table[column.name])
            categories = None if feature.categories is None else pa.array(feature.categories, pa.string())
            cells = table[column.name]
            x[:, len(features)] = text_codes(cells) if feature.text else as_numbers(cells, categories)
            features.append(feature)
    encoder = Encoder(features)
    return encoder, encoder.derive(x)


def _copied_counters(table: TrainingTable, columns: list[ColumnProfile]) -> list[ColumnNote]:
    """Row numbers that the profile could not tell, because they were copied along with their rows."""
    suspects = [c for c in columns if is_counter(c, c.distinct) and c.distinct >= len(table.x) / MOST_COPIES]
    suspects = [column for column in suspects if column.name not in table.included]
    if not suspects or len(suspects) == len(columns):
        return []
    distinct_rows = int(row_patterns(table.x).max()) + 1
    counters = [column for column in suspects if distinct_rows < len(table.x) and is_counter(column, distinct_rows)]
    return [ColumnNote(name=column.name, reason=ROW_NUMBER) for column in counters]


def _settle_copies(table: TrainingTable) -> TrainingTable:
    """Count the rows of an oversampled class once, and tie any other copy to its original."""
    patterns, is_detected = row_patterns(table.x), table.setup.copied_rows == "detect"
    if patterns.max() + 1 == len(patterns):
        return table
    # Weights already say what each copy is worth, and a sample has lost the copies of its common rows.
    if is_detected and table.target.classes and table.setup.weight_column is None and table.target.stands_for is None:
        surplus = oversampled_copies(table.x, table.samples.labels, patterns)
        if surplus.any():
            table, patterns = table.without_rows(surplus), patterns[~surplus]
            table = table.with_warning(notices.OVERSAMPLED(count=surplus.sum()))
    x = with_long_texts_twice(table.x, table.encoder)
    groups = copy_groups(x, table.target.y, patterns) if is_detected else patterns
    if groups is None:
        return table
    table, originals = replace(table, ties=Ties(copies=groups)), np.unique(groups, return_index=True)[1]
    y = table.target.y
    is_lopsided = len(table.target.classes) == 2 and abs(y.mean() - y[originals].mean()) > NOTABLE_SHIFT
    return table.with_warning(
        (notices.LOPSIDED_COPIES if is_lopsided else notices.COPIES)(count=len(y) - len(originals))
    )

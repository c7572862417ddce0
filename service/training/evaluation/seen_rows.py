"""Find the rows of a table that a model was trained on, by comparing the table with its training dataset.

A row is a training row if its features are the same, and either the ids and times that both tables have are the same
too, or `row_origins` rules out coincidence. Its label may have changed since.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from service.errors import InvalidInput
from service.model import Model, ModelCard
from service.model.encoding import as_numbers
from service.native.arrays import Flags, Floats, Ints
from service.tables import MAX_CLASSES, Column, ColumnProfile, DatasetRows
from service.tables.column_matching import candidates, locate
from service.tables.decoding.numerals import LARGEST_EXACT_INTEGER
from service.training.evaluation.row_origins import (
    NOWHERE,
    Codes,
    PairedLabels,
    Patterns,
    chance_disagreements,
    find_origins,
)
from service.training.preparation.column_selection import is_counter
from service.training.preparation.duplicates import NATURAL_DISAGREEMENT
from service.training.preparation.target import CELLS_PER_READ, Source, TargetValues, read_target

SINGLE_PRECISION_BITS = 24
NEARLY_UNIQUE = 0.9  # values for each row
MOST_NAMESAKES = 3
RELABELLED = 0.5  # how far labels may have changed since, where 1 is as far as those of unrelated rows differ
EDITED = 0.2  # the share of re-uploaded rows in which a column such as `updated_at` may have changed


class Overlap(NamedTuple):
    """Each has a flag for each labelled row of the table."""

    seen: Flags
    undecided: Flags  # equal to a training row, as fresh rows would be too


class _Identifier(NamedTuple):
    """A column that both tables have and the model does not use, and that tells rows apart."""

    codes: Codes
    is_unique: bool
    is_counter: bool

    @classmethod
    def of(cls, column: ColumnProfile, codes: Codes) -> "_Identifier":
        rows, counts = len(codes.old), np.bincount(codes.old)
        is_unique = len(counts) >= NEARLY_UNIQUE * rows
        if is_unique:  # then a value that many rows have is missing or a placeholder, and names none of them
            codes = Codes(codes.old, np.where(counts[codes.new] > MOST_NAMESAKES, NOWHERE, codes.new))
        return cls(codes, is_unique, column.row_names or is_counter(column, rows))

    @property
    def overlaps(self) -> bool:
        return bool((self.codes.new != NOWHERE).any())


def trained_rows(card: ModelCard, training: Source) -> TargetValues:
    """The rows of its training dataset that a model learned from, with their labels."""
    target, split = read_target(training, training.column(card.target), card.classes is not None), card.validation
    if split.clock is None or split.ripe_until is None:
        return target
    return target.without(training.numbers(split.clock)[target.rows] > split.ripe_until)


def find_overlap(model: Model, training: Source, source: Source, target: TargetValues) -> Overlap:
    """`target` is the truth in `source`, numbered as the model numbers it."""
    labels = PairedLabels(_by_row(trained_rows(model.card, training), training), _by_row(target, source))
    if source.path == training.path:
        origins, undecided = np.arange(source.profile.rows), np.zeros(source.profile.rows, np.bool_)
    else:
        origins, undecided = _trace(model, training, source, labels)
    seen = (origins != NOWHERE) & ~np.isnan(labels.old[origins])
    return Overlap(seen[target.rows], undecided[target.rows])


def _by_row(target: TargetValues, source: Source) -> Floats:
    labels = np.full(source.profile.rows, np.nan)
    labels[target.rows] = _rounded(target.y)
    return labels


def _trace(model: Model, training: Source, source: Source, labels: PairedLabels) -> tuple[Ints, Flags]:
    """The training row that each row is, and the rows that the evidence leaves open."""
    origins, none = np.full(source.profile.rows, NOWHERE), np.zeros(source.profile.rows, np.bool_)
    features = Patterns.without_columns(training.profile.rows, source.profile.rows)
    for column in _read_codes(model.columns, training, source):
        features = features.with_column(column)
        if (features.codes.new == NOWHERE).all():  # as most fresh tables are after a column or two
            return origins, none

    identifiers = [each for each in _identifiers(model, training, source) if not _was_renumbered(each, features)]
    shared = [each for each in identifiers if each.overlaps]
    # A counter may have been started anywhere, but another id or time that is new in every row speaks for new rows.
    is_disputed = any(not (each.overlaps or each.is_counter) for each in identifiers)
    # An export may rewrite any identifier, so rows are also sought with fewer of them, and with none.
    keys = [shared, *([each] for each in shared if len(shared) > 1), *([[]] if shared else [])]
    undecided = none
    for key in keys:
        patterns = features
        for identifier in key:
            patterns = patterns.with_column(identifier.codes)
        if any(identifier.is_unique for identifier in key):
            found = patterns.codes.examples(~np.isnan(labels.old))
        else:
            found = find_origins(patterns, labels)
        if key is shared and len(shared) == len(identifiers):
            undecided = patterns.codes.new != NOWHERE
        found[origins != NOWHERE] = NOWHERE
        if (key is shared and not is_disputed) or _outweighs_identifiers(found, origins, labels):
            origins = np.maximum(origins, found)
    return origins, undecided & (origins == NOWHERE)


def _outweighs_identifiers(found: Ints, origins: Ints, labels: PairedLabels) -> bool:
    """Whether rows are training rows although an id or a time differs, and not the same customers a month later."""
    rows = np.flatnonzero(found != NOWHERE)
    if len(rows) <= EDITED * (origins != NOWHERE).sum():
        return True
    new, old = labels.new[rows], labels.old[found[rows]]
    has_both = ~np.isnan(new + old)
    by_chance = chance_disagreements(new[has_both], labels.old[~np.isnan(labels.old)])
    return bool((new != old)[has_both].sum() <= RELABELLED * by_chance)


def _was_renumbered(identifier: _Identifier, features: Patterns) -> bool:
    """Whether the same value names different rows in the two tables, as in an index that each export starts afresh."""
    if not identifier.is_unique:
        return False
    has_namesake = identifier.codes.new != NOWHERE
    differs = has_namesake & (features.codes.joined(identifier.codes).new == NOWHERE)
    by_chance = chance_disagreements(features.codes.new[has_namesake], features.codes.old)
    return bool(differs.sum() > NATURAL_DISAGREEMENT * by_chance)


def _identifiers(model: Model, training: Source, source: Source) -> Iterator[_Identifier]:
    card, rows, stored = model.card, training.profile.rows, training.profile.columns
    used = {card.target, *(column.name for column in model.columns)}
    split = card.validation.column
    matches = candidates([column.name for column in stored], [column.name for column in source.profile.columns])
    for column, positions in zip(stored, matches, strict=True):
        if len(positions) == 1 and column.name not in used and (column.name == split or _identifies(column, rows)):
            with suppress(InvalidInput):  # the two tables hold different things under this name
                (codes,) = _read_codes([column.column()], training, source)
                yield _Identifier.of(column, codes)


def _identifies(column: ColumnProfile, rows: int) -> bool:
    """A score or a status that the job excluded does not, nor does a date that only the rare rows have."""
    if column.missing > rows / 2 or (column.type == "number" and not column.whole):
        return False
    return column.type == "datetime" or column.distinct > min(MAX_CLASSES, rows / 2)


def _read_codes(columns: Sequence[Column], training: Source, source: Source) -> Iterator[Codes]:
    """A few columns at a time, so that neither table is ever in memory."""
    names = [column.name for column in source.profile.columns]
    renamed = [
        column.model_copy(update={"name": names[position]})
        for column, position in zip(columns, locate(columns, names), strict=True)
    ]
    step = max(CELLS_PER_READ // (training.profile.rows + source.profile.rows), 1)
    for start in range(0, len(columns), step):
        old, new = (
            pa.concat_tables(batch.table for batch in DatasetRows(table, schema[start : start + step]))
            for table, schema in ((training, columns), (source, renamed))
        )
        for old_cells, new_cells in zip(old.columns, new.columns, strict=True):
            yield Codes.of(_comparable(old_cells), _comparable(new_cells))


def _comparable(cells: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Only as precise as every format is: times to the second, and fractions to single precision."""
    if pa.types.is_string(cells.type):
        return cells
    numbers = as_numbers(cells)
    return pa.array(np.floor(numbers) if pa.types.is_timestamp(cells.type) else _rounded(numbers), from_pandas=True)


def _rounded(numbers: Floats) -> Floats:
    """A whole number may be an id, and keeps every digit."""
    mantissas, exponents = np.frexp(numbers)
    rounded = np.ldexp(np.rint(mantissas * 2**SINGLE_PRECISION_BITS), exponents - SINGLE_PRECISION_BITS)
    is_whole = (numbers == np.rint(numbers)) & (np.abs(numbers) <= LARGEST_EXACT_INTEGER)
    return np.where(is_whole, numbers, rounded) + 0.0  # -0.0 becomes 0.0

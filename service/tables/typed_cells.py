"""A dataset's typed table as a source of cells, and how far it can stand in for the uploaded file."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.errors import InvalidInput
from service.tables.arrow_file import StoredDataset, known_values
from service.tables.decoding.categories import meaning
from service.tables.decoding.cells import is_missing
from service.tables.decoding.dates import POSIX_FIRST_YEAR
from service.tables.decoding.numerals import find_numeral, write_number
from service.tables.formats.raw import Loader, Part, RawTable
from service.tables.schema import Column, ColumnProfile, ReadOptions

_PART_CELLS = 2_000_000
_WORDS = ("category", "text")


def gives_same_values(stored: ColumnProfile, wanted: Column, options: ReadOptions) -> bool:
    """Whether a typed column, decoded as `wanted`, is sure to be what the file's cells would give."""
    if set(stored.gap_words) - {*wanted.gap_words, *options.gap_words}:
        return False
    if wanted.type in _WORDS:
        lost_words = stored.missing and (set(wanted.kept_words) - set(stored.kept_words))
        if stored.type in _WORDS:
            return not lost_words and (not stored.merged or stored.spellings == wanted.spellings)
        # Whole numbers match their categories however they were spelled, unless two categories are one number.
        meanings = set(map(meaning, wanted.spellings))
        is_bare = stored.whole and not (stored.unit or stored.grouped) and stored.decimal == "."
        return is_bare and 0 < len(meanings) == len(wanted.spellings) and not any(map(is_missing, wanted.spellings))
    if stored.type != wanted.type:
        return False
    if wanted.type == "datetime":
        return stored.date_order in (None, options.date_order or wanted.date_order) and _has_same_century(
            stored, wanted
        )
    return _has_same_mark(stored, wanted) and _has_same_unit(stored, wanted)


def _has_same_century(stored: ColumnProfile, wanted: Column) -> bool:
    first = wanted.first_year or POSIX_FIRST_YEAR
    ends = [int(end[:4]) for end in (stored.minimum, stored.maximum) if isinstance(end, str)]
    return stored.first_year == first or all(first <= year < first + 100 for year in ends)


def _has_same_mark(stored: ColumnProfile, wanted: Column) -> bool:
    if stored.decimal == wanted.decimal == "." and not stored.grouped:
        return True
    return (stored.decimal, stored.grouped, stored.delimiter) == (wanted.decimal, wanted.grouped, wanted.delimiter)


def _has_same_unit(stored: ColumnProfile, wanted: Column) -> bool:
    """A missing value such as `>600` or `0 kg` must be one in both, which only its text would show."""
    if any(find_numeral(word) for word in set(wanted.gap_words) - set(stored.gap_words)):
        return False
    return not stored.unit or (stored.unit == wanted.unit and (stored.unit != "%" or stored.shares == wanted.shares))


def require_recoverable(stored: ColumnProfile, wanted: Column) -> None:
    """For a dataset without its file: refuses a column whose typing lost what the model needs."""
    if stored.unit and wanted.unit and stored.unit != wanted.unit:
        raise InvalidInput(f"Column '{stored.name}' has another unit than in the training data; convert it first.")
    if wanted.type in _WORDS and stored.type not in _WORDS:
        lost_words = set(stored.gap_words) - set(wanted.gap_words)
        is_lost = bool(lost_words or (stored.missing and any(map(is_missing, wanted.spellings))))
    elif wanted.type == "datetime":
        is_lost = stored.ambiguous and wanted.date_order not in (None, stored.date_order)
    else:
        written_with_marks = wanted.grouped or (stored.grouped and wanted.decimal == ",")
        is_lost = stored.ambiguous and wanted.decimal != stored.decimal and written_with_marks
    if is_lost:
        raise InvalidInput(
            f"Column '{stored.name}' was not read as in training, and this dataset did not keep its file; "
            "upload the file again."
        )


class TypedCells:
    def __init__(self, dataset: StoredDataset) -> None:
        self._dataset = dataset
        self._plainest = cache(lambda position: _plainest_type(dataset.table[position]))

    @property
    def raw(self) -> RawTable:
        return RawTable(self._dataset.table.column_names, self._loaders, dict)

    def rows(self, first: int, count: int) -> Part:
        return _Slice(self._dataset.table.slice(first, count), self._dataset.profile.columns, self._plainest)

    def parts(self) -> Iterator[Part]:
        return (load() for load in self._loaders())

    def _loaders(self) -> Iterator[Loader]:
        size = max(_PART_CELLS // len(self._dataset.profile.columns), 1000)
        return (partial(self.rows, first, size) for first in range(0, self._dataset.profile.rows, size))


class _Slice(Part):
    def __init__(self, rows: pa.Table, stored: list[ColumnProfile], plainest: Callable[[int], pa.DataType]) -> None:
        super().__init__(rows.columns)
        self._stored, self._plainest = stored, plainest

    def cells(self, column: int) -> pa.Array:
        return self._columns[column].combine_chunks()

    def cells_for(self, position: int, column: Column) -> pa.Array:
        return _respelled(self.cells(position), self._stored[position], column)

    def written(self, column: int) -> pa.Array:
        return self.cells(column).cast(self._plainest(column))


def _respelled(cells: pa.Array, stored: ColumnProfile, wanted: Column) -> pa.Array:
    """Typed cells with what the profile remembers of their texts, where that can matter."""
    if wanted.type in _WORDS and stored.type not in _WORDS and stored.spellings:
        spelled = pa.array(stored.spellings).take(pc.index_in(cells, pa.array(known_values(stored), cells.type)))
        return pc.coalesce(spelled, cells.cast(pa.string()))
    if stored.type == "number" and wanted.type != "number":
        return pa.array([None if number is None else write_number(number) for number in cells.to_pylist()], pa.string())
    if stored.unit == "%" and wanted.shares and not stored.shares:
        texts = [None if x is None else f"{np.format_float_scientific(x, trim='-')}%" for x in cells.to_pylist()]
        return pa.array(texts, pa.string())
    return cells


def _plainest_type(cells: pa.ChunkedArray) -> pa.DataType:
    """The type that loses nothing and reads best: an id is not to come out as 1.2e+11, nor a day with a time."""
    if kind := {pa.float64(): pa.int64(), pa.timestamp("us"): pa.date32()}.get(cells.type):
        with suppress(pa.ArrowInvalid):
            if all(chunk.cast(kind).cast(cells.type).equals(chunk) for chunk in cells.chunks):
                return kind
    return cells.type

"""A stored dataset's rows under a model's schema.

They are decoded from the uploaded file, just as the same rows in a request would be. The typed table stands in for the
file where it is sure to give the same values, and for a dataset that has no file.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from service import notices
from service.errors import InvalidInput
from service.native.threads import in_order
from service.notices import Notice
from service.tables.arrow_file import StoredDataset
from service.tables.column_matching import locate
from service.tables.decoding.cells import read_cell
from service.tables.formats.layout.non_data_rows import RowFilter
from service.tables.formats.raw import Loader, Part, RawTable, RowNotes, unique_names
from service.tables.formats.recognise import open_table
from service.tables.schema import NO_LIMITS, Column, ColumnProfile, ReadOptions
from service.tables.table_decoder import TableDecoder
from service.tables.typed_cells import TypedCells, gives_same_values, require_recoverable


class Batch(NamedTuple):
    table: pa.Table
    kept: list[pa.Array]  # the file's own cells


class DatasetRows:
    """Batches of bounded size. `warnings` is complete once the last has been read.

    They are the dataset's rows, unless `every_row` adds those that the upload left out but the model can read.
    """

    def __init__(
        self, dataset: StoredDataset, columns: Sequence[Column], kept: Sequence[str] = (), *, every_row: bool = False
    ) -> None:
        profile = dataset.profile
        self._dataset, self._kept, self._every_row = dataset, kept, every_row
        self._options = ReadOptions.model_validate(profile.options.model_dump())
        self._stored = [profile.columns[i] for i in locate(columns, [column.name for column in profile.columns])]
        self._columns = [_sparing_strays(*pair) for pair in zip(self._stored, columns, strict=True)]
        self._is_typed_enough = all(map(partial(gives_same_values, options=self._options), self._stored, columns))
        self.warnings: list[Notice] = [
            notices.STRAYS_SCORED(column=stored.name)
            for stored, column, given in zip(self._stored, self._columns, columns, strict=True)
            if set(column.gap_words) - {*given.gap_words, *self._options.gap_words}
        ]

    def __iter__(self) -> Iterator[Batch]:
        original, typed = self._dataset.original, TypedCells(self._dataset)
        has_more_rows = self._every_row and self._dataset.profile.rows_left_out > 0
        if original is None and not self._is_typed_enough:
            for stored, column in zip(self._stored, self._columns, strict=True):
                require_recoverable(stored, column)
        if original is None or (self._is_typed_enough and not has_more_rows):
            decoder = self._decoder(typed.raw)
            self.warnings += decoder.survey(() if self._is_typed_enough else typed.parts(), None, self._options)
            with self._open() if original and self._kept else nullcontext(typed.raw) as raw:
                for part, first, kept in self._read(raw, RowFilter(self._options.keep_footer)):
                    yield Batch(decoder.decode(typed.rows(first, len(part)), first), kept)
            return
        with self._open() as raw:
            decoder, rows = self._decoder(raw), RowFilter(self._options.keep_footer)
            if self._every_row:
                rows = decoder.row_filter(len(raw.header), keep_footer=rows.keep_footer)
            # The survey takes a pass of its own, since the last cell of a column may settle how its first is read.
            surveyed = in_order(rows.parts(raw), pa.cpu_count())
            self.warnings += decoder.survey(surveyed, raw.reading().get("delimiter"), self._options)
            for part, first, kept in self._read(raw, rows):
                yield Batch(decoder.decode(part, first), kept)

    @contextmanager
    def _open(self) -> Iterator[RawTable]:
        assert self._dataset.original is not None
        found = self._dataset.profile.reading.model_dump(include={"format", "sheet", "delimiter", "quoting"})
        with self._dataset.original() as path:
            yield open_table(path, "", self._options.model_copy(update=found), NO_LIMITS)

    def _decoder(self, raw: RawTable) -> TableDecoder:
        return TableDecoder(self._columns, _positions(raw, [stored.name for stored in self._stored]))

    def _read(self, raw: RawTable, rows: RowFilter) -> Iterator[tuple[Part, int, list[pa.Array]]]:
        """Each part that has rows, the number of its first, and its kept cells."""
        positions, notes, done = _positions(raw, self._kept), list[RowNotes](), 0

        def with_kept(load: Loader) -> tuple[Part, list[pa.Array]]:
            part = load()
            return part, list(map(part.written, positions))

        for part, kept in in_order((partial(with_kept, load) for load in rows.parts(raw)), pa.cpu_count()):
            notes.append(part.notes)
            if len(part):
                yield part, done, kept
                done += len(part)
        if rows.is_wanted is None and done != self._dataset.profile.rows:
            raise _read_differently()
        if self._every_row:
            self.warnings += raw.warnings + raw.describe_encoding(self._options) + raw.describe(notes)


def _positions(raw: RawTable, names: Sequence[str]) -> list[int]:
    positions = {name: position for position, name in enumerate(unique_names(raw.header))}
    if not positions.keys() >= set(names):
        raise _read_differently()
    return [positions[name] for name in names]


def _read_differently() -> InvalidInput:
    return InvalidInput("This release finds another table in the file than its upload did; read the dataset again.")


def _sparing_strays(stored: ColumnProfile, column: Column) -> Column:
    """A stray word that the upload reported as a missing value stays one, if the model cannot read it either."""
    strays = []
    for word in stored.gap_words if stored.type == column.type else ():
        try:
            read_cell(word, column)
        except ValueError:
            strays.append(word)
    return column.model_copy(update={"gap_words": (*column.gap_words, *strays)}) if strays else column

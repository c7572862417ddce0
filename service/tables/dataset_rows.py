"""A stored dataset's rows under a model's schema.

They are decoded from the uploaded file, just as the same rows in a request would be. The typed table stands in for the
file where it is sure to give the same values, and for a dataset that has no file.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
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
from service.tables.formats.raw import RawTable, RowNotes, unique_names
from service.tables.formats.recognise import open_table
from service.tables.schema import NO_LIMITS, Column, ColumnProfile, ReadOptions
from service.tables.table_decoder import TableDecoder
from service.tables.typed_cells import gives_same_values, require_recoverable, typed_table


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
        has_more_rows = self._every_row and self._dataset.profile.rows_left_out
        if self._dataset.original is None or (self._is_typed_enough and not self._kept and not has_more_rows):
            return self._from_typed_table()
        return self._from_original(self._dataset.original())

    def _from_typed_table(self) -> Iterator[Batch]:
        if not self._is_typed_enough:
            for stored, column in zip(self._stored, self._columns, strict=True):
                require_recoverable(stored, column)
        raw = typed_table(self._dataset)
        return self._batches(raw, self._decoder(raw), RowFilter())

    def _from_original(self, original: AbstractContextManager[Path]) -> Iterator[Batch]:
        found = self._dataset.profile.reading.model_dump(include={"format", "sheet", "delimiter", "quoting"})
        options = self._options.model_copy(update=found)
        with original as path:
            raw = open_table(path, "", options, NO_LIMITS)
            decoder, rows = self._decoder(raw), RowFilter(options.keep_footer)
            if self._every_row:
                rows = decoder.row_filter(len(raw.header), keep_footer=options.keep_footer)
            yield from self._batches(raw, decoder, rows)

    def _decoder(self, raw: RawTable) -> TableDecoder:
        places = _places(raw)
        return TableDecoder(self._columns, [places[stored.name] for stored in self._stored])

    def _batches(self, raw: RawTable, decoder: TableDecoder, rows: RowFilter) -> Iterator[Batch]:
        # The survey takes a pass of its own, since the last cell of a column may settle how its first is read.
        surveyed = () if self._is_typed_enough else in_order(rows.parts(raw), pa.cpu_count())
        self.warnings += decoder.survey(surveyed, raw.reading().get("delimiter"), self._options)
        kept, notes, done = list(map(_places(raw).__getitem__, self._kept)), list[RowNotes](), 0
        for part in in_order(rows.parts(raw), pa.cpu_count()):
            notes.append(part.notes)
            if len(part):
                yield Batch(decoder.decode(part, done), list(map(part.written, kept)))
                done += len(part)
        if self._every_row:
            self.warnings += raw.warnings + raw.describe_encoding(self._options) + raw.describe(notes)
        elif done != self._dataset.profile.rows:  # the caller pairs these rows with the typed table's
            raise InvalidInput("This release finds other rows in the file than its upload did; read the dataset again.")


def _places(raw: RawTable) -> dict[str, int]:
    return {name: position for position, name in enumerate(unique_names(raw.header))}


def _sparing_strays(stored: ColumnProfile, column: Column) -> Column:
    """A stray word that the upload reported as a missing value stays one, if the model cannot read it either."""
    strays = []
    for word in stored.gap_words if stored.type == column.type else ():
        try:
            read_cell(word, column)
        except ValueError:
            strays.append(word)
    return column.model_copy(update={"gap_words": (*column.gap_words, *strays)}) if strays else column

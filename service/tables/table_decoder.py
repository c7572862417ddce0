"""Any table's cells under a model's schema. Every route into a model comes through here."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from service.notices import Notice
from service.tables.column_matching import locate
from service.tables.decoding.cell_arrays import arrow_schema, convert_strictly, drop_missing_numbers
from service.tables.decoding.cells import clean, read_cell
from service.tables.formats.layout.non_data_rows import RowFilter
from service.tables.formats.raw import Part, unique_names
from service.tables.inference.conventions import settle, telling_texts, with_options
from service.tables.schema import CellOptions, Column

_LEAST_WORDS_IN_NOTE = 3
_NARROW = 2  # columns; with so few, a row of nothing but missing values is a real row


class TableDecoder:
    """`survey` the parts of a table, and then `decode` them."""

    def __init__(self, columns: Sequence[Column], positions: Sequence[int]) -> None:
        self._columns, self._positions, self._schema = columns, positions, arrow_schema(columns)

    @classmethod
    def under(cls, header: Sequence[str], columns: Sequence[Column]) -> "TableDecoder":
        return cls(columns, locate(columns, unique_names(header)))

    def survey(self, parts: Iterable[Part], delimiter: str | None, options: CellOptions) -> list[Notice]:
        """Learn how this table writes its numbers and dates, and give the warnings about that."""
        columns = [with_options(column, options) for column in self._columns]
        texts: list[set[str]] = [set() for _ in columns]
        for part in parts:
            for own, position, column in zip(texts, self._positions, columns, strict=True):
                own |= telling_texts(part, position, column)
        self._columns, warnings = settle(columns, texts, delimiter, options)
        return warnings

    def decode(self, part: Part, first_row: int = 0) -> pa.Table:
        """A cell that does not fit its column is an error."""
        arrays = [_decode(part, *column, first_row) for column in zip(self._positions, self._columns, strict=True)]
        return pa.Table.from_arrays(arrays, schema=self._schema)

    def row_filter(self, width: int, *, keep_footer: bool) -> RowFilter:
        """Keeps every row that can be scored."""
        return RowFilter(keep_footer, keep_empty=width <= _NARROW, is_wanted=self._can_read)

    def _can_read(self, part: Part, row: int) -> bool:
        known = dict(zip(self._positions, (column.spellings for column in self._columns), strict=True))
        if _is_prose(part, row) and clean(part.text(row, 0)) not in known.get(0, ()):
            return False
        try:
            for position, column in zip(self._positions, self._columns, strict=True):
                # The decimal mark may not be settled yet, so either one passes.
                read_cell(part.text(row, position), column.model_copy(update={"grouped": True}))
        except ValueError:
            return False
        return True


def _decode(part: Part, position: int, column: Column, first_row: int) -> pa.Array:
    plain = part.plain_numbers(position) if column.type == "number" else None
    if plain and plain.mark in ("", column.decimal):
        return drop_missing_numbers(plain.values, column)
    return convert_strictly(part.cells_for(position, column), column, first_row)


def _is_prose(part: Part, row: int) -> bool:
    """Whether a row holds one text, which has more words than its column's cells do, and so is no id or category."""
    if any(clean(part.text(row, column)) for column in range(1, part.width)):
        return False
    full = (other for other in range(min(len(part), 200)) if other != row and part.text(other, part.width - 1))
    usual = max((len(part.text(other, 0).split()) for other in full), default=0)
    return len(part.text(row, 0).split()) >= max(usual + 1, _LEAST_WORDS_IN_NOTE)

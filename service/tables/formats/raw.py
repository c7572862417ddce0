"""A table whose cells have been found but not yet typed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

import pyarrow as pa
import pyarrow.compute as pc

from service import notices
from service.errors import TooLarge
from service.notices import Notice, Wording
from service.tables.decoding.cells import clean
from service.tables.row_lists import places
from service.tables.schema import Column, ColumnType, DateOrder, TableLimits, TextOptions

PART_CELLS = 1_000_000

LineNumbers = Callable[[], Sequence[int]]  # one for each row, and worked out only if a message needs them
RowNotes = dict[Wording, list[int]]  # line numbers, by the warning that is to list them


class PlainNumbers(NamedTuple):
    values: pa.Array
    mark: str  # the decimal mark that they were written with, if any
    is_proven: bool  # whether some cell, unlike `1.234`, shows that the mark does not separate thousands


class Part:
    """Consecutive rows, as one array for each column: texts, or numbers or times if the format has them.

    Only a format that people lay out by hand gives `lines`, and only its parts are searched for rows that are not data.
    """

    def __init__(
        self,
        columns: list[pa.Array],
        *,
        written: Mapping[int, pa.Array] | None = None,
        stored_numbers: Mapping[int, pa.Array] | None = None,
        lines: LineNumbers | None = None,
        notes: RowNotes | None = None,
    ) -> None:
        self._columns, self._written, self._stored_numbers = columns, written or {}, stored_numbers or {}
        self.width, self.lines, self.notes = len(columns), lines, notes or {}

    def __len__(self) -> int:
        return len(self._columns[0])

    def cells(self, column: int) -> pa.Array:
        return self._columns[column]

    def written(self, column: int) -> pa.Array:
        """The cells as the file has them, for giving them back. They differ where the format had to be decoded."""
        return self._written[column] if column in self._written else self.cells(column)

    def stored_numbers(self, column: int) -> pa.Array | None:
        """Flags for the texts that the file holds as numbers, and that no decimal convention applies to."""
        return self._stored_numbers.get(column)

    def cells_for(self, position: int, column: Column) -> pa.Array:
        """The cells to decode. Under decimal commas a stored 1.234 gets one more digit, or it would be read as 1234."""
        cells, stored = self.cells(position), self.stored_numbers(position)
        if stored is None or column.type != "number" or column.decimal == ".":
            return cells
        return pc.if_else(stored, pc.replace_substring_regex(cells, r"(\.[0-9]{3})(%?)$", r"\10\2"), cells)

    def text(self, row: int, column: int) -> str:
        return self.cells(column)[row].as_py() or ""

    def all_numbers(self, column: int) -> bool:
        """Whether it is already known that every cell of a column is a number."""
        return False

    def plain_numbers(self, column: int) -> PlainNumbers | None:
        """A column's values, if it is already known that every cell is missing or a number such as -1.5 or 1,5."""
        return None


class Declared(TypedDict, total=False):
    """What a file says of a column outside its cells. These are fields of `ColumnProfile`."""

    type: ColumnType
    kept_words: tuple[str, ...]
    date_order: DateOrder
    unit: str
    shares: bool
    row_weights: bool


Loader = Callable[[], Part]  # may be called on any thread


@dataclass
class RawTable:
    header: list[str]
    parts: Callable[[], Iterable[Loader]]  # can be read again
    reading: Callable[[], dict[str, Any]]  # the options that were guessed, complete once the parts are read
    warnings: list[Notice] = field(default_factory=list)
    declared: dict[int, Declared] = field(default_factory=dict)

    def describe_encoding(self, options: TextOptions) -> list[Notice]:
        is_guessed = self.reading().get("encoding") == "cp1252" and not options.encoding
        return [notices.WESTERN_ENCODING()] if is_guessed else []

    def describe(self, notes: Iterable[RowNotes]) -> list[Notice]:
        """The warnings for the notes of all parts."""
        lines: RowNotes = {}
        for part in notes:
            for wording, numbers in part.items():
                lines.setdefault(wording, []).extend(numbers)
        noun = "row" if lines and "sheet" in self.reading() else "line"
        return [wording(places=places(noun, sorted(numbers))) for wording, numbers in lines.items()]


def unique_names(header: Sequence[str]) -> list[str]:
    """An unnamed third column is `column_3`, and a second `age` is `age_2`."""
    given = [" ".join(clean(name).split()) for name in header]
    taken, names, uses = set(given), [], dict.fromkeys(given, 0)
    for position, name in enumerate(given, 1):
        uses[name] += 1
        if not name or uses[name] > 1:
            name = f"{name}_{uses[name]}" if name else f"column_{position}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def check_size(limits: TableLimits, *, rows: int = 0, columns: int = 0, unpacked_bytes: int = 0) -> None:
    for noun, size, limit in (
        ("rows", rows, limits.rows),
        ("columns", columns, limits.columns),
        ("bytes when unpacked", unpacked_bytes, limits.unpacked_bytes),
    ):
        if size > limit:
            raise TooLarge(f"The table has more than the limit of {limit:,} {noun}; upload a part of it.")

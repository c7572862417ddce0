"""A table whose cells have been found but not yet typed."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from service.errors import TooLarge
from service.notices import Notice, Wording
from service.tables.decoding.cells import cell_text, clean
from service.tables.decoding.numerals import find_numeral
from service.tables.row_lists import places
from service.tables.schema import ColumnType, TableLimits

PART_CELLS = 1_000_000


class PlainNumbers(NamedTuple):
    values: pa.Array
    marks: str  # the decimal marks that they were written with


class Part:
    """Consecutive rows, as one array for each column: texts, or numbers or times if the format has them."""

    def __init__(self, columns: list[pa.Array], left_out: dict[Wording, list[int]] | None = None) -> None:
        self._columns = columns
        self.width = len(columns)
        self.left_out = left_out or {}  # line numbers, by the warning that is to list them

    def __len__(self) -> int:
        return len(self._columns[0])

    def cells(self, column: int) -> pa.Array:
        return self._columns[column]

    def text(self, row: int, column: int) -> str:
        return self._columns[column][row].as_py() or ""

    def all_numbers(self, column: int) -> bool:
        """Whether it is already known that every cell of a column is a number."""
        return False

    def plain_numbers(self, column: int) -> PlainNumbers | None:
        """A column's values, if it is already known that every cell is missing or a number such as -1.5 or 1,5."""
        return None


@dataclass
class RawTable:
    header: list[str]
    parts: Callable[[], Iterable[Callable[[], Part]]]  # can be read again; each part loads on any thread
    reading: Callable[[], dict[str, Any]]  # the options that were guessed, complete once the parts are read
    warnings: list[Notice] = field(default_factory=list)
    declared: dict[int, ColumnType] = field(default_factory=dict)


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


def text_part(columns: Sequence[Sequence[object]]) -> Part:
    """The texts of values from JSON or a spreadsheet."""
    worded = (values for values in columns if str in map(type, values))
    with_commas = (value for values in worded for value in values if isinstance(value, str) and "," in value)
    if any(map(find_numeral, with_commas)):
        columns = [list(map(_unmistakable, values)) for values in columns]
    return Part(list(map(_texts, columns)))


def _texts(values: Sequence[object]) -> pa.Array:
    if values and set(map(type, values)) <= {float, int, type(None)}:
        with suppress(orjson.JSONEncodeError):  # it writes numbers faster than `str`, but only up to 64 bits
            texts = pc.split_pattern(orjson.dumps(values)[1:-1].decode(), ",").values
            if (is_null := pc.equal(texts, "null")).true_count == values.count(None):  # an infinity is null too
                return pc.if_else(is_null, None, texts)
    return pa.array([cell_text(value) or None for value in values], pa.string())


def _unmistakable(value: object) -> object:
    """Beside numbers typed with a decimal comma, a real 1.234 must not be read as 1234."""
    return f"{value}0" if isinstance(value, float) and str(value)[-4:-3] == "." and "e" not in str(value) else value


def describe_left_out(parts: Iterable[dict[Wording, list[int]]], noun: str) -> list[Notice]:
    lines: dict[Wording, list[int]] = {}
    for part in parts:
        for wording, numbers in part.items():
            lines.setdefault(wording, []).extend(numbers)
    return [wording(places=places(noun, sorted(numbers))) for wording, numbers in lines.items()]


def check_size(limits: TableLimits, *, rows: int = 0, columns: int = 0, unpacked_bytes: int = 0) -> None:
    for noun, size, limit in (
        ("rows", rows, limits.rows),
        ("columns", columns, limits.columns),
        ("bytes when unpacked", unpacked_bytes, limits.unpacked_bytes),
    ):
        if size > limit:
            raise TooLarge(f"The table has more than the limit of {limit:,} {noun}; upload a part of it.")

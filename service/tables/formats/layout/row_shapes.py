"""What rows of data look like, so that a header or a title can be told from them. Cells are stripped."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from service.tables.decoding.cells import is_missing
from service.tables.decoding.dates import date_readings
from service.tables.decoding.numerals import find_numeral

CellRow = list[str]

MANY_ROWS = 10  # in no more than these, a value that does not recur proves nothing

_TIME_OR_LIMIT = re.compile(r"\d{1,2}:\d\d(:\d\d)?|[<>≤≥]=? ?[\d.,]+")
# What people write where they have no value to give. No column is called so.
_EXCUSE = re.compile(r"\W*(unknown|refused|declined|pending|withheld|blank|tb[acd]|(did |do |prefer )?not .*)\W*")
# The last word of many a column's name, and of hardly any value.
_NAME_WORD = re.compile(
    r"(^|[ _])(id|(sur)?name|date|time|type|status|category|class|label|code|group|city|country|region|state|address"
    r"|email|age|sex|gender|colou?r|size|amount|price|quantity|value|score|product|item|customer|department|team|role"
    r"|description|comment)$",
    re.I,
)


def filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def is_typed(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    if numeral := find_numeral(cell):
        return not numeral.unit.isalpha() or " " in cell or bool(date_readings(cell))
    return bool(_TIME_OR_LIMIT.fullmatch(cell) or date_readings(cell))


def is_excuse(cell: str) -> bool:
    return bool(_EXCUSE.fullmatch(cell.lower()))


def name_words(row: CellRow) -> int:
    """How many cells read as the names that columns often have."""
    return sum(bool(_NAME_WORD.search(cell)) for cell in row)


def _may_be_name(cell: str) -> bool:
    return not (is_missing(cell) or is_typed(cell) or is_excuse(cell))


def usual_width(rows: list[CellRow]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1 and not row[0].startswith("# "))
    return max(widths, key=lambda width: widths[width] * width, default=1)


def is_scale(row: CellRow, below: list[CellRow]) -> bool:
    """Whether the numbers in a row name columns: 0, 1, 2, successive years, or the only times or limits there are."""
    return any(test(row) and not any(map(test, below)) for test in (_counts_up, _has_bins))


def _counts_up(row: CellRow) -> bool:
    numbers = [int(cell) if cell.isdecimal() and len(cell) < 6 else -1 for cell in row if is_typed(cell)]
    return (
        len(numbers) > 1
        and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        and (len(numbers) > 2 or numbers[0] > 1900)
    )


def _has_bins(row: CellRow) -> bool:
    bins = {cell for cell in row if _TIME_OR_LIMIT.fullmatch(cell)}
    return len(bins) > 1 and len(bins) == sum(map(is_typed, row))


class ColumnBelow:
    """The cells under one cell whose part in the table is in doubt."""

    def __init__(self, rows: list[CellRow], position: int) -> None:
        self._rows, self._position = rows, position

    @cached_property
    def values(self) -> list[str]:
        cells = (row[self._position] for row in self._rows if self._position < len(row))
        return [cell for cell in cells if not is_missing(cell)]

    @cached_property
    def typed(self) -> bool:
        late = self.values[-20:]
        return 2 * sum(map(is_typed, late)) > len(late)

    @property
    def is_full(self) -> bool:
        return len(self.values) == len(self._rows)

    def has_number(self, cell: str) -> bool:
        """Whether the cell is one more of the column's numbers or dates."""
        return is_typed(cell) and self.typed

    def lacks(self, cell: str) -> bool:
        """Whether a word is foreign to the column, which holds numbers, or many rows of a few other words."""
        repeats = len(self.values) > max(MANY_ROWS, 2 * len(set(self.values)))
        return cell not in self.values and not is_missing(cell) and (not is_typed(cell) if self.typed else repeats)


def pair_with_columns(row: CellRow, below: list[CellRow]) -> list[tuple[str, ColumnBelow]]:
    return [(cell, ColumnBelow(below, i)) for i, cell in enumerate(row)]


class Body:
    """What the rows of data look like, judged by the later ones."""

    def __init__(self, rows: list[CellRow]) -> None:
        self.width = usual_width(rows)
        regular = [row for row in rows if len(row) == self.width] or rows
        self.fullest = max(map(filled, regular))
        late = [row for row in regular[len(regular) // 3 or 1 :] if 2 * filled(row) > self.fullest][-20:]
        self.typed = [i for i in range(self.width) if ColumnBelow(late, i).typed]

    def words(self, row: CellRow) -> int:
        """How many of the columns of numbers or dates have a word in this row that could name them."""
        placings = [row, ["", *row]] if len(row) == self.width - 1 else [row]  # R names all columns but the first
        return max(sum(_may_be_name(r[i]) for i in self.typed if i < len(r)) for r in placings)

    def spans(self, row: CellRow) -> bool:
        """Whether a row reaches across the table, as most titles do not."""
        return 2 * (filled(row) + (not row[0])) > self.fullest and len(row) >= self.fullest - 1

    def numbers(self, row: CellRow) -> int:
        """How many of those columns have a number or a date in this row."""
        return sum(is_typed(row[i]) for i in self.typed if i < len(row))

    def is_data(self, row: CellRow) -> bool:
        return len(row) == self.width and self.numbers(row) > self.words(row)

    def is_header(self, row: CellRow, below: list[CellRow]) -> bool:
        if not below or self.words(row):
            return bool(below) or not all(map(is_typed, row))
        others = [other for other in below if other != row]
        if self.numbers(row):
            return is_scale(row, others)
        if any(is_missing(row[i]) for i in self.typed if i < len(row) and row[i]):
            return False
        recurring = sum(
            bool(cell) and any(other[i : i + 1] == [cell] for other in others) for i, cell in enumerate(row)
        )
        return 2 * recurring < filled(row)

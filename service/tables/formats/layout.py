"""Where the table lies among the rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from service import notices
from service.errors import InvalidInput
from service.notices import Notice
from service.tables.decoding.cells import is_missing
from service.tables.decoding.dates import date_readings
from service.tables.decoding.numerals import find_numeral
from service.tables.schema import ReadOptions

HEAD_ROWS = 200
CellRow = list[str]

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%$€£#]|°.?|\w{1,4}/\w{1,4}|[kmcµ]?[gmlswv][23²³]?|lbs?|min|h|usd|eur|gbp|years|days|units?", re.I
)
_COMMENT = ("#", "//", "```")


@dataclass
class Layout:
    header: list[str]  # one name for each cell of a row; empty where there is none
    top: int  # the index of the table's first row
    start: int  # the index of its first row of data
    warnings: list[Notice] = field(default_factory=list)


def no_rows() -> InvalidInput:
    return InvalidInput("The file has no rows of data; send a table with a header and at least one row.")


def filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def find_layout(rows: list[CellRow], options: ReadOptions) -> Layout:
    """Finds the header, if there is one, among the first rows. Their cells are stripped."""
    skipped = options.skip_rows or 0
    indices = [i for i in range(skipped, len(rows)) if any(rows[i])]
    if not indices:
        raise no_rows()
    body = _Body([rows[i] for i in indices])
    top = indices[0] if options.skip_rows is not None else _find_top(rows, indices, body)
    below = [rows[i] for i in indices if i > top]
    named = body.is_header(rows[top], below) if options.header is None else options.header
    layout = place_header(rows, top) if named else Layout([""] * body.width, top, top)
    if options.skip_rows is None and top > indices[0]:
        layout.warnings.append(notices.ROWS_ABOVE_TABLE(row=top + 1))
    if options.header is None and not named:
        layout.warnings.append(notices.NO_HEADER())
    if options.header is None and named and body.numbers(rows[top]) >= max(body.words(rows[top]), 1):
        layout.warnings.append(notices.NUMERIC_HEADER())
    return layout


def place_header(rows: list[CellRow], top: int) -> Layout:
    """The layout under a known header."""
    header, below = list(rows[top]), [row for row in rows[top + 1 :] if filled(row) > 1]
    layout = Layout(header, top, top + 1)
    width = _usual_width(below) if below else len(header)
    if width > len(header) and not any(any(row[len(header) :]) for row in below):
        header += [""] * (width - len(header))
    elif width == len(header) + 1 > 2 and _have_row_names(below, width):
        header.insert(0, "")
        layout.warnings.append(notices.ROW_NAMES())
    elif not any(header[width:]):
        del header[width:]
    under = [row for row in rows[top + 1 :] if any(row)]
    if len(under) > 1 and under[0] is rows[top + 1] and _are_units(under[0], under[1:]):
        layout.start += 1
        layout.warnings.append(notices.UNITS_ROW())
    return layout


def _have_row_names(rows: list[CellRow], width: int) -> bool:
    if len(rows) < 2 or len({row[0] for row in rows if len(row) == width}) < len(rows):
        return False
    # Two columns of digits may be one number that an unquoted decimal comma has cut in two.
    cut = all(row[0].removeprefix("-").isdecimal() and row[1].isdecimal() for row in rows)
    order = [(len(row[0]), row[0]) for row in rows]
    return not cut or order == sorted(order)


def _are_units(row: CellRow, below: list[CellRow]) -> bool:
    """Whether a row holds units, or is a ruled line."""
    if filled(row) > 1 and all(re.fullmatch(r":?[-=]{3,}:?|", cell) for cell in row):
        return True
    typed = [row[i] for i in _Body(below).typed if i < len(row) and not is_missing(row[i])]
    recurring = any(cell and cell == other for data in below for cell, other in zip(row, data, strict=False))
    return not recurring and not any(map(_is_typed, row)) and any(map(_UNIT.fullmatch, typed))


def _is_typed(cell: str) -> bool:
    numeral = find_numeral(cell)
    return bool(numeral and not (numeral.unit.isalpha() and " " not in cell)) or bool(date_readings(cell))


def _usual_width(rows: list[CellRow]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1 and not row[0].startswith("# "))
    return max(widths, key=lambda width: widths[width] * width, default=1)


class _Body:
    """What the rows of data look like, judged by the later ones."""

    def __init__(self, rows: list[CellRow]) -> None:
        self.width = _usual_width(rows)
        regular = [row for row in rows if len(row) == self.width] or rows
        self.fullest = max(map(filled, regular))
        late = [row for row in regular[len(regular) // 3 or 1 :] if 2 * filled(row) > self.fullest][-20:]
        columns = ([row[i] for row in late if i < len(row) and not is_missing(row[i])] for i in range(self.width))
        self.typed = [i for i, cells in enumerate(columns) if 2 * sum(map(_is_typed, cells)) > len(cells)]

    def words(self, row: CellRow) -> int:
        """How many of the columns of numbers or dates have a word in this row."""
        placings = [row, ["", *row]] if len(row) == self.width - 1 else [row]  # R names all columns but the first
        return max(
            sum(not is_missing(r[i]) and not _is_typed(r[i]) for i in self.typed if i < len(r)) for r in placings
        )

    def spans(self, row: CellRow) -> bool:
        """Whether a row reaches across the table, as a title does not."""
        return 2 * (filled(row) + (not row[0])) > self.fullest and len(row) >= self.fullest - 1

    def numbers(self, row: CellRow) -> int:
        """How many of those columns have a number or a date in this row."""
        return sum(_is_typed(row[i]) for i in self.typed if i < len(row))

    def is_data(self, row: CellRow) -> bool:
        return len(row) == self.width and self.numbers(row) > self.words(row)

    def is_header(self, row: CellRow, below: list[CellRow]) -> bool:
        if not below or self.words(row):
            return bool(below) or not all(map(_is_typed, row))
        others = [other for other in below if other != row]
        if self.numbers(row):
            return _counts_up(row) and not any(map(_counts_up, others))
        columns = zip(row, zip_longest(*others, fillvalue=""), strict=False)
        recurring = sum(bool(cell) and cell in column for cell, column in columns)
        return 2 * recurring < filled(row)


def _counts_up(row: CellRow) -> bool:
    """Whether the numbers in a row are 0, 1, 2 or successive years."""
    numbers = [int(cell) if cell.isdecimal() and len(cell) < 6 else -1 for cell in row if _is_typed(cell)]
    return (
        len(numbers) > 1
        and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        and (len(numbers) > 2 or numbers[0] > 1900)
    )


class _HeaderMerit(NamedTuple):
    """What makes a row the likelier header. Each field counts only where those above it are equal."""

    is_wide: bool
    words: int  # above columns of numbers or dates
    distinct_names: int
    is_uncommented: bool
    touches_data: bool  # no empty row lies between


def _find_top(rows: list[CellRow], indices: list[int], body: _Body) -> int:
    """The index of the header, or else of the first row of data. `indices` are those of the rows that are not empty."""
    spanning = [i for i in indices if body.spans(rows[i])] or indices
    if not body.typed:  # among nothing but words, a header looks like any other row
        return next((i for i in spanning if not rows[i][0].startswith(("# ", "```"))), spanning[0])

    is_data = cache(lambda i: i < len(rows) and body.is_data(rows[i]))
    first_data = next(filter(is_data, spanning), None)
    # One row like data may be a detail of the export, such as "Rows, 40". The data starts where another follows.
    followed = (i for i in spanning if is_data(i) and (is_data(i + 1) or i == indices[-1]))
    data_start = next(followed, first_data or len(rows))

    candidates = [
        i for i in indices if i < data_start and body.words(rows[i]) and (i in spanning or filled(rows[i]) > 1)
    ]
    if not candidates:
        return next(filter(is_data, indices), spanning[0])
    # Of rows that are as good, `max` takes the first: the second may hold units, or data with stray words.
    header = max(candidates, key=lambda i: _header_merit(rows[i], rows[i:data_start], body))
    if first_data is not None and header not in spanning and _is_title(rows[header], body):
        return first_data
    return header


def _header_merit(row: CellRow, down_to_data: list[CellRow], body: _Body) -> _HeaderMerit:
    return _HeaderMerit(
        is_wide=len(row) >= body.fullest - 1,
        words=body.words(row),
        distinct_names=len(set(row) - {""}) + (not row[0]),  # a column of row names has an empty name
        is_uncommented=not row[0].startswith(_COMMENT),
        touches_data=all(map(any, down_to_data)),
    )


def _is_title(row: CellRow, body: _Body) -> bool:
    """Whether a row that does not span the table is a title or a comment, and not a header with names missing."""
    return len(row) != body.width and (row[0].startswith(_COMMENT) or 2 * len(row) < body.width)

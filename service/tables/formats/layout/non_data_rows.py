"""Rows inside a table that are not data: empty ones, repeated headers, titles, totals and footnotes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from service import notices
from service.errors import InvalidInput
from service.tables.decoding.cells import clean, is_missing
from service.tables.decoding.numerals import find_numeral
from service.tables.formats.raw import LineNumbers, Loader, Part, PlainNumbers, RawTable

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average|mean):?", re.I)
_FOOTER_ROWS = 10


@dataclass(frozen=True)
class RowFilter:
    keep_footer: bool = False
    keep_empty: bool = False
    is_wanted: Callable[[Part, int], bool] | None = None  # spares a row that looks like a total or a note

    def parts(self, table: RawTable) -> Iterator[Loader]:
        """The table's parts without those rows."""
        for load, following in pairwise(chain(table.parts(), [None])):
            if load:
                yield partial(self._load, load, table.header, is_last=following is None)

    def _load(self, load: Loader, header: Sequence[str], *, is_last: bool) -> Part:
        part = load()
        if part.lines is None:
            return part
        blank, lone = _sparse_rows(part)
        empty, headers = set() if self.keep_empty else blank, _repeated_headers(part, header, part.lines)
        notes = _notes(part, lone, empty, headers)
        footer = _footer(part, empty, lone) - notes - headers if is_last and not self.keep_footer else set()
        spared = {row for row in notes | footer if self.is_wanted and self.is_wanted(part, row)}
        found = {
            notices.EMPTY_ROWS: empty,
            notices.NOTE_ROWS: headers | (notes - spared),
            notices.FOOTER_ROWS: footer - spared,
            notices.DOUBTFUL_ROWS_SCORED: spared,
        }
        if not any(found.values()):
            return part
        numbers, keep = part.lines(), np.ones(len(part), bool)
        for wording, rows in found.items():
            if rows:
                part.notes.setdefault(wording, []).extend(numbers[row] for row in rows)
                keep[list(rows - spared)] = False
        return _Selection(part, pa.array(keep))


class _Selection(Part):
    """Some rows of a part. A column is copied only when it is asked for."""

    def __init__(self, whole: Part, keep: pa.Array) -> None:
        super().__init__([None] * whole.width, notes=whole.notes)
        self._whole, self._keep = whole, keep

    def __len__(self) -> int:
        return int(self._keep.true_count)

    def cells(self, column: int) -> pa.Array:
        return self._whole.cells(column).filter(self._keep)

    def written(self, column: int) -> pa.Array:
        return self._whole.written(column).filter(self._keep)

    def stored_numbers(self, column: int) -> pa.Array | None:
        flags = self._whole.stored_numbers(column)
        return None if flags is None else flags.filter(self._keep)

    def plain_numbers(self, column: int) -> PlainNumbers | None:
        plain = self._whole.plain_numbers(column)
        return plain and plain._replace(values=plain.values.filter(self._keep))


def _notes(part: Part, lone: set[int], empty: set[int], headers: set[int]) -> set[int]:
    """Comments, and the titles above repeated headers."""
    notes = set(headers)
    for row in sorted(lone if part.width > 2 else (), reverse=True):
        above_header = row + 1 in notes or (row + 1 in empty and row + 2 in notes)
        if above_header or _cell(part, row, 0).startswith("# "):
            notes.add(row)
    return notes - headers


def _cell(part: Part, row: int, column: int) -> str:
    return clean(part.text(row, column))


def _sparse_rows(part: Part) -> tuple[set[int], set[int]]:
    """The rows with nothing in them, and those with nothing beyond their first cell."""
    if any(map(part.all_numbers, range(1, part.width))):
        return set(), set()
    sparse = np.ones(len(part), bool)
    for column in range(1, part.width):
        sparse &= _is_blank(part.cells(column))
        if not sparse.any():
            return set(), set()
    blank = _is_blank(part.cells(0))
    return set(np.flatnonzero(sparse & blank).tolist()), set(np.flatnonzero(sparse & ~blank).tolist())


def _is_blank(cells: pa.Array) -> NDArray[np.bool_]:
    blank: NDArray[np.bool_] = pc.utf8_is_space(cells).fill_null(True).to_numpy(zero_copy_only=False)
    return blank


def _repeated_headers(part: Part, header: Sequence[str], lines: LineNumbers) -> set[int]:
    """Where one file was appended to another."""
    named = [column for column, name in enumerate(header) if name]
    words = [column for column in named if not find_numeral(header[column])]
    if len(named) < 2 or not words or any(map(part.all_numbers, words)):
        return set()
    names, rows = [name.lower() for name in header], pa.array(np.arange(len(part)))
    for column in named:
        cells = part.cells(column) if len(rows) == len(part) else part.cells(column).take(rows)
        rows = rows.filter(pc.is_in(pc.utf8_lower(pc.ascii_trim_whitespace(cells)), pa.array(names)))
        if not len(rows):
            return set()
    repeats = set()
    for row in rows.to_pylist():
        found = [_cell(part, row, column).lower() for column in range(part.width)]
        if found == names:
            repeats.add(row)
        elif sorted(found) == sorted(names):
            raise InvalidInput(
                f"Line {lines()[row]} repeats the header in another order; put the columns in one order."
            )
    return repeats


def _footer(part: Part, empty: set[int], lone: set[int]) -> set[int]:
    last = [row for row in range(max(len(part) - len(empty) - _FOOTER_ROWS - 1, 0), len(part)) if row not in empty]
    footer: set[int] = set()
    for row in reversed(last[1:]):
        footnote = row in lone and part.width > 2 and _is_footnote(part, row, last[0], empty)
        if not (footnote or _is_total(part, row)):
            break
        footer.add(row)
    return footer


def _is_footnote(part: Part, row: int, data_row: int, empty: set[int]) -> bool:
    text = _cell(part, row, 0)
    set_apart = any(above in empty for above in range(row - 3, row))
    under_numbers = " " in text and bool(find_numeral(_cell(part, data_row, 0)))
    return not is_missing(text) and not find_numeral(text) and (set_apart or under_numbers or ": " in text)


def _is_total(part: Part, row: int) -> bool:
    """Whether a row starts with a word such as `Total` that no other row has, and goes on with numbers alone."""
    cells = ((column, text) for column in range(part.width) if not is_missing(text := _cell(part, row, column)))
    column, word = next(cells, (0, ""))
    if not _TOTAL.fullmatch(word) or not all(find_numeral(text) for _, text in cells):
        return False
    return bool(pc.sum(pc.equal(pc.utf8_trim_whitespace(part.cells(column)), word)).as_py() == 1)

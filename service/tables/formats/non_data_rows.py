"""Rows inside a table that are not data: empty ones, repeated headers, titles, totals and footnotes."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from service import notices
from service.errors import InvalidInput
from service.tables.decoding.cells import clean, is_missing
from service.tables.decoding.numerals import find_numeral
from service.tables.formats.raw import Part

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average|mean):?", re.I)
_FOOTER_ROWS = 10


def tidy(
    part: Part, header: Sequence[str], lines: Callable[[], Sequence[int]], *, footer: bool, keep_empty: bool = False
) -> Part:
    """Leaves those rows out. `lines` gives each row's line number, and is only called if there are any."""
    blank, lone = _sparse_rows(part)
    empty = set() if keep_empty else blank
    notes = _repeated_headers(part, header, lines)
    for row in sorted(lone if part.width > 2 else (), reverse=True):
        above_header = row + 1 in notes or (row + 1 in empty and row + 2 in notes)
        if above_header or _cell(part, row, 0).startswith("# "):
            notes.add(row)
    ending = _footer(part, empty, lone) - notes if footer else set()
    if not (empty or notes or ending):
        return part
    numbers, keep = lines(), np.ones(len(part), bool)
    for wording, rows in ((notices.EMPTY_ROWS, empty), (notices.NOTE_ROWS, notes), (notices.FOOTER_ROWS, ending)):
        if rows:
            keep[list(rows)] = False
            part.left_out.setdefault(wording, []).extend(numbers[row] for row in rows)
    mask = pa.array(keep)
    return Part([part.cells(column).filter(mask) for column in range(part.width)], part.left_out)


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


def _repeated_headers(part: Part, header: Sequence[str], lines: Callable[[], Sequence[int]]) -> set[int]:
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

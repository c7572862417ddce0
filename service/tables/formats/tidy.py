"""Rows inside a table that are not data: empty ones, repeated headers, titles, totals and footnotes."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.tables.cells import clean, is_gap
from service.tables.formats.raw import Part
from service.tables.numerals import find_numeral

EMPTY = "Left out as empty: {}."
NOTES = "Left out as a title, a note or a repeated header: {}."
FOOTER = "Left out as a total or a footnote: {}; if that is data, upload the file with `keep_footer`."

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average|mean):?", re.I)
_FOOTER_ROWS = 10


def tidy(
    part: Part, header: Sequence[str], lines: Callable[[], Sequence[int]], *, footer: bool, keep_empty: bool = False
) -> Part:
    """Leaves those rows out. `lines` gives each row's line number, and is only called if there are any."""
    lone = _lone_rows(part)
    empty = set() if keep_empty else {row for row in lone if not _cell(part, row, 0)}
    notes = _repeated_headers(part, header)
    for row in reversed(lone if part.width > 2 else []):
        above_header = row + 1 in notes or (row + 1 in empty and row + 2 in notes)
        if row not in empty and (above_header or _cell(part, row, 0).startswith("# ")):
            notes.add(row)
    ending = _footer(part, empty, set(lone)) - notes if footer else set()
    if not (empty or notes or ending):
        return part
    numbers, keep = lines(), np.ones(len(part), bool)
    for message, rows in ((EMPTY, empty), (NOTES, notes), (FOOTER, ending)):
        if rows:
            keep[list(rows)] = False
            part.left_out.setdefault(message, []).extend(numbers[row] for row in rows)
    mask = pa.array(keep)
    return Part([part.cells(column).filter(mask) for column in range(part.width)], part.left_out)


def _cell(part: Part, row: int, column: int) -> str:
    return clean(part.text(row, column))


def _lone_rows(part: Part) -> list[int]:
    """The rows with nothing beyond their first cell."""
    rest = range(1, part.width) or range(1)
    if any(map(part.all_numbers, rest)):
        return []
    lone = np.ones(len(part), bool)
    for column in rest:
        lone &= part.cells(column).is_null().to_numpy(zero_copy_only=False)
        if not lone.any():
            break
    rows: list[int] = np.flatnonzero(lone).tolist()
    return rows


def _repeated_headers(part: Part, header: Sequence[str]) -> set[int]:
    words = (column for column, name in enumerate(header) if name and not find_numeral(name))
    if part.width < 2 or any(part.all_numbers(column) and header[column][:1].isalpha() for column in range(part.width)):
        return set()
    if (column := next(words, None)) is None:
        return set()
    alike = pc.indices_nonzero(pc.ends_with(pc.ascii_rtrim_whitespace(part.cells(column)), header[column])).to_pylist()
    return {row for row in alike if all(_cell(part, row, i) == name for i, name in enumerate(header))}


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
    return not is_gap(text) and not find_numeral(text) and (set_apart or under_numbers or ": " in text)


def _is_total(part: Part, row: int) -> bool:
    """Whether a row starts with a word such as `Total` that no other row has, and goes on with numbers alone."""
    cells = ((column, text) for column in range(part.width) if not is_gap(text := _cell(part, row, column)))
    column, word = next(cells, (0, ""))
    if not _TOTAL.fullmatch(word) or not all(find_numeral(text) for _, text in cells):
        return False
    return bool(pc.sum(pc.equal(pc.utf8_trim_whitespace(part.cells(column)), word)).as_py() == 1)

"""Rows inside a table that are not data: empty ones, repeated headers, titles, totals and footnotes."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from service.tables.cells import clean, is_gap
from service.tables.formats.raw import Part
from service.tables.numerals import find_numeral

EMPTY = "Left out as empty: {}."
NOTES = "Left out as a title, a note or a repeated header: {}."
FOOTER = "Left out as a total or a footnote: {}; set `keep_footer` to keep it."
TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average|mean):?", re.I)

_FOOTER_ROWS = 10


def tidy(part: Part, header: Sequence[str], lines: Callable[[], Sequence[int]], *, footer: bool) -> Part:
    """Leaves those rows out. `lines` gives each row's line number, and is only called if there are any."""
    if not len(part):
        return part
    lone = _lone_rows(part)
    empty = {row for row in lone if not _cell(part, row, 0)}
    notes = _repeated_headers(part, header)
    for row in reversed(lone if len(header) > 2 else []):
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
    return Part([cells.filter(mask) for cells in part.columns], part.left_out)


def _cell(part: Part, row: int, column: int) -> str:
    return clean(part.columns[column][row].as_py() or "")


def _lone_rows(part: Part) -> list[int]:
    """The rows with nothing beyond their first cell."""
    rest = part.columns[1:] or part.columns
    if not all(cells.null_count for cells in rest):
        return []
    lone: NDArray[np.bool_] = np.ones(len(part), bool)
    for cells in rest:
        lone &= cells.is_null().to_numpy(zero_copy_only=False)
    rows: list[int] = np.flatnonzero(lone).tolist()
    return rows


def _repeated_headers(part: Part, header: Sequence[str]) -> set[int]:
    named = [(column, name) for column, name in enumerate(header) if name]
    if len(named) < 2 or all(find_numeral(name) for _, name in named):
        return set()
    rows = pa.array(np.arange(len(part)))
    for column, name in reversed(named):
        cells = part.columns[column]
        rows = rows.filter(
            pc.ends_with(pc.ascii_rtrim_whitespace(cells if len(rows) == len(part) else cells.take(rows)), name)
        )
        if not len(rows):
            break
    return {row for row in rows.to_pylist() if all(_cell(part, row, column) == name for column, name in named)}


def _footer(part: Part, empty: set[int], lone: set[int]) -> set[int]:
    last = [row for row in range(max(len(part) - len(empty) - _FOOTER_ROWS - 1, 0), len(part)) if row not in empty]
    footer: set[int] = set()
    for row in reversed(last[1:]):
        footnote = row in lone and len(part.columns) > 2 and _is_footnote(part, row, last[0], empty)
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
    """Whether a row's only word is one such as `Total`, and no other row has it."""
    cells = (_cell(part, row, column) for column in range(len(part.columns)))
    words = [(column, text) for column, text in enumerate(cells) if not is_gap(text) and not find_numeral(text)]
    if len(words) != 1 or not TOTAL.fullmatch(words[0][1]):
        return False
    column, text = words[0]
    leads = not any(_cell(part, row, before) for before in range(column))
    return leads and pc.sum(pc.equal(pc.utf8_trim_whitespace(part.columns[column]), text)).as_py() == 1

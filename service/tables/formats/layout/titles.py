"""Where a table starts, under titles, comments and the details of an export."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from service.tables.decoding.cells import is_missing
from service.tables.formats.layout.row_shapes import (
    Body,
    CellRow,
    filled,
    is_excuse,
    is_scale,
    is_typed,
    name_words,
    pair_with_columns,
)
from service.tables.formats.layout.subheaders import has_units, survey_header

_COMMENT = ("#", "//", "```")
_MAX_FULL_TITLES = 8

_HEADING = re.compile(
    r"\w (report|list|overview|summary|export|directory|results|survey)\b|^(report|export)$|^(table|page) \d"
    r"|^(list|overview|summary|report) (of|for|on) |\b(exported|generated|printed|downloaded|confidential)\b|:$",
    re.I,
)
_DETAIL = re.compile(r"[^\W\d][^:=]*(: | ?= ?)\S")  # Rows: 40
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_MONTH = re.compile(r"\b(?:January|February|March|April|May|June|July|August|September|October|November|December)\b")


def find_top(rows: list[CellRow], indices: list[int], body: Body) -> int:
    """The index of the header, or else of the first row of data. `indices` are those of the rows that are not empty."""
    top = _first_across(rows, indices, body)
    # A survey's first row may have so many gaps that it passes for a title.
    for i in [i for i in indices if i < top][-_MAX_FULL_TITLES:]:
        if len(rows[i]) == body.width and survey_header(rows, i) and not survey_header(rows, i + 1):
            return i
    while (lower := _header_under_titles(rows, [i for i in indices if i >= top])) is not None:
        top = lower
    return top


class _HeaderMerit(NamedTuple):
    """What makes a row the likelier header. Each field counts only where those above it are equal."""

    is_wide: bool
    words: int  # above columns of numbers or dates
    distinct_names: int
    is_uncommented: bool
    is_complete: bool  # no cell says that a value is missing
    touches_data: bool  # no empty row lies between


def _first_across(rows: list[CellRow], indices: list[int], body: Body) -> int:
    """The top, as far as the shapes of the rows show it."""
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
    # A word that comes again in its column is a value, unless the whole header comes again.
    candidates[1:] = [i for i in candidates[1:] if not _repeats_a_word(rows, i, body)]
    if not candidates:
        return next((i for i in indices if is_data(i) or i == spanning[0]), spanning[0])
    # Of rows that are as good, `max` takes the first: the second may hold units, or data with stray words.
    # Empty rows set nothing apart where the data has them too. In a single column, no number is a detail.
    gaps_tell = all(map(any, rows[first_data if body.width == 1 else data_start : indices[-1]])) or first_data is None
    header = max(candidates, key=lambda i: _header_merit(rows[i], rows[i:data_start] if gaps_tell else [], body))
    if first_data is not None and header not in spanning and _is_short_title(rows[header], body):
        return first_data
    return header


def _repeats_a_word(rows: list[CellRow], index: int, body: Body) -> bool:
    row = rows[index]
    others = [other for other in rows[index + 1 :] if len(other) == len(row) and (other != row or filled(row) == 1)]
    words = [i for i in body.typed if i < len(row) and not is_missing(row[i]) and not is_typed(row[i])]
    return all(any(other[i] == row[i] for other in others) for i in words) and bool(words)


def _header_merit(row: CellRow, down_to_data: list[CellRow], body: Body) -> _HeaderMerit:
    return _HeaderMerit(
        is_wide=len(row) >= body.fullest - 1,
        words=body.words(row),
        distinct_names=len(set(row) - {""}) + (not row[0]),  # a column of row names has an empty name
        is_uncommented=not row[0].startswith(_COMMENT),
        is_complete=not any(cell and is_missing(cell) for cell in row),
        touches_data=all(map(any, down_to_data)),
    )


def _is_short_title(row: CellRow, body: Body) -> bool:
    """Whether a row that does not span the table is a title or a comment, and not a header with names missing."""
    return len(row) != body.width and (row[0].startswith(_COMMENT) or 2 * len(row) < body.width)


def _header_under_titles(rows: list[CellRow], indices: list[int]) -> int | None:
    """The header, if the rows from `indices[0]` down to it are titles that fill their cells.

    Such a title has the shape of a header, and the header then that of data with stray words. So it takes two signs:
    that the upper row reads as a title, that the lower one reads as names, or one of each.
    """
    top = indices[0]
    if len(indices) < 3 or len(rows[top]) < 2 or survey_header(rows, top):
        return None
    if _is_banner(rows[top]) and " " in max(rows[top]):
        return indices[1]
    if has_units(rows, top):
        return None
    for count, i in enumerate(indices[1:-1][:_MAX_FULL_TITLES], 1):
        below = [rows[j] for j in indices[count + 1 :]]
        is_set_apart = not any(rows[i - 1]) and any(rows[i + 1])
        as_title = min(_title_signs(rows[j]) for j in indices[:count]) + is_set_apart
        if as_title < (count > 1):  # several rows are never given up for the looks of another alone
            continue
        survey = survey_header(rows, i)
        if as_title + (1 if survey else _name_signs(rows[i], rows[top], below)) >= 2:
            return i
    return None


def _is_banner(row: CellRow) -> bool:
    """Whether one text fills the row, as it does once merged cells are parted."""
    return filled(row) > 1 and len(set(row) - {""}) == 1 and not is_typed(max(row))


def _title_signs(row: CellRow) -> int:
    if _is_banner(row):
        return 2
    cells = [cell for cell in row if cell]
    inner = row[row.index(cells[0]) :]
    has_groups = "" in inner or any(left == right for left, right in pairwise(inner))
    has_heading = any(map(_HEADING.search, cells))
    # A name may have a year in it too, and several dates are a series of columns.
    dates = " ".join(cell for cell in cells if has_heading or is_typed(cell) or _MONTH.fullmatch(cell))
    has_one_date = 1 in (len(_YEAR.findall(dates)), len(_MONTH.findall(dates)))
    details = sum(bool(_DETAIL.match(cell)) for cell in cells)
    signs = has_groups + has_one_date + has_heading + (details > 0) + (2 * details > len(cells))
    return signs - ("".join(row).islower() and not details)  # as names often are, and titles seldom


def _name_signs(row: CellRow, title: CellRow, below: list[CellRow]) -> int:
    """The signs that a row holds names. Far below zero if it cannot be a header."""
    impossible = -10
    cells = [(cell, column) for cell, column in pair_with_columns(row, below) if cell or column.values]
    named = cells[1:] if cells and not cells[0][0] else cells  # a column of row names has an empty name
    if len(named) < 2 or len(row) < max(map(len, below)) - 1 or len({cell for cell, _ in named}) <= len(named) / 2:
        return impossible
    if any(is_missing(cell) or is_excuse(cell) or cell in column.values for cell, column in named):
        return impossible
    if any(map(is_typed, row)):
        return 0 if is_scale(row, below) else impossible
    foreign = sum(column.lacks(cell) or _breaks_style(cell, column.values) for cell, column in named)
    above_numbers = len({cell for cell, column in named if column.typed})
    own, above = name_words(row), name_words(title)
    reads_as_names = 2 * own >= len(named) and own > above and 2 * max(map(name_words, below)) < len(named)
    is_all_foreign = foreign == len(named) > 2 and above_numbers > 1
    return (2 * foreign > len(named)) + is_all_foreign + reads_as_names - (above > own and not _is_banner(title))


def _breaks_style(cell: str, values: list[str]) -> bool:
    """Whether several values agree in their letter case and in having digits, and the cell does not."""
    own, *others = ((text.islower(), text.isupper(), any(map(str.isdigit, text))) for text in [cell, *values])
    return len(others) > 1 and len(set(others)) == 1 and own != others[0]

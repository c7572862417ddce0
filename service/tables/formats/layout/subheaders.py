"""Rows under the header that belong to it: units, and the second and third rows of a survey's export.

To lose a row of data is worse than to keep one of these. So each kind needs signs of its own, and a row is never
taken for one only because it differs from the rows below.
"""

import re

from service.tables.decoding.cells import is_missing
from service.tables.formats.layout.row_shapes import (
    MANY_ROWS,
    CellRow,
    ColumnBelow,
    filled,
    is_excuse,
    is_typed,
    pair_with_columns,
)

_MEASURE = r"[kmcµ]?[gmlswv][23²³]?|lbs?|min|sec|h|[hk]?pa|ppm|usd|eur|gbp|years|days|units?"
_UNIT = re.compile(rf"[%$€£#]|°.?|{_MEASURE}|(?!n/[^m])\w{{1,4}}/\w{{1,4}}", re.I)
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_RULE = re.compile(r":?[-=]{3,}:?|")
_QUESTION = re.compile(r" .*\w ?\?")
_NO_NAME = re.compile(r"|Unnamed: \d+")  # pandas fills in the second when it saves a file again
_OPEN_ENDED = "Open-Ended Response"
_ANSWER_KINDS = ("Response", _OPEN_ENDED)  # what SurveyMonkey writes under a question that takes one column


def has_units(rows: list[CellRow], top: int) -> bool:
    """Whether the row under the header holds units, or is a ruled line."""
    row, below = _under(rows, top)
    if not below:
        return False
    if filled(row) > 1 and all(map(_RULE.fullmatch, row)):
        return True
    stated = [(cell, column) for cell, column in pair_with_columns(row, below) if not is_missing(cell)]
    if any(is_typed(cell) or cell in column.values for cell, column in stated):
        return False
    in_brackets = {cell for cell, _ in stated if _BRACKETED.fullmatch(cell) and not is_excuse(cell)}
    known = in_brackets if len(in_brackets) > 1 else set()  # one alone may be a remark
    units = [cell for cell, column in stated if (cell in known or _UNIT.fullmatch(cell.strip("()[]"))) and column.typed]
    are_clear = len(below) > MANY_ROWS or any(len(unit) > 1 or not unit.isalpha() for unit in units)  # M is also a size
    return bool(units) and are_clear + (len(units) > 1) + (len(units) == len(stated)) >= 2


def survey_header(rows: list[CellRow], top: int) -> tuple[CellRow, int] | None:
    """The names, and how many more rows they take, if a survey's header starts at `top`."""
    header, (row, below) = rows[top], _under(rows, top)
    if not below or len(row) < len(header) or any(row[len(header) :]) or row == header:
        return None
    row = row[: len(header)]
    for count, ids in enumerate([row, below[0]], 1):
        if any(ids) and all(cell.startswith('{"ImportId"') for cell in ids if cell):  # Qualtrics ends its header so
            return list(header), count
    questions = _shared_questions(header, row)
    if _holds_answer_labels(header, row, below, questions):
        names = [
            f"{questions[i]} - {label}" if i in questions and label not in _ANSWER_KINDS else name
            for i, (name, label) in enumerate(zip(header, row, strict=True))
        ]
        return names, 1
    return (list(header), 1) if _holds_question_texts(header, row, below) else None


def _under(rows: list[CellRow], top: int) -> tuple[CellRow, list[CellRow]]:
    """The row that touches the header, and those below it. An empty row ends a header."""
    if top + 1 == len(rows) or not any(rows[top + 1]):
        return [], []
    return rows[top + 1], [row for row in rows[top + 2 :] if any(row)]


def _shared_questions(header: CellRow, labels: CellRow) -> dict[int, str]:
    """By column, each question that stands over several labels: above the first alone, or above each."""
    questions, first = {}, 0
    for i, name in enumerate(header):
        if not _NO_NAME.fullmatch(name) and name != header[first]:
            first = i
        elif header[first] and labels[first] and labels[i] not in ("", labels[first]):
            questions[first] = questions[i] = header[first]
    return questions


def _holds_answer_labels(header: CellRow, row: CellRow, below: list[CellRow], questions: dict[int, str]) -> bool:
    """Whether a row is as SurveyMonkey's second: empty under the ids, and then kinds of answer or names of options."""
    if not questions and not any(kind in row for kind in _ANSWER_KINDS):
        return False
    kinds = options = ticked = others = 0
    skips_id = False
    for i, (cell, column) in enumerate(pair_with_columns(row, below)):
        if not cell:
            skips_id |= bool(header[i]) and column.is_full
        elif cell in _ANSWER_KINDS and cell not in column.values:
            kinds += 1 + (cell == _OPEN_ENDED or column.lacks(cell))
        elif i in questions and set(column.values) <= {cell}:  # a ticked option repeats its name
            options += 1
            ticked += bool(column.values) and not column.is_full
        elif i in questions and cell not in column.values and not column.has_number(cell):
            options += column.lacks(cell)
        elif i == 0 or column.has_number(cell) or cell in column.values:
            return False
        else:
            others += 1
    # With nothing but options, the row is the header itself, under a title.
    return bool(kinds or ticked or skips_id) and kinds + options + skips_id - others >= 3


def _holds_question_texts(header: CellRow, row: CellRow, below: list[CellRow]) -> bool:
    """Whether a row spells out a header of codes, as in a workbook from Qualtrics."""
    are_codes = len(set(header)) == filled(header) == filled(row) and 2 * sum(" " in name for name in header) < len(row)
    cells = pair_with_columns(row, below)
    if not are_codes or any(column.has_number(cell) or cell in column.values for cell, column in cells):
        return False
    texts = {cell for name, (cell, column) in zip(header, cells, strict=True) if _spells_out(name, cell, column)}
    return len(texts) > 2 or (len(texts) == 2 and len(row) <= 4)


def _spells_out(name: str, cell: str, column: ColumnBelow) -> bool:
    """Whether a cell is the column's name with spaces, a question above answers, or a phrase above numbers."""
    if cell.replace(" ", "").lower() == name.replace("_", "").lower():
        return cell != name or column.typed
    if _QUESTION.search(cell):
        return not any(map(_QUESTION.search, column.values))
    return cell.count(" ") > 1 and column.typed and not is_excuse(cell)

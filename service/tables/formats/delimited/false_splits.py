"""Marks that look like a delimiter but lie inside cells: decimal commas, and the commas and spaces of prose.

Rows come as the mark splits them, with their padding.
"""

import re
from itertools import dropwhile, takewhile

from service.errors import InvalidInput
from service.tables.decoding.numerals import find_numeral
from service.tables.formats.layout.row_shapes import CellRow, is_scale, is_typed, name_words, usual_width

# What a decimal comma leaves before and after it, with any sign or unit.
_WHOLE = re.compile(r"[^\w.]{0,3}(\d+|\d{1,3}([. ]\d{3})+)")
_FRACTION = re.compile(r"\d+( ?[^\d\s.:/-]{1,3})?")


def is_one_column(rows: list[CellRow], mark: str) -> bool:
    """Whether the rows that `mark` splits are rather the cells of a single column."""
    table = list(dropwhile(lambda row: len(row) == 1, rows))
    split = [row for row in table if len(row) > 1]
    under_a_name = len(table) < len(rows)  # or under a title
    if mark == "," and len(split) < len(rows) and all(is_typed(mark.join(row).strip()) for row in split):
        return True
    if mark == " " and split[1:] and all(_is_measure_or_date(mark.join(row)) for row in split[1:]):
        return True
    if _has_names_over_numbers(split):
        return False
    if under_a_name and 2 * len(split) <= len(table):
        return True
    if mark == " " and len(rows) == 1:
        return not all(map(is_typed, rows[0]))
    if mark == " ":
        has_numbers = any(is_typed(cell) for row in split[1:][-10:] for cell in row)
        return under_a_name or not (has_numbers or {len(row) for row in rows} == {max(len(rows[0]), 3)})
    return under_a_name and mark in ",;" and _is_prose(split) and (len(split) < len(table) or len(split[0]) == 2)


def _is_prose(split: list[CellRow]) -> bool:
    """Whether the rows are as `Lee, Ann`, and the first is no header such as `who, where`."""
    is_header = name_words(split[0]) or "".join(split[0]).islower()
    return not is_header and all(cell.startswith(" ") == (i > 0) for row in split for i, cell in enumerate(row))


def _is_measure_or_date(text: str) -> bool:
    """As `70 kg` or `5 May 2024`. `100 200` is likelier to be two numbers."""
    numeral = find_numeral(text)
    return bool(numeral.unit) if numeral else is_typed(text)


def _has_names_over_numbers(rows: list[CellRow]) -> bool:
    width = usual_width(rows)
    regular = [[cell.strip() for cell in row] for row in rows if len(row) == width] or [[]]
    later = regular[1:][-10:]
    return any(
        not is_typed(name) and 2 * sum(is_typed(row[i]) for row in later) > len(later)
        for i, name in enumerate(regular[0])
    )


def refuse_cut_numbers(rows: list[CellRow]) -> None:
    """Refuses rows that outrun their header by what may be decimal commas: no cell shows which names they shift."""
    rows = [[cell.strip() for cell in row] for row in rows]
    width = usual_width(rows[1:])
    above = takewhile(lambda row: len(row) != width, rows)
    header = next((row for row in reversed(list(above)) if not any(map(is_typed, row))), [])
    if not 1 < len(header) < width:
        return
    wide = [row for row in rows if len(row) == width]
    if not any(row[-1] for row in wide) or any(len(_cut_numbers(row)) < width - len(header) for row in wide):
        return
    if is_scale(wide[0], wide[1:]) and len(wide) > 1:  # the real header, under a title
        return
    if not any(_has_decimal_point(cell) for row in wide for cell in row):
        raise InvalidInput(
            f"The rows have {width} cells where the header has {len(header)}, as if decimal commas had cut numbers "
            f"such as {_cut_numbers(wide[0])[-1]} in two; put those numbers in quotes, or save the file with "
            "semicolons between its cells. If they are not cut, give every column a name in the header."
        )


def _cut_numbers(row: CellRow) -> list[str]:
    numbers, i = [], 0
    while i + 1 < len(row):
        if _WHOLE.fullmatch(row[i]) and _FRACTION.fullmatch(row[i + 1]):
            numbers.append(f"{row[i]},{row[i + 1]}")
            i += 1
        i += 1
    return numbers


def _has_decimal_point(cell: str) -> bool:
    numeral = find_numeral(cell)
    return bool(numeral and "." in numeral.digits and "," not in numeral.readings)

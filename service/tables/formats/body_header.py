"""Finding the header of a CSV body, which is easier than in an upload because the names are known."""

import io
import re
from collections.abc import Sequence

from service import notices
from service.errors import InvalidInput
from service.tables.column_matching import loose
from service.tables.formats.delimited import lines_above
from service.tables.formats.dialect import DELIMITERS, Dialect, sniff
from service.tables.formats.layout import CellRow, Layout, find_layout, place_header
from service.tables.formats.raw import unique_names
from service.tables.schema import Column, ReadOptions

Found = tuple[Dialect, Layout, int]  # the last is the number of lines above the data


def plain_header(body: bytes, columns: Sequence[Column]) -> Found | None:
    """Spares the search where a program wrote the body: commas, the exact names, and then data."""
    lines = io.BytesIO(body)
    header = lines.readline().decode(errors="replace").rstrip("\r\n").split(",")
    row = lines.readline().split(b",")
    names = set(header)
    if len(row) != len(header) or len(names) < len(header) or not all(column.name in names for column in columns):
        return None
    if any('"' in name for name in header) or b"\\" in body or b"'" in body:
        return None
    has_number = any(cell.lstrip(b"-")[:1].isdigit() for cell in row)  # as a row of units has not
    return (Dialect(), Layout(header, 0, 1), 1) if has_number else None


def find_header(head: str, columns: Sequence[Column]) -> Found:
    """The header is the row that has the most of the model's names, under any delimiter."""
    wanted = {loose(column.name) for column in columns}

    sniffed = sniff(head)
    best: tuple[int, Dialect, int] = (0, sniffed, 0)
    for dialect in dict.fromkeys([sniffed, *map(Dialect, DELIMITERS)]):
        for index, row in enumerate(dialect.head(head)[1]):
            if (count := len(wanted.intersection(map(loose, row)))) > best[0]:
                best = (count, dialect, index)
            if best[0] == len(wanted):
                break
        if best[0] > len(wanted) / 2:
            break
    count, dialect, top = best
    if count and len(dialect.head(head)[1][top]) == 1 and ";" not in head:
        dialect = Dialect(";")  # in a single column, a comma is part of the cell
    above, rows = dialect.head(head)
    layout = place_header(rows, top) if count else _without_header(rows, columns)
    _refuse_repeats(layout.header, columns)
    return dialect, layout, lines_above(layout, above, head)


def _without_header(rows: list[CellRow], columns: Sequence[Column]) -> Layout:
    """A model that was trained on a file without a header takes rows that are laid out as that file was."""
    layout = find_layout(rows, ReadOptions(header=False))
    layout.warnings = [notices.NO_HEADER_IN_BODY()]
    if len(layout.header) == len(columns) and all(re.fullmatch(r"column_\d+", column.name) for column in columns):
        layout.header = [column.name for column in columns]
    return layout


def _refuse_repeats(header: list[str], columns: Sequence[Column]) -> None:
    names = {column.name for column in columns}
    for name, unique in zip(header, unique_names(header), strict=True):
        if name != unique and name in names and not any(other.startswith(f"{name}_") for other in names):
            raise InvalidInput(f"The header has column '{name}' twice; remove or rename one.")

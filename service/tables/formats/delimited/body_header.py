"""Finding the header of a CSV body, which is easier than in an upload because the names are known."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from service import notices
from service.errors import InvalidInput
from service.tables.column_matching import loose
from service.tables.formats.delimited.dialect import DELIMITERS, QUOTING, Dialect, sniff
from service.tables.formats.delimited.splitter import Splitter, head_lines, lines_above
from service.tables.formats.layout.headers import CellRow, Layout, find_layout, place_header
from service.tables.formats.raw import RawTable, unique_names
from service.tables.formats.text import Text
from service.tables.schema import Column, ReadOptions, TextOptions

Found = tuple[Dialect, Layout, int]  # the last is the number of lines above the data


def read_body(body: bytes, text: Text, columns: Sequence[Column], options: TextOptions) -> RawTable:
    plain = _plain_header(body, columns) if _is_plain(options) else None
    dialect, layout, skipped_lines = plain or _find_header(head_lines(text, options.skip_rows or 0), columns, options)
    parts = partial(Splitter(dialect, layout.header, options).parts, text, skipped_lines)
    return RawTable(layout.header, parts, {"delimiter": dialect.delimiter}.copy, layout.warnings)


def _is_plain(options: TextOptions) -> bool:
    is_laid_out = options.delimiter or options.quoting or options.skip_rows is not None or options.header is not None
    return not is_laid_out and options.encoding in (None, "utf-8")


def _plain_header(body: bytes, columns: Sequence[Column]) -> Found | None:
    """Spares the search where a program wrote the body: commas, the exact names, and then data."""
    lines = io.BytesIO(body)
    header = lines.readline().decode(errors="replace").rstrip("\r\n").split(",")
    row = lines.readline().split(b",")
    names = set(header)
    if len(row) != len(header) or len(names) < len(header) or not all(column.name in names for column in columns):
        return None
    if any('"' in name for name in header) or b"\\" in body or b"'" in body:
        return None
    has_number = any(re.fullmatch(rb"-?[0-9.]+\s*", cell) for cell in row)  # as a second row of the header has not
    return (Dialect(), Layout(header, 0, 1), 1) if has_number else None


def _find_header(head: str, columns: Sequence[Column], options: TextOptions) -> Found:
    """The header is the row that has the most of the model's names, under any delimiter."""
    wanted, skipped = {loose(column.name) for column in columns}, options.skip_rows or 0
    sniffed = sniff(head.split("\n", skipped)[-1], options.delimiter, options.quoting)
    others = [] if options.delimiter else [Dialect(mark, *QUOTING[options.quoting or "double"]) for mark in DELIMITERS]
    best: tuple[int, Dialect, int] = (0, sniffed, 0)
    for dialect in dict.fromkeys([sniffed, *others] if options.header is not False else []):
        for index, row in enumerate(dialect.head(head, skipped)[1][skipped:], skipped):
            if (count := len(wanted.intersection(map(loose, row)))) > best[0]:
                best = (count, dialect, index)
            if best[0] == len(wanted):
                break
        if best[0] > len(wanted) / 2:
            break
    count, dialect, top = best
    if count and len(dialect.head(head, skipped)[1][top]) == 1 and ";" not in head and not options.delimiter:
        dialect = replace(dialect, delimiter=";")  # in a single column, a comma is part of the cell
    above, rows = dialect.head(head, skipped)
    layout = place_header(rows, top) if count else _without_header(rows, columns, options.skip_rows)
    _refuse_repeats(layout.header, columns)
    return dialect, layout, lines_above(layout, above, head)


def _without_header(rows: list[CellRow], columns: Sequence[Column], skip_rows: int | None) -> Layout:
    """A model that was trained on a file without a header takes rows that are laid out as that file was."""
    layout = find_layout(rows, ReadOptions(header=False, skip_rows=skip_rows))
    layout.warnings = [notices.NO_HEADER_IN_BODY()]
    if len(layout.header) == len(columns) and all(re.fullmatch(r"column_\d+", column.name) for column in columns):
        layout.header = [column.name for column in columns]
    return layout


def _refuse_repeats(header: list[str], columns: Sequence[Column]) -> None:
    names = {column.name for column in columns}
    for name, unique in zip(header, unique_names(header), strict=True):
        if name != unique and name in names and not any(other.startswith(f"{name}_") for other in names):
            raise InvalidInput(f"The header has column '{name}' twice; remove or rename one.")

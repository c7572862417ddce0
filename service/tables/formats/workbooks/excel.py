"""Workbooks: xlsx, xlsm, xlsb, xls and ods."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from python_calamine import PasswordError, SheetTypeEnum, SheetVisibleEnum

from service import notices
from service.errors import InvalidInput, RarefyError, TooLarge
from service.tables.decoding.cells import cell_text, clean
from service.tables.decoding.numerals import LARGEST_EXACT_INTEGER
from service.tables.formats.layout.headers import HEAD_ROWS, filled, find_layout, no_rows
from service.tables.formats.raw import PART_CELLS, Declared, Part, RawTable, check_size
from service.tables.formats.value_cells import ValueCells, value_part
from service.tables.formats.workbooks.formatted_numbers import FormattedNumbers
from service.tables.formats.workbooks.number_formats import duration_text
from service.tables.formats.workbooks.workbook import Sheet, Workbook, is_too_large
from service.tables.schema import ReadOptions, TableLimits


def read_excel(path: Path, options: ReadOptions, limits: TableLimits) -> RawTable:
    with _clear_errors(), ExitStack() as open_files:
        book = Workbook(path, open_files)
        sheet = _choose_sheet(book, options.sheet)
        check_size(limits, columns=len(sheet.columns))
        formatted = book.formatted_numbers(sheet)
    layout = find_layout(_head(sheet, formatted, (options.skip_rows or 0) + HEAD_ROWS), options)
    columns = sheet.columns[: len(layout.header)]

    def load(rows: list[list[Any]], first: int) -> Part:
        cells = [ValueCells.of(values) for values in _shown(rows, first, columns, formatted)]
        return value_part(cells, lambda: range(first + 1, first + len(rows) + 1))

    def parts() -> Iterator[Callable[[], Part]]:
        rows, first = islice(sheet.values(), layout.start, None), layout.start
        while chunk := list(islice(rows, PART_CELLS // sheet.source.width + 1)):
            yield partial(load, chunk, first)
            first += len(chunk)

    body = range(layout.start, sheet.rows.stop)
    declared = {i: Declared(shares=True) for i, column in enumerate(columns) if formatted.has_percentages(column, body)}
    name = sheet.source.name
    reading = {"format": "excel", "sheet": name, **layout.reading}
    return RawTable(layout.header, parts, reading.copy, sheet.warnings + layout.warnings, declared)


@contextmanager
def _clear_errors() -> Iterator[None]:
    try:
        yield
    except (RarefyError, KeyboardInterrupt, SystemExit, MemoryError, ImportError):
        raise
    except PasswordError:
        raise InvalidInput("The workbook has a password; save a copy without it.") from None
    except BaseException as error:  # a panic in the Rust reader is not an Exception
        if is_too_large(error):
            raise TooLarge(
                "A sheet spans too many rows and columns, perhaps for one far cell; copy the table to a new workbook."
            ) from None
        raise InvalidInput("The file is damaged or is not a workbook; save it again as xlsx or CSV.") from None


def _choose_sheet(book: Workbook, wanted: str | None) -> Sheet:
    sheets = [sheet for sheet in book.sheets if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        names = [sheet.name for sheet in sheets if sheet.name.strip().casefold() == wanted.strip().casefold()]
        if not names:
            listed = ", ".join(f"'{sheet.name}'" for sheet in sheets[:20])
            raise InvalidInput(f"The workbook has no sheet '{wanted}'; set `sheet` to one of {listed}.")
    else:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    cells = {name: extent.cells if (extent := book.extent(name)) else math.inf for name in names}
    best, best_rank, with_cells = None, (0.0, -len(names)), 0
    for name in sorted(names, key=lambda name: -cells[name]):
        if cells[name] <= best_rank[0]:  # it cannot be the fullest, so it is never loaded
            with_cells += cells[name] > 0
        elif (sheet := book.load(name)).rows:
            with_cells += 1
            rank = (min(_table_cells(sheet), cells[name]), -names.index(name))
            if best is None or rank > best_rank:
                best, best_rank = sheet, rank
    if best is None:
        raise no_rows()
    if with_cells > 1:
        best.warnings.insert(0, notices.FULLEST_SHEET(sheets=with_cells, sheet=best.source.name))
    return best


def _table_cells(sheet: Sheet) -> float:
    """About how many cells lie in rows of more than one, so that a page of notes counts for little."""
    head = [row for row in _head(sheet, FormattedNumbers(), HEAD_ROWS) if any(row)]
    return sum(filled(row) - 1 for row in head) * max(1, len(sheet.rows) / HEAD_ROWS)


def _head(sheet: Sheet, formatted: FormattedNumbers, size: int) -> list[list[str]]:
    columns = _shown(list(islice(sheet.values(), size)), 0, sheet.columns, formatted)
    return [[clean(cell_text(value)) for value in row] for row in zip(*columns, strict=True)]


def _shown(rows: list[list[Any]], first: int, columns: range, formatted: FormattedNumbers) -> Iterator[list[Any]]:
    """The values of each column, with a text wherever a cell's format is part of its meaning."""
    cells = list(chain.from_iterable(rows))  # slicing this is quicker than indexing each row
    for i, column in enumerate(columns if rows else ()):
        values = _plain(cells[i :: len(rows[0])])
        for row, text in formatted.texts(column, range(first, first + len(rows))):
            values[row - first] = text
        yield values


def _plain(values: list[Any]) -> list[Any]:
    """A workbook stores 1 as 1.0, and Python would write 26 hours as `1 day, 2:00:00`."""
    kinds = set(map(type, values))
    if timedelta in kinds:
        values = [duration_text(value) if type(value) is timedelta else value for value in values]
    if float not in kinds or (kinds == {float} and not any(map(float.is_integer, values))):
        return values
    return [int(v) if type(v) is float and v.is_integer() and abs(v) <= LARGEST_EXACT_INTEGER else v for v in values]

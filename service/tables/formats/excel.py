"""Workbooks: xlsx, xlsm, xlsb, xls and ods."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from service import notices
from service.errors import InvalidInput, RarefyError
from service.notices import Notice
from service.tables.decoding.cells import cell_text, clean
from service.tables.decoding.numerals import LARGEST_EXACT_INTEGER
from service.tables.formats.layout import HEAD_ROWS, filled, find_layout, no_rows
from service.tables.formats.raw import PART_CELLS, Part, RawTable, check_size
from service.tables.formats.value_cells import ValueCells, value_part
from service.tables.schema import ReadOptions, TableLimits


def read_excel(path: Path, options: ReadOptions, limits: TableLimits) -> RawTable:
    with _clear_errors(), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        sheet, warnings = _choose_sheet(book, options.sheet)
    check_size(limits, columns=sheet.width)
    layout = find_layout(_head(sheet, (options.skip_rows or 0) + HEAD_ROWS), options)

    def load(rows: list[list[Any]], first: int) -> Part:
        columns = [ValueCells.of([_plain(row[i]) for row in rows]) for i in range(len(layout.header))]
        return value_part(columns, lambda: range(first + 1, first + len(rows) + 1))

    def parts() -> Iterator[Callable[[], Part]]:
        rows, first = islice(sheet.iter_rows(), layout.start, None), layout.start
        while chunk := list(islice(rows, PART_CELLS // sheet.width + 1)):
            yield partial(load, chunk, first)
            first += len(chunk)

    reading = {"format": "excel", "sheet": sheet.name, "skip_rows": layout.top, "header": layout.start > layout.top}
    return RawTable(layout.header, parts, reading.copy, warnings + layout.warnings)


@contextmanager
def _clear_errors() -> Iterator[None]:
    try:
        yield
    except (RarefyError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except PasswordError:
        raise InvalidInput("The workbook has a password; save a copy without it.") from None
    except BaseException:  # a panic in the Rust reader is not an Exception
        raise InvalidInput("The file is damaged or is not a workbook; save it again as xlsx or CSV.") from None


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[Notice]]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        names = [sheet.name for sheet in sheets if sheet.name.strip().casefold() == wanted.strip().casefold()]
        if not names:
            listed = ", ".join(f"'{sheet.name}'" for sheet in sheets[:20])
            raise InvalidInput(f"The workbook has no sheet '{wanted}'; set `sheet` to one of {listed}.")
    else:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    loaded = [sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height]
    if not loaded:
        raise no_rows()
    best = max(loaded, key=_table_cells)
    warning = notices.FULLEST_SHEET(sheets=len(loaded), sheet=best.name)
    return best, [warning] if len(loaded) > 1 else []


def _table_cells(sheet: CalamineSheet) -> float:
    """About how many cells lie in rows of more than one, so that a page of notes counts for little."""
    head = [row for row in _head(sheet, HEAD_ROWS) if any(row)]
    return sum(filled(row) - 1 for row in head) * max(1, sheet.height / HEAD_ROWS)


def _head(sheet: CalamineSheet, size: int) -> list[list[str]]:
    return [[clean(cell_text(_plain(value))) for value in row] for row in islice(sheet.iter_rows(), size)]


def _plain(value: object) -> object:
    """A workbook stores 1 as 1.0."""
    whole = isinstance(value, float) and value.is_integer() and abs(value) <= LARGEST_EXACT_INTEGER
    return int(value) if whole and isinstance(value, float) else value

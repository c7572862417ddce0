"""Loads a workbook's sheets without their far cells, and finds their formatted numbers."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError

from service import notices
from service.errors import InvalidInput
from service.notices import Notice
from service.tables.formats.workbooks.far_cells import Extent, check_not_scattered, describe_far_cells, find_far_cells
from service.tables.formats.workbooks.formatted_numbers import FormattedNumbers
from service.tables.formats.workbooks.number_formats import NumberFormat
from service.tables.formats.workbooks.ods_cells import formatted_ods_cells
from service.tables.formats.workbooks.xls_cells import formatted_xls_cells
from service.tables.formats.workbooks.xlsx_cells import ParsedCells, UnusualSpelling, search_extent, search_formatted
from service.tables.formats.workbooks.xlsx_package import XlsxPackage


@dataclass
class Sheet:
    source: CalamineSheet
    rows: range  # those of the table, counted from 0 at A1
    columns: range
    warnings: list[Notice] = field(default_factory=list)

    @classmethod
    def of(cls, book: CalamineWorkbook, name: str) -> "Sheet":
        source = book.get_sheet_by_name(name, load_merged_cells=False)
        top, left = source.start or (0, 0)
        return cls(source, range(top, top + source.height), range(left, left + source.width))

    def values(self) -> Iterator[list[Any]]:
        """Every row from the sheet's first. A row starts at the first of `columns`, and may go on beyond them."""
        done = 0
        try:
            for row in islice(self.source.iter_rows(preserve_errors=True, empty_as_none=True), self.rows.stop):
                yield row
                done += 1
        except OverflowError:
            raise InvalidInput(
                f"Row {done + 1} of sheet '{self.source.name}' has a duration of millions of years; format that cell "
                "as a number."
            ) from None


class Workbook:
    def __init__(self, path: Path, open_files: ExitStack) -> None:
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
        self._book = _open(path, is_zip)
        self.sheets, self._path = self._book.sheets_metadata, path
        self._archive = open_files.enter_context(ZipFile(path)) if is_zip else None
        self._xlsx = XlsxPackage(self._archive) if self._archive else None
        self._extents: dict[str, Extent] = {}

    def extent(self, name: str) -> Extent | None:
        """None unless the format lets it be known before the sheet is loaded."""
        if name not in self._extents and self._xlsx and self._xlsx.has_sheet(name):
            try:
                with self._xlsx.open_sheet(name) as stream:
                    self._extents[name] = search_extent(stream)
            except UnusualSpelling:
                self._extents[name] = _parse(self._xlsx, name, {}).extent()
        return self._extents.get(name)

    def load(self, name: str) -> Sheet:
        extent = self.extent(name)
        if extent is None or self._xlsx is None:
            return _trimmed(Sheet.of(self._book, name))
        if not extent.is_sparse or not len((cells := _parse(self._xlsx, name, {})).rows):
            return Sheet.of(self._book, name)
        far = find_far_cells(cells.rows, cells.columns)
        check_not_scattered(name, cells.rows[~far], cells.columns[~far])
        if not far.any():
            return Sheet.of(self._book, name)
        sheet = Sheet.of(CalamineWorkbook.from_filelike(self._xlsx.copy_without(name, cells.contents[far])), name)
        sheet.warnings += describe_far_cells(cells.rows[far], cells.columns[far])
        return sheet

    def formatted_numbers(self, sheet: Sheet) -> FormattedNumbers:
        name = sheet.source.name
        if self._xlsx and self._xlsx.has_sheet(name):
            return _xlsx_numbers(self._xlsx, name)
        if self._archive:
            is_ods = "content.xml" in self._archive.namelist()
            return FormattedNumbers(formatted_ods_cells(self._archive, name) if is_ods else ())
        try:
            return FormattedNumbers(formatted_xls_cells(self._path, name))
        except (ImportError, MemoryError):
            raise
        except Exception:  # xlrd is stricter than calamine, and has no one kind of error
            sheet.warnings.append(notices.FORMATS_UNREAD())
            return FormattedNumbers()


def is_too_large(error: BaseException) -> bool:
    return "Cell limit exceeded" in str(error)  # calamine has no class for it


def _open(path: Path, is_zip: bool) -> CalamineWorkbook:
    try:
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except CalamineError:
        # Calamine gives its reason only if a file's name tells the format. An encrypted xlsx or xlsb is no zip.
        with TemporaryDirectory() as folder:
            for name in ["book.ods"] if is_zip else ["book.xlsx", "book.xls"]:
                (link := Path(folder, name)).symlink_to(path.resolve())
                try:
                    CalamineWorkbook.from_path(link).close()
                except CalamineError as error:
                    if isinstance(error, PasswordError) or is_too_large(error):
                        raise
        raise


def _xlsx_numbers(package: XlsxPackage, name: str) -> FormattedNumbers:
    if not package.formats:
        return FormattedNumbers()
    try:
        with package.open_sheet(name) as stream:
            return FormattedNumbers(search_formatted(stream, package.formats))
    except UnusualSpelling:
        return FormattedNumbers(_parse(package, name, package.formats).formatted)


def _parse(package: XlsxPackage, name: str, formats: dict[int, NumberFormat]) -> ParsedCells:
    with package.open_sheet(name) as stream:
        return ParsedCells(stream, formats)


def _trimmed(sheet: Sheet) -> Sheet:
    """Leaves out far cells that calamine has already made room for."""
    width = len(sheet.columns)
    cells = 0
    for row in sheet.values():
        cells += width - row.count(None)
        if not Extent(cells, len(sheet.rows), width).is_sparse:
            return sheet
    filled = (
        (r, c)
        for r, row in enumerate(sheet.values())
        if row.count(None) < width
        for c, value in zip(sheet.columns, row, strict=True)
        if value is not None
    )
    rows, columns = np.fromiter(filled, np.dtype((np.int32, 2))).T
    if not len(rows):
        return sheet
    far = find_far_cells(rows, columns)
    return Sheet(
        sheet.source,
        range(sheet.rows.start, int(rows[~far].max()) + 1),
        range(sheet.columns.start, int(columns[~far].max()) + 1),
        describe_far_cells(rows[far], columns[far]),
    )

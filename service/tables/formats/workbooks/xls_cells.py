"""The formatted numbers of an xls sheet."""

import io
from collections.abc import Iterator
from pathlib import Path

from service.tables.formats.workbooks.number_formats import FormattedCell, parse_format


def formatted_xls_cells(path: Path, name: str) -> Iterator[FormattedCell]:
    import xlrd  # only this rare format should pay for the import

    with xlrd.open_workbook(
        path, io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True, ignore_workbook_corruption=True
    ) as book:
        parsed = {key: parse_format(found.format_str or "") for key, found in book.format_map.items()}
        formats = {xf.xf_index: shown for xf in book.xf_list if not xf.is_style and (shown := parsed[xf.format_key])}
        if not formats:
            return  # xlrd is slow, and has not read any sheet yet
        sheet = book.sheet_by_name(name)
        for row in range(sheet.nrows):
            for column, kind in enumerate(sheet.row_types(row)):
                is_number = kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE)
                if is_number and (shown := formats.get(sheet.cell_xf_index(row, column))):
                    yield row, column, sheet.cell_value(row, column), shown

"""The formatted numbers of an ods sheet. Each cell holds its kind, its value and the text that it shows."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache, partial
from itertools import product
from zipfile import ZipFile

from service.tables.formats.workbooks.number_formats import (
    FormattedCell,
    NumberFormat,
    duration_text,
    padded_text,
    percent_text,
)
from service.tables.formats.workbooks.workbook_xml import BLOCK_BYTES, XmlReader, unprefixed

_SIGN_OF_A_FORMAT = re.compile(rb"""percentage["']|:p>0[0-9]+<|time-value=["'](?:-|PT(?![01][0-9]H|2[0-3]H))""")
_DURATION = re.compile(r"(-?)P(?:(\d{1,8})D)?T?(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,12}(?:\.\d+)?)S)?")
_CELLS = ("table-cell", "covered-table-cell")
_LONGEST_TEXT = 100
_DAY = timedelta(days=1)


def formatted_ods_cells(archive: ZipFile, name: str) -> Iterator[FormattedCell]:
    if not _may_have_formats(archive):
        return
    reader = _FormatReader(name)
    with archive.open("content.xml") as stream:
        for _ in reader.steps(stream):
            for rows, columns, number, shown in reader.found:
                yield from ((row, column, number, shown) for row, column in product(rows, columns))
            reader.found.clear()


def _may_have_formats(archive: ZipFile) -> bool:
    with archive.open("content.xml") as stream:
        overlap = b""
        while block := stream.read(BLOCK_BYTES):
            if _SIGN_OF_A_FORMAT.search(overlap + block):
                return True
            overlap = block[-_LONGEST_TEXT:]
    return False


class _FormatReader(XmlReader):
    def __init__(self, sheet: str) -> None:
        super().__init__()
        self.found: list[tuple[range, range, float, NumberFormat]] = []
        self._sheet, self._is_wanted = sheet, False
        self._rows = self._columns = range(0)
        self._cell: dict[str, str] = {}
        self._shown = ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table":
            self._is_wanted, self._rows = unprefixed(attributes).get("name") == self._sheet, range(0)
        elif self._is_wanted and tag == "table-row":
            self._rows, self._columns = _next(self._rows, unprefixed(attributes).get("number-rows-repeated")), range(0)
        elif self._is_wanted and tag in _CELLS:
            self._cell, self._shown = unprefixed(attributes), ""
            self._columns = _next(self._columns, self._cell.get("number-columns-repeated"))

    def text(self, text: str) -> None:
        is_shown = "p" in self.open_tags and "annotation" not in self.open_tags
        if is_shown and len(self._shown) < _LONGEST_TEXT:
            self._shown += text

    def end(self, tag: str) -> None:
        if not self._is_wanted or tag not in _CELLS:
            return
        if duration := _DURATION.fullmatch(self._cell.get("time-value", "")):
            days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
            length = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds) / _DAY
            self.found.append((self._rows, self._columns, -length if duration[1] else length, _time_text))
        elif "value" in self._cell and (shown := _format_of(self._cell.get("value-type"), self._shown)):
            self.found.append((self._rows, self._columns, float(self._cell["value"]), shown))


def _next(before: range, repeats: str | None) -> range:
    return range(before.stop, before.stop + int(repeats or 1))


@lru_cache(maxsize=4096)
def _format_of(kind: str | None, shown: str) -> NumberFormat | None:
    if kind == "percentage":
        decimals = re.search(r"[.,]([0-9]+)[^0-9]*$", shown)
        return partial(percent_text, len(decimals[1]) if decimals else 0)
    return partial(padded_text, "0" * len(shown)) if re.fullmatch(r"0[0-9]+", shown) else None


def _time_text(days: float) -> str | None:
    """Calamine reads times of day, and leaves longer and negative ones as `PT26H03M00S`."""
    return None if 0 <= days < 1 else duration_text(days * _DAY)

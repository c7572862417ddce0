"""What calamine does not tell of an xlsx sheet: where its cells lie before it is loaded, and which style each has.

An XML parser in Python takes several times as long as calamine does. So sheets in the spelling that spreadsheet
programs write are searched with patterns, and only other sheets, and those with far cells, are parsed.
"""

import re
from array import array
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import IO

import numpy as np

from service.tables.formats.workbooks import workbook_xml
from service.tables.formats.workbooks.far_cells import Extent, Indices
from service.tables.formats.workbooks.number_formats import FormattedCell, NumberFormat

_ROOT_PREFIX = re.compile(rb"<(\w+:)worksheet\s")
_PREFIXED_CELL = re.compile(rb":c[\s>]")
_USUAL_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,9})"')
_UNUSUAL_CELL = re.compile(rb'<c(?! r="[A-Z])[\s>]')
_STYLED_NUMBER = rb"""(?x) <c\ r="([A-Z]++)([0-9]++)"
    (?=[^>]*s\s*=\s*["'](%b)["'])  # one of the styles
    (?![^>]*t\s*=\s*["'][^n])  # no type but number
    [^>]*+(?<!/)> \s*+ (?:<f\b[^>]*+(?:(?<=/)>|>[^<]*+</f>)\s*+)? <v(?:\s[^>/]*+)?>([^<]++)"""
_REFERENCE = re.compile(r"([A-Za-z]{1,6})([0-9]{1,9})")
_LONGEST_NUMBER = 1000


class UnusualSpelling(Exception):
    """The sheet has to be parsed."""


def search_extent(stream: IO[bytes]) -> Extent:
    """Goes by the last filled cell of each row. The sheet's `<dimension>` is optional, and often wrong."""
    cells, height, width = 0, 0, 0
    for block in _whole_rows(stream):
        cells += block.count(b"</c>")
        for row in block.split(b"</row>"):
            if (end := row.rfind(b"</c>")) >= 0:
                if not (last := _USUAL_CELL.match(row, row.rfind(b"<c", 0, end))):
                    raise UnusualSpelling
                height, width = max(height, int(last[2])), max(width, _column_index(last[1]) + 1)
    return Extent(cells, height, width)


def search_formatted(stream: IO[bytes], formats: Mapping[int, NumberFormat]) -> Iterator[FormattedCell]:
    if 0 in formats:  # the style of cells that name none
        raise UnusualSpelling
    by_style = {b"%d" % style: shown for style, shown in formats.items()}
    pattern = re.compile(_STYLED_NUMBER % (b"|".join(by_style) if len(by_style) < 50 else rb"[0-9]+"))
    for block in _whole_rows(stream):
        if _UNUSUAL_CELL.search(block):
            raise UnusualSpelling
        for letters, row, style, number in pattern.findall(block):
            try:
                yield int(row) - 1, _column_index(letters), float(number), by_style[style]
            except (KeyError, ValueError):  # another style, or a text without a type
                continue


class ParsedCells(workbook_xml.XmlReader):
    """Every cell with a value. One without a reference follows the cell before it, as it does for calamine."""

    def __init__(self, stream: IO[bytes], formats: Mapping[int, NumberFormat]) -> None:
        super().__init__()
        self.formatted: list[FormattedCell] = []
        self._formats, self._found = {str(style): shown for style, shown in formats.items()}, array("q")
        self._row = self._cell_row = self._column = self._content_start = 0
        self._format: NumberFormat | None = None
        self._value = ""
        for _ in self.steps(stream):
            pass
        found = np.frombuffer(self._found, np.int64).reshape(-1, 4)
        self.rows: Indices = found[:, 0]
        self.columns: Indices = found[:, 1]
        self.contents: Indices = found[:, 2:]  # the bytes between `<c>` and `</c>`, as a start and an end

    def extent(self) -> Extent:
        return Extent(len(self.rows), int(self.rows.max(initial=-1)) + 1, int(self.columns.max(initial=-1)) + 1)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "c":
            self._cell_row, self._content_start, self._value = self._row, 0, ""
            if reference := _REFERENCE.fullmatch(attributes.get("r", "")):
                self._cell_row, self._column = int(reference[2]) - 1, _column_index(reference[1].upper().encode())
            self._format = self._formats.get(attributes.get("s", "0")) if attributes.get("t", "n") == "n" else None
        elif tag == "row" and "r" in attributes:
            self._row = int(attributes["r"]) - 1
        elif not self._content_start:
            self._content_start = self.parser.CurrentByteIndex

    def text(self, text: str) -> None:
        if self.open_tags[-1] in ("v", "t") and len(self._value) < _LONGEST_NUMBER:
            self._value += text

    def end(self, tag: str) -> None:
        if tag == "c":
            if self._value:
                self._found.extend((self._cell_row, self._column, self._content_start, self.parser.CurrentByteIndex))
            if self._value and self._format:
                with suppress(ValueError):
                    self.formatted.append((self._cell_row, self._column, float(self._value), self._format))
            self._column += 1
        elif tag == "row":
            self._row, self._column = self._row + 1, 0


def _whole_rows(stream: IO[bytes]) -> Iterator[bytes]:
    """Blocks that end between rows, without the namespace prefix that some programs give every element."""
    rest, prefix = b"", None
    while block := stream.read(workbook_xml.BLOCK_BYTES):
        if prefix is None:
            prefix = root[1] if (root := _ROOT_PREFIX.search(block, 0, 1000)) else b""
        block = rest + block
        if prefix:
            block = block.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
        # Comments could hide cells, and zero bytes mean UTF-16. One byte is found much faster than two.
        is_odd = (b"!" in block and b"<!" in block) or (b":" in block and _PREFIXED_CELL.search(block))
        if is_odd or b"\0" in block or len(block) > workbook_xml.LONGEST_PIECE_BYTES:
            raise UnusualSpelling
        end = max(block.rfind(b"<row "), 0)
        yield block[:end]
        rest = block[end:]
    yield rest


@lru_cache(maxsize=2**14)
def _column_index(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1

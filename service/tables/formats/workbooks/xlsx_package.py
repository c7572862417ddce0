"""The files inside an xlsx or xlsm workbook."""

import io
import posixpath
import shutil
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from service.tables.formats.workbooks.number_formats import NumberFormat, parse_format
from service.tables.formats.workbooks.workbook_xml import BLOCK_BYTES, elements

# Those of ECMA-376 part 1, 18.8.30 that `parse_format` has a use for. A file gives only their numbers.
_BUILT_IN_FORMATS = {
    "9": "0%",
    "10": "0.00%",
    "18": "h:mm AM/PM",
    "19": "h:mm:ss AM/PM",
    "20": "h:mm",
    "21": "h:mm:ss",
    "45": "mm:ss",
    "47": "mmss.0",
}


class XlsxPackage:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._members = {_normal(name): name for name in archive.namelist()}
        links = [link for _, link in self._elements("xl/_rels/workbook.xml.rels") if "Target" in link]
        targets = {link.get("Id"): _resolve(link["Target"]) for link in links}
        self._sheets = {
            sheet.get("name"): targets.get(sheet.get("id"), "")
            for path, sheet in self._elements("xl/workbook.xml")
            if path == "sheets/sheet"
        }

    def has_sheet(self, sheet: str) -> bool:
        return self._sheets.get(sheet) in self._members

    def open_sheet(self, sheet: str) -> IO[bytes]:
        return self._archive.open(self._members[self._sheets[sheet]])

    @cached_property
    def formats(self) -> dict[int, NumberFormat]:
        """By the number of the style, for the styles whose format matters."""
        codes, styles = dict(_BUILT_IN_FORMATS), []
        for path, attributes in self._elements("xl/styles.xml"):
            if path == "numFmts/numFmt":
                codes[attributes.get("numFmtId", "")] = attributes.get("formatCode", "")
            elif path == "cellXfs/xf":
                styles.append(attributes.get("numFmtId", "0"))
        parsed = {number: parse_format(codes.get(number, "")) for number in set(styles)}
        return {style: shown for style, number in enumerate(styles) if (shown := parsed[number])}

    def copy_without(self, sheet: str, cuts: Iterable[tuple[int, int]]) -> IO[bytes]:
        """A workbook from which only this sheet can be read, less some ranges of its bytes, which are in order."""
        copy, sheets = io.BytesIO(), set(self._sheets.values())
        with ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, member in self._members.items():
                is_wanted = name == self._sheets[sheet]
                if is_wanted or (name.endswith((".xml", ".rels")) and name not in sheets):
                    with self._archive.open(member) as source, archive.open(member, "w", force_zip64=True) as target:
                        for start, end in cuts if is_wanted else ():
                            while block := source.read(min(BLOCK_BYTES, start - source.tell())):
                                target.write(block)
                            source.seek(end)
                        shutil.copyfileobj(source, target)
        copy.seek(0)
        return copy

    def _elements(self, name: str) -> Iterator[tuple[str, dict[str, str]]]:
        if name in self._members:
            with self._archive.open(self._members[name]) as stream:
                yield from elements(stream)


def _normal(name: str) -> str:
    return name.replace("\\", "/").lower()


def _resolve(target: str) -> str:
    """A link is relative to `xl/`, unless it starts at the root."""
    target = _normal(target)
    return posixpath.normpath(posixpath.join("/" if target.startswith("xl/") else "/xl", target)).lstrip("/")

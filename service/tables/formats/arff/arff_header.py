"""The attributes that an ARFF file declares."""

import re
from typing import Literal, NamedTuple

from service.errors import InvalidInput
from service.tables.formats.arff.arff_syntax import QUOTED, Syntax, unquote
from service.tables.formats.raw import check_size
from service.tables.formats.text import Text
from service.tables.schema import TableLimits

Kind = Literal["numeric", "nominal", "string", "date", "unknown"]

_ATTRIBUTE = re.compile(rf"""@attribute\s+({QUOTED}|[^\s{{%'"][^\s{{%]*)\s*(.*)""", re.I)
_NOMINAL = re.compile(rf"""\{{((?:(?<![^\s,{{]){QUOTED}|[^}}%])*+)""")
_DATE = re.compile(rf"""date\s+({QUOTED}|[^%{{'"][^%{{]*)""", re.I)
_KINDS: dict[str, Kind] = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "string": "string",
    "date": "date",
}
_SYNTAX = Syntax()


class Attribute(NamedTuple):
    name: str
    kind: Kind
    line: int
    values: tuple[str, ...] = ()  # of a nominal attribute, with their quotes
    date_format: str = ""


class Header(NamedTuple):
    attributes: list[Attribute]
    data_line: int
    first_rows: list[str]


def read_header(text: Text, limits: TableLimits) -> Header:
    attributes: list[Attribute] = []
    data_line, rows = 0, []
    for first, block in text.blocks(2**16):
        for number, line in enumerate((line.decode().strip() for line in block.splitlines()), first):
            if data_line and line and not line.startswith("%"):
                rows.append(line)
            elif re.match(r"@attribute\s", line, re.I):
                attributes.append(_attribute(line, number))
            elif line.lower().startswith("@data"):
                data_line = number
        check_size(limits, columns=len(attributes))
        if rows:
            break
    if not data_line:
        raise InvalidInput(
            "The ARFF file has no @data line; add one above its rows, or set `format` if it is not ARFF."
        )
    if not attributes:
        raise InvalidInput(f"The ARFF file has no @attribute above line {data_line}; declare one for each column.")
    return Header(attributes, data_line, rows)


def _attribute(line: str, number: int) -> Attribute:
    if not (match := _ATTRIBUTE.match(line)):
        raise InvalidInput(f"The attribute on line {number} has no readable name; write it between two quotes.")
    name, declaration = unquote(match[1]), match[2]
    if nominal := _NOMINAL.match(declaration):
        cells = _SYNTAX.cells(nominal[1]) or []
        values = [cell.strip() for cell in cells] if len(cells) > 1 else _SYNTAX.words(nominal[1]) or []
        return Attribute(name, "nominal", number, tuple(filter(None, values)))
    word = re.split(r"[^a-z]", declaration.lower(), maxsplit=1)[0]  # KEEL puts a range after it
    if word == "relational":
        raise InvalidInput(f"The attribute on line {number} is relational; flatten it to one row for each example.")
    date = _DATE.match(declaration)
    return Attribute(name, _KINDS.get(word, "unknown"), number, date_format=unquote(date[1].strip()) if date else "")

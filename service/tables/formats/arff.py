"""Weka's ARFF and its KEEL dialect: a list of attributes, then delimited or sparse rows."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from service.errors import InvalidInput
from service.tables.formats.delimited import Splitter
from service.tables.formats.dialect import Dialect, sniff
from service.tables.formats.raw import Declared, Part, RawTable, check_size
from service.tables.formats.text import Text
from service.tables.formats.value_cells import ValueCells, value_part
from service.tables.schema import ReadOptions, TableLimits

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
_FIRST_VALUE = re.compile(rf"\{{\s*({_QUOTED}|[^,}}]*)")
_SPARSE_CELL = re.compile(rf"([0-9]{{1,9}})\s+({_QUOTED}|[^,}}]+)")
_SPARSE_BLOCK_BYTES = 2**16


def read_arff(text: Text, options: ReadOptions, limits: TableLimits) -> RawTable:
    attributes, data_line, head = _read_header(text, limits)
    names = [name for name, _ in attributes]
    declared = {i: Declared(type="category") for i, (_, kind) in enumerate(attributes) if kind.startswith("{")}
    if head.lstrip().startswith("{"):
        zeros = [_unquote(first[1]) if (first := _FIRST_VALUE.match(kind)) else "0" for _, kind in attributes]
        parts = partial(_sparse_parts, text, data_line, zeros)
    else:
        quote = '"' if re.search(r'(?m)(^|,)\s*"', head) else "'"
        delimiter = "," if "," in head else sniff(head, options.delimiter).delimiter
        dialect = Dialect(delimiter, quote, backslash=True, comment="%")
        parts = partial(
            Splitter(dialect, names, options.model_copy(update={"keep_footer": True})).parts, text, data_line
        )
    return RawTable(names, parts, lambda: {"format": "arff", "encoding": text.encoding or "utf_8"}, declared=declared)


def _lines(block: bytes, first: int) -> Iterator[tuple[int, str]]:
    lines = enumerate(map(str.strip, block.decode().split("\n")), first)
    return ((number, line) for number, line in lines if line and not line.startswith("%"))


def _read_header(text: Text, limits: TableLimits) -> tuple[list[tuple[str, str]], int, str]:
    """Each attribute's name and declared type, the number of the @data line, and the first rows."""
    attributes: list[tuple[str, str]] = []
    data_line, rows = 0, []
    for first, block in text.blocks(2**16):
        for number, line in _lines(block, first):
            if data_line:
                rows.append(line + "\n")
            elif match := _ATTRIBUTE.match(line):
                attributes.append((_unquote(match[1]), match[2]))
            elif line.lower().startswith("@data"):
                data_line = number
        check_size(limits, columns=len(attributes))
        if rows:
            break
    if not (attributes and data_line):
        raise InvalidInput("The ARFF file lacks its @attribute lines or its @data line; save it again.")
    if any(kind.lower().startswith("relational") for _, kind in attributes):
        raise InvalidInput("The ARFF file has a relational attribute; flatten it to one row for each example.")
    return attributes, data_line, "".join(rows)


def _unquote(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value.strip()


def _sparse_parts(text: Text, data_line: int, zeros: list[str]) -> Iterator[Callable[[], Part]]:
    for first, block in text.blocks(_SPARSE_BLOCK_BYTES):
        yield partial(_sparse_part, [line for line in _lines(block, first) if line[0] > data_line], zeros)


def _sparse_part(lines: list[tuple[int, str]], zeros: list[str]) -> Part:
    columns = [[zero] * len(lines) for zero in zeros]
    for row, (number, line) in enumerate(lines):
        cells = _SPARSE_CELL.findall(line)
        if _SPARSE_CELL.sub("", line).replace(",", "").replace(" ", "") != "{}" or any(
            int(i) >= len(zeros) for i, _ in cells
        ):
            raise InvalidInput(f"Line {number} is not a sparse ARFF row of these attributes; fix that row.")
        for index, value in cells:
            columns[int(index)][row] = _unquote(value)
    return value_part(list(map(ValueCells.of, columns)))

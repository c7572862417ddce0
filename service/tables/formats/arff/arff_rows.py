"""The rows of an ARFF file.

A block that reads the same as CSV is split by that kernel. Any other is split line by line.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from service import notices
from service.errors import InvalidInput
from service.tables.formats.arff.arff_header import Attribute
from service.tables.formats.arff.arff_syntax import Line, Syntax, unquote
from service.tables.formats.arff.java_dates import DateFormat
from service.tables.formats.delimited.grid import split_block
from service.tables.formats.raw import PART_CELLS, Loader, Part, PlainNumbers, RowNotes

_MIN_PART_ROWS = 500
_WEIGHT = re.compile(r"[-+]?([0-9]++\.?[0-9]*+|\.[0-9]++)([eE][-+]?[0-9]++)?")
_NO_TEXT = pa.scalar(None, pa.string())


class _Column(NamedTuple):
    written: pa.Array
    cells: pa.Array


@dataclass(frozen=True)
class Rows:
    attributes: Sequence[Attribute]
    dates: Mapping[int, DateFormat]
    syntax: Syntax
    ragged_rows: str
    weighted: bool = False  # whether a last column holds the weights

    def loaders(self, line: int, block: bytes) -> Iterator[Loader]:
        if b"{" not in block:
            yield partial(self._load, line, block)
            return
        # A few bytes of sparse rows can stand for any number of cells.
        lines, size = block.splitlines(), max(PART_CELLS // len(self.attributes), _MIN_PART_ROWS)
        for start in range(0, len(lines), size):
            yield partial(self._split_each, line + start, lines[start : start + size])

    def _load(self, line: int, block: bytes) -> Part:
        width, delimiter = len(self.attributes), self.syntax.delimiter
        quote = None if self.weighted or width == 1 else _plain_quote(block, delimiter)
        grid = split_block(block, line, width, delimiter, quote) if quote else None
        # An empty first cell may start a line of nothing but commas, which is no row.
        if grid is None or grid.lines is None or (not grid.all_numbers(0) and grid.cells(0).null_count):
            return self._split_each(line, block.splitlines())
        is_padded = b" " in block or b"\t" in block

        def column(i: int) -> _Column:
            texts = _unless(pc.ascii_trim(grid.cells(i), " \t"), "") if is_padded else grid.cells(i)
            return _Column(texts, _unless(texts, "?"))

        return _ArffPart(self, len(grid), column, grid.lines, plain_numbers=grid.plain_numbers)

    def _split_each(self, first: int, lines: list[bytes]) -> Part:
        words: list[str | None] = []
        numbers: list[int] = []
        notes: RowNotes = {}
        blank = " \t" + self.syntax.delimiter
        for number, text in enumerate(lines, first):
            line = self.syntax.line(text.decode())
            if line is None:
                raise InvalidInput(f"Line {number} has a misplaced brace; fix that row, or quote values that hold one.")
            if not (line.is_sparse or line.weight or line.values.strip(blank)):
                continue
            if line.weight and not _WEIGHT.fullmatch(line.weight):
                raise InvalidInput(f"The weight on line {number} is not a number; write it as {{0.5}}, or remove it.")
            if row := self._sparse(line, number) if line.is_sparse else self._dense(line, number, notes):
                words += row
                if self.weighted:
                    words.append(line.weight or "1")
                numbers.append(number)
        width, array = len(self.attributes) + self.weighted, pa.array(words, pa.string())
        columns = [pc.ascii_trim(array[i::width], " \t") for i in range(width)]
        return _ArffPart(
            self,
            len(numbers),
            lambda i: _unquoted(columns[i]),
            lambda: numbers,
            omitted={i: columns[i].is_null() for i in self.dates},
            notes=notes,
        )

    def _dense(self, line: Line, number: int, notes: RowNotes) -> list[str] | None:
        width, cells = len(self.attributes), self.syntax.cells(line.values)
        if cells and len(cells) == width:
            return cells
        words = self.syntax.words(line.values)
        if words is None:
            raise _open_quote(number)
        if len(words) == width:
            return words
        row = cells if cells and len(cells) > 1 else words
        if len(row) > width and not "".join(row[width:]).strip():
            return row[:width]
        if self.ragged_rows == "skip":
            notes.setdefault(notices.RAGGED_ROWS, []).append(number)
            return None
        if self.ragged_rows == "pad" and len(row) < width:
            notes.setdefault(notices.PADDED_ROWS, []).append(number)
            return row + [""] * (width - len(row))
        raise InvalidInput(
            f"Line {number} has {len(row)} value{'s' * (len(row) != 1)} where the table has {width}; fix that row, "
            f"quote values that hold a comma or `%`, or set `ragged_rows` to {'pad or ' * (len(row) < width)}skip."
        )

    @cached_property
    def _zeros(self) -> list[str | None]:
        """What a sparse row leaves out: 0, or the first nominal value."""
        return [
            "0" if attribute.kind in ("numeric", "unknown") else next(iter(attribute.values), None)
            for attribute in self.attributes
        ]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {str(i): i for i in range(len(self.attributes))}

    def _sparse(self, line: Line, number: int) -> list[str | None]:
        words = self.syntax.words(line.values)
        if words is None:
            raise _open_quote(number)
        row, positions = self._zeros.copy(), self._positions
        indices = [positions.get(word.lstrip("0") or "0", -1) for word in words[::2]]
        if len(words) % 2 or -1 in indices or len(set(indices)) < len(indices):
            raise InvalidInput(
                f"Line {number} is not a sparse row of these attributes; give each value its own index from 0 to "
                f"{len(row) - 1}, and quote values that hold spaces."
            )
        for index, word in zip(indices, words[1::2], strict=True):
            row[index] = word
        return row


class _ArffPart(Part):
    """A column is made only when it is asked for, since plain numbers need no texts."""

    def __init__(
        self,
        rows: Rows,
        size: int,
        column: Callable[[int], _Column],
        lines: Callable[[], Sequence[int]],
        *,
        plain_numbers: Callable[[int], PlainNumbers | None] | None = None,
        omitted: Mapping[int, pa.Array] | None = None,
        notes: RowNotes | None = None,
    ) -> None:
        super().__init__([None] * (len(rows.attributes) + rows.weighted), notes=notes)
        self._attributes, self._size, self._make, self._plain_numbers = rows.attributes, size, column, plain_numbers
        self._made: dict[int, _Column] = {}
        for i, date_format in rows.dates.items():
            written, texts = column(i)
            times = date_format.read(texts)
            if times.null_count > texts.null_count:
                row = pc.index(pc.and_(times.is_null(), texts.is_valid()), True).as_py()
                raise InvalidInput(
                    f"Line {lines()[row]} has a date that does not fit the format of '{rows.attributes[i].name}'; "
                    "fix the date or the format, or use `types` to make the column a category."
                )
            if omitted:  # the zero of dates is the start of 1970
                times = pc.if_else(omitted[i], pa.scalar(0, times.type), times)
            self._made[i] = _Column(written, times)

    def __len__(self) -> int:
        return self._size

    def cells(self, column: int) -> pa.Array:
        return self._column(column).cells

    def written(self, column: int) -> pa.Array:
        return self._column(column).written

    def stored_numbers(self, column: int) -> pa.Array | None:
        return self.cells(column).is_valid() if self._is_numeric(column) else None

    def plain_numbers(self, column: int) -> PlainNumbers | None:
        plain = self._plain_numbers(column) if self._plain_numbers and self._is_numeric(column) else None
        return plain and plain._replace(is_proven=plain.is_proven or plain.mark == ".")

    def _is_numeric(self, column: int) -> bool:
        return column == len(self._attributes) or self._attributes[column].kind == "numeric"

    def _column(self, column: int) -> _Column:
        if column not in self._made:
            self._made[column] = self._make(column)
        return self._made[column]


def matches(block: bytes, pattern: str) -> bool:
    """Arrow's matcher is many times faster than `re` on a whole block."""
    return bool(pc.match_substring_regex(pa.array([block], pa.binary()), pattern)[0].as_py())


def _plain_quote(block: bytes, delimiter: str) -> str | None:
    """The quote with which a block reads as CSV, if there is one."""
    quote = '"' if b'"' in block else "'"
    if quote.encode() not in block:
        return None if b"%" in block or b"}" in block else quote
    # The kernel drops quotes, so it cannot tell a quoted `?`, or quoted padding, from a bare one.
    mark, edge = re.escape(delimiter), rf"[^{quote}\\\s]"
    quoted = rf"{quote}(?:[^{quote}\\\s?]|{edge}[^{quote}\\\r\n]*{edge}){quote}"
    return quote if matches(block, rf"""^(?:(?: *{quoted} *|[^'"%}}{mark}\r\n]*)[{mark}\r\n])*$""") else None


def _unquoted(words: pa.Array) -> _Column:
    texts = _unless(words, "")
    if pc.any(pc.or_(pc.starts_with(words, "'"), pc.starts_with(words, '"'))).as_py():
        distinct = texts.dictionary_encode()
        texts = pa.array(map(unquote, distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)
    return _Column(texts, _unless(pc.if_else(pc.equal(words, "?"), _NO_TEXT, texts), ""))


def _unless(texts: pa.Array, word: str) -> pa.Array:
    found = pc.equal(texts, word)
    return pc.if_else(found, _NO_TEXT, texts) if found.true_count else texts


def _open_quote(line: int) -> InvalidInput:
    return InvalidInput(
        f"A quote opens on line {line} and does not close there; close it, and write a line end as \\n."
    )

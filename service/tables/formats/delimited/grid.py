"""A block of delimited text whose cells are located, and are copied out only when asked for."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from service.tables.decoding.cells import MISSING_WORDS, clean
from service.tables.formats.delimited import tokenizer
from service.tables.formats.raw import Part, PlainNumbers


class _Split(NamedTuple):
    data: NDArray[np.uint8]
    ends: NDArray[np.int32]
    numbers: NDArray[np.float64]
    seen: NDArray[np.uint8]


def split_block(block: bytes, line: int, width: int, delimiter: str, quote: str) -> "Grid | None":
    """None if a row has the wrong number of cells."""
    data = np.frombuffer(block, np.uint8)
    most = min(tokenizer.count_line_ends(data), len(block) // width)
    ends, numbers, seen = np.empty((most, width), np.int32), np.empty((width, most)), np.zeros(width, np.uint8)
    rows = tokenizer.split(data, ord(delimiter), ord(quote), ends, numbers, seen)
    return None if rows < 0 else Grid(_Split(data, ends[:rows], numbers[:, :rows], seen), ord(quote), line)


class Grid(Part):
    def __init__(self, split: _Split, quote: int, first_line: int) -> None:
        super().__init__([None] * len(split.seen), lines=partial(_line_numbers, split, first_line))
        self._split, self._quote = split, quote
        self._plain: dict[int, PlainNumbers | None] = {}

    def __len__(self) -> int:
        return len(self._split.ends)

    def cells(self, column: int) -> pa.Array:
        if self._columns[column] is None:
            self._columns[column] = self._texts(column, np.arange(len(self)))
        return self._columns[column]

    def text(self, row: int, column: int) -> str:
        return self._texts(column, np.array([row]))[0].as_py() or ""

    def all_numbers(self, column: int) -> bool:
        return not self._split.seen[column] & tokenizer.OTHER

    def plain_numbers(self, column: int) -> PlainNumbers | None:
        if column not in self._plain:
            self._plain[column] = self._read_plain(column)
        return self._plain[column]

    def _read_plain(self, column: int) -> PlainNumbers | None:
        numbers, seen = self._split.numbers[column], int(self._split.seen[column])
        mark, valid = "." * bool(seen & tokenizer.POINT) + "," * bool(seen & tokenizer.COMMA), None
        if len(mark) > 1:
            return None
        if seen & tokenizer.OTHER:
            valid = ~np.isnan(numbers)
            others = np.flatnonzero(~valid)
            for rows in (others[:8], others):  # a column of words shows at once
                if not MISSING_WORDS.issuperset(map(clean, self._texts(column, rows).unique().drop_null().to_pylist())):
                    return None
        if seen & tokenizer.LONG:
            rows = np.flatnonzero(np.isinf(numbers))
            texts = pc.ascii_ltrim_whitespace(self._texts(column, rows))
            numbers[rows] = (pc.replace_substring(texts, ",", ".") if mark == "," else texts).cast(pa.float64())
        return PlainNumbers(_array(pa.float64(), len(numbers), valid, numbers), mark, bool(seen & tokenizer.PROOF))

    def _texts(self, column: int, rows: NDArray[np.int64]) -> pa.Array:
        offsets, texts = tokenizer.gather(self._split.data, self._quote, self._split.ends, column, rows)
        return _array(pa.string(), len(rows), offsets[1:] > offsets[:-1], offsets, texts)


def _line_numbers(split: _Split, first_line: int) -> list[int]:
    """For each row, the line on which its first cell ends."""
    is_return, is_feed = split.data == ord("\r"), split.data == ord("\n")
    is_feed[1:] &= ~is_return[:-1]
    lines: list[int] = (np.flatnonzero(is_return | is_feed).searchsorted(split.ends[:, 0]) + first_line).tolist()
    return lines


def _array(kind: pa.DataType, size: int, valid: NDArray[np.bool_] | None, *buffers: NDArray[np.generic]) -> pa.Array:
    bits = None if valid is None or valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(kind, size, [bits, *map(pa.py_buffer, buffers)])

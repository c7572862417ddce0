"""The cells of JSON or of a sheet, where any one of them may be a number, a text or something else."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from service.tables.decoding.cells import cell_text
from service.tables.formats.raw import LineNumbers, Part


class ShownNumber(str):
    """A stored number in the spelling that its sheet gives it, such as `12.5%`. Its decimal mark is a point."""


_NUMBERS = {int, float, ShownNumber}


class ValueCells(NamedTuple):
    texts: pa.Array
    stored_numbers: pa.Array | None  # as `Part.stored_numbers` gives them

    @classmethod
    def of(cls, values: Sequence[object]) -> "ValueCells":
        kinds = set(map(type, values)) - {type(None)}
        texts = _texts(values, kinds)
        if kinds.isdisjoint(_NUMBERS):
            return cls(texts, None)
        return cls(texts, texts.is_valid() if kinds <= _NUMBERS else pa.array([type(v) in _NUMBERS for v in values]))


def value_part(columns: Sequence[ValueCells], lines: LineNumbers | None = None) -> Part:
    stored = {i: column.stored_numbers for i, column in enumerate(columns) if column.stored_numbers is not None}
    return Part([column.texts for column in columns], stored_numbers=stored, lines=lines)


def _texts(values: Sequence[object], kinds: set[type]) -> pa.Array:
    # A lone surrogate is no text to Arrow, and orjson, which writes numbers faster than `str`, stops at 64 bits.
    with suppress(UnicodeError, orjson.JSONEncodeError):
        if kinds <= {str} and "" not in values:
            return pa.array(values, pa.string())
        if kinds <= {float, int}:
            texts = pc.split_pattern(orjson.dumps(values)[1:-1].decode(), ",").values
            if (is_null := pc.equal(texts, "null")).true_count == values.count(None):  # an infinity is null too
                return pc.if_else(is_null, None, texts)
    return pa.array([cell_text(value) or None for value in values], pa.string())

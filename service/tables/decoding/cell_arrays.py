"""The cell rules applied to a whole array.

Arrow converts the cells whose spelling leaves no doubt. Each distinct text among the rest goes through `read_cell`.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from service.tables.decoding.cells import MISSING_WORDS, misfit_error, missing_numbers, read_cell
from service.tables.schema import Column

ARROW_TYPES = {"number": pa.float64(), "datetime": pa.timestamp("us"), "category": pa.string(), "text": pa.string()}

_FEW_CELLS = 32  # below this, calling Arrow costs more than it saves
_PLAIN_NUMBER = r"^-?[0-9]{1,40}(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,2})?$"
_PLAIN_TIME = r"^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?Z?)?$"
_PLAIN_TEXT = r"^[!-~]([ -~]*[!-~])?$"
_SCATTERED = np.arange(1024) * 0.6180339887498949 % 1  # even, and in step with no pattern of rows
_NO_ROWS = np.empty(0, np.intp)


class Converted(NamedTuple):
    cells: pa.Array
    values: pa.Array
    misfits: NDArray[np.intp] = _NO_ROWS  # rows that do not fit the column, and are null in `values`
    unusual: Sequence[str] = ()  # the texts that fit, but that Arrow could not read alone


def arrow_schema(columns: Sequence[Column]) -> pa.Schema:
    return pa.schema([(column.name, ARROW_TYPES[column.type]) for column in columns])


def convert(cells: pa.Array, column: Column) -> Converted:
    """Types an array of texts, or of the numbers or times that a typed format holds."""
    kind = ARROW_TYPES[column.type]
    if not pa.types.is_string(cells.type):
        if cells.type == kind and (column.type != "number" or all_finite(cells)):
            return Converted(cells, drop_missing_numbers(cells, column))
        cells = cells.cast(pa.string())
        column = column.model_copy(update={"decimal": ".", "grouped": False})
    if len(cells) <= _FEW_CELLS:
        return _read_each(cells, column)
    if (values := _convert_at_once(cells, column)) is not None:
        return Converted(cells, values)
    distinct = cells.dictionary_encode()
    known = _convert_distinct(distinct.dictionary, column)
    misfits = _NO_ROWS
    if len(known.misfits):
        misfits = np.flatnonzero(np.isin(distinct.indices.fill_null(-1).to_numpy(), known.misfits))
    return Converted(cells, known.values.take(distinct.indices), misfits, known.unusual)


def convert_strictly(cells: pa.Array, column: Column, first_row: int = 0) -> pa.Array:
    """As `convert`, but a cell that does not fit is an error."""
    _, values, misfits, _ = convert(cells, column)
    for row in misfits[:1]:
        try:
            read_cell(cells[row].cast(pa.string()).as_py(), column)
        except ValueError as error:
            raise misfit_error(error, column, first_row + row) from None
    return values


def all_finite(numbers: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.is_finite(numbers), min_count=0).as_py())


def _convert_distinct(texts: pa.Array, column: Column) -> Converted:
    trimmed = pc.ascii_trim(texts, " ")
    if len(texts) <= _FEW_CELLS or (plain := _convert_plain(trimmed, column)) is None:
        return _read_each(texts, column)
    plain = _keep(
        drop_missing_numbers(plain, column), pc.invert(_is_in(trimmed, MISSING_WORDS.union(column.gap_words)))
    )
    rest = plain.is_null()
    read = _read_each(texts.filter(rest), column)
    misfits = np.flatnonzero(rest.to_numpy(zero_copy_only=False))[read.misfits]
    return Converted(texts, pc.replace_with_mask(plain, rest, read.values), misfits, read.unusual)


def _convert_plain(texts: pa.Array, column: Column) -> pa.Array | None:
    """The values of the plainly spelled texts, and null for the others."""
    if column.type == "number":
        if column.decimal == ",":
            texts = pc.replace_substring(_keep(texts, pc.invert(pc.match_substring(texts, "."))), ",", ".")
        return _matching(texts, _PLAIN_NUMBER).cast(pa.float64())
    if column.type == "datetime":
        with suppress(pa.ArrowInvalid):
            return pc.ascii_rtrim(_matching(texts, _PLAIN_TIME), "Z").cast(pa.timestamp("us"))
        return None
    return (
        _keep(texts, _is_in(texts, frozenset(column.spellings))) if column.spellings else _matching(texts, _PLAIN_TEXT)
    )


def _convert_at_once(cells: pa.Array, column: Column) -> pa.Array | None:
    """The values, if a glance shows that every cell is plainly spelled."""
    with suppress(pa.ArrowInvalid):
        if column.type == "number":
            return _cast_numbers(cells, column)
        return _cast_times(cells, column) if column.type == "datetime" else _drop_missing(cells, column)
    return None


def _cast_numbers(cells: pa.Array, column: Column) -> pa.Array | None:
    if column.decimal == ",":
        if column.grouped and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    numbers = _cast(cells, column)
    return drop_missing_numbers(numbers, column) if all_finite(numbers) else None


def _cast_times(cells: pa.Array, column: Column) -> pa.Array | None:
    # Arrow also takes the year 0 and an hour without minutes.
    if column.gap_words or not set(pc.binary_length(cells).unique().to_pylist()) <= {None, 10, 16, 19}:
        return None
    return None if pc.any(pc.starts_with(cells, "0")).as_py() else _cast(cells, column)


def _cast(cells: pa.Array, column: Column) -> pa.Array:
    cells[:_FEW_CELLS].cast(ARROW_TYPES[column.type])  # a failing cast is slow, so fail early
    return cells.cast(ARROW_TYPES[column.type])


def _drop_missing(cells: pa.Array, column: Column) -> pa.Array | None:
    characters = np.frombuffer(cells.buffers()[2] or b" ", np.uint8)
    if column.spellings or characters.min() < ord(" ") or characters.max() > ord("~"):
        return None
    if pc.any(pc.or_(pc.starts_with(cells, " "), pc.ends_with(cells, " "))).as_py():
        return None
    missing = _is_in(cells, MISSING_WORDS.difference(column.kept_words).union(column.gap_words))
    return _keep(cells, pc.invert(missing)) if missing.true_count else cells


def drop_missing_numbers(numbers: pa.Array, column: Column) -> pa.Array:
    if column.type != "number" or not (missing := missing_numbers(column.gap_words)):
        return numbers
    return _keep(numbers, pc.invert(pc.is_in(pc.add(numbers, 0.0), pa.array(list(missing)))))  # -0.0 + 0.0 is 0.0


def _read_each(texts: pa.Array, column: Column) -> Converted:
    values, misfits, unusual = [], [], []
    for row, text in enumerate(texts.to_pylist()):
        try:
            value = None if text is None else read_cell(text, column)
        except ValueError:
            value = None
            misfits.append(row)
        if value is not None:
            unusual.append(text)
        values.append(value)
    return Converted(texts, pa.array(values, ARROW_TYPES[column.type]), np.array(misfits, np.intp), unusual)


def _keep(cells: pa.Array, mask: pa.Array) -> pa.Array:
    return pc.if_else(mask, cells, pa.scalar(None, cells.type))


def _matching(texts: pa.Array, pattern: str) -> pa.Array:
    return _keep(texts, pc.match_substring_regex(texts, pattern))


def _is_in(texts: pa.Array, words: frozenset[str]) -> pa.Array:
    return pc.is_in(texts, pa.array(list(words), pa.string()))


def spread(cells: pa.Array, size: int) -> list[str]:
    """Up to `size` texts from all over an array, the same ones every time."""
    if len(cells) > size:
        cells = cells.take((_SCATTERED[:size] * len(cells)).astype(np.int64))
    texts: list[str] = cells.drop_null().cast(pa.string()).to_pylist()
    return texts

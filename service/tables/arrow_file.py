"""The typed file that a dataset is kept as. It is in Arrow's own format, because every job starts by reading it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from service import notices
from service.errors import InvalidInput
from service.notices import Notice
from service.tables.column_matching import locate
from service.tables.decoding.cell_arrays import ARROW_TYPES, convert_strictly
from service.tables.decoding.cells import is_missing, read_cell
from service.tables.decoding.numerals import write_number
from service.tables.schema import MAX_CLASSES, Column, ColumnProfile, Profile

_BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class Labels:
    codes: NDArray[np.int32]  # -1 where a row has no label
    classes: list[str]
    warnings: list[Notice]


def arrow_schema(columns: Sequence[Column]) -> pa.Schema:
    return pa.schema([(column.name, ARROW_TYPES[column.type]) for column in columns])


def read_table(path: Path, names: Sequence[str]) -> pa.Table:
    """The columns are mapped, not copied."""
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all().select(list(names))


def read_labels(path: Path, column: ColumnProfile) -> Labels:
    if column.distinct > len(column.spellings):
        raise InvalidInput(
            f"Column '{column.name}' has {column.distinct:,} values, over the limit of {MAX_CLASSES} classes; "
            "choose another target, or merge its rarest values."
        )
    cells = read_table(path, [column.name])[0]
    values = pa.array(_values(column), cells.type)
    if column.type == "number":
        numbers = cells.to_numpy()
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(values.to_numpy(), numbers)).astype(np.int32)
    else:
        codes = pc.index_in(cells, values).fill_null(-1).to_numpy()
    warning = notices.LABELS_MERGED(column=column.name)
    return Labels(codes, list(column.spellings), [warning] if column.merged else [])


def _values(column: Column) -> list[float | str | None]:
    return [read_cell(spelling, column) for spelling in column.spellings]


def read_batches(path: Path, profile: Profile, columns: Sequence[Column]) -> Iterator[pa.Table]:
    """A stored dataset under a model's schema, a bounded number of rows at a time."""
    found = [profile.columns[i] for i in locate(columns, [column.name for column in profile.columns])]
    for stored, wanted in zip(found, columns, strict=True):
        _check_agreement(stored, wanted)
    table = read_table(path, [stored.name for stored in found])
    size = max(_BATCH_CELLS // max(len(columns), 1), 1000)
    for row in range(0, profile.rows, size):
        batch = (cells[row : row + size].combine_chunks() for cells in table.columns)
        arrays = [_retype(*column, row) for column in zip(batch, found, columns, strict=True)]
        yield pa.Table.from_arrays(arrays, schema=arrow_schema(columns))


def _check_agreement(stored: ColumnProfile, wanted: Column) -> None:
    if stored.unit and wanted.unit and stored.unit != wanted.unit:
        raise InvalidInput(f"Column '{stored.name}' has another unit than in the training data; convert it first.")
    if option := _option_to_set(stored, wanted):
        raise InvalidInput(f"Column '{stored.name}' was not read as in training; upload it again with `{option}`.")


def _option_to_set(stored: ColumnProfile, wanted: Column) -> str | None:
    """The option that undoes a choice of the upload's, if the model's schema would not have made that choice."""
    if ARROW_TYPES[wanted.type] == pa.string() != ARROW_TYPES[stored.type]:
        lost_words = set(stored.gap_words) - set(wanted.gap_words)
        return "types" if lost_words or (stored.missing and any(map(is_missing, wanted.spellings))) else None
    if not stored.ambiguous:
        return None
    if wanted.type == "datetime":
        return "date_order" if wanted.date_order not in (None, stored.date_order) else None
    written_with_marks = wanted.grouped or (stored.grouped and wanted.decimal == ",")
    return "decimal" if wanted.decimal != stored.decimal and written_with_marks else None


def _retype(cells: pa.Array, stored: ColumnProfile, wanted: Column, first_row: int) -> pa.Array:
    if ARROW_TYPES[wanted.type] == pa.string() != cells.type and stored.spellings:
        known = pa.array(_values(stored), cells.type)
        cells = pc.coalesce(pa.array(stored.spellings).take(pc.index_in(cells, known)), cells.cast(pa.string()))
    elif stored.type == "number" and (wanted.type != "number" or (stored.unit == "%" and wanted.shares)):
        unit = stored.unit if wanted.type == "number" else ""
        texts = [None if x is None else write_number(x) + unit for x in cells.to_pylist()]
        cells, wanted = pa.array(texts, pa.string()), wanted.model_copy(update={"decimal": ".", "grouped": False})
    return convert_strictly(cells, wanted, first_row)

"""The typed Parquet file that a dataset is kept as."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from service.errors import InvalidInput
from service.tables.arrays import ARROW_TYPES, convert_strictly, has_numeric_gaps
from service.tables.cells import read_cell
from service.tables.names import locate
from service.tables.schema import MAX_CLASSES, Column, ColumnProfile, Profile

_BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class Labels:
    codes: NDArray[np.int32]  # -1 where a row has no label
    classes: list[str]
    warnings: list[str]


def arrow_schema(columns: Sequence[Column]) -> pa.Schema:
    return pa.schema([(column.name, ARROW_TYPES[column.type]) for column in columns])


def open_writer(path: Path, columns: Sequence[Column]) -> pq.ParquetWriter:
    """Numbers are stored as they lie in memory, because every job starts by reading them."""
    categories = [column.name for column in columns if column.type == "category"]
    return pq.ParquetWriter(
        path, arrow_schema(columns), compression="none", use_dictionary=categories, write_statistics=False
    )


def _open(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(path, memory_map=True, pre_buffer=False)


def read_table(path: Path, names: Sequence[str]) -> pa.Table:
    with _open(path) as file:
        return file.read(list(names), use_threads=False).select(list(names))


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
    warning = f"Labels in column '{column.name}' that differ only in case or spacing are one class."
    return Labels(codes, list(column.spellings), [warning] if column.merged else [])


def _values(column: Column) -> list[float | str | None]:
    return [read_cell(spelling, column) for spelling in column.spellings]


def read_batches(path: Path, profile: Profile, columns: Sequence[Column]) -> Iterator[pa.Table]:
    """A stored dataset under a model's schema, a bounded number of rows at a time."""
    found = [profile.columns[i] for i in locate(columns, [column.name for column in profile.columns])]
    for stored, wanted in zip(found, columns, strict=True):
        _check_agreement(stored, wanted)
    row, size = 0, max(_BATCH_CELLS // max(len(columns), 1), 1000)
    with _open(path) as file:
        for batch in file.iter_batches(size, columns=[stored.name for stored in found], use_threads=False):
            arrays = [_retype(batch[s.name], s, wanted, row) for s, wanted in zip(found, columns, strict=True)]
            yield pa.Table.from_arrays(arrays, schema=arrow_schema(columns))
            row += len(batch)


def _check_agreement(stored: ColumnProfile, wanted: Column) -> None:
    """Refuses a column if the upload made a choice that the model's schema would not have made."""
    option = None
    if ARROW_TYPES[wanted.type] == pa.string() != ARROW_TYPES[stored.type]:
        option = "types" if set(stored.gap_words) - set(wanted.gap_words) else None
    elif stored.ambiguous and wanted.date_order not in (None, stored.date_order):
        option = "date_order"
    elif (
        stored.ambiguous
        and wanted.decimal != stored.decimal
        and (wanted.grouped or (stored.grouped and wanted.decimal == ","))
    ):
        option = "decimal"
    elif stored.unit and wanted.unit and stored.unit != wanted.unit:
        raise InvalidInput(f"Column '{stored.name}' has another unit than in the training data; convert it first.")
    elif stored.missing and "NA" in wanted.kept_words and "NA" not in stored.kept_words and not stored.distinct:
        option = "kept_words"
    if option:
        raise InvalidInput(
            f"Column '{stored.name}' was read in another way than in the training data; upload it again with `{option}`."
        )


def _retype(cells: pa.Array, stored: ColumnProfile, wanted: Column, first_row: int) -> pa.Array:
    if ARROW_TYPES[wanted.type] == pa.string() != cells.type and stored.spellings:
        known = pa.array(_values(stored), cells.type)
        cells = pc.coalesce(pa.array(stored.spellings).take(pc.index_in(cells, known)), cells.cast(pa.string()))
    elif stored.type == "number" and (
        wanted.type != "number" or has_numeric_gaps(wanted) or (stored.unit == "%" and wanted.shares)
    ):
        unit = stored.unit if wanted.type == "number" else ""
        texts = [None if x is None else f"{int(x) if x.is_integer() else x}{unit}" for x in cells.to_pylist()]
        cells, wanted = pa.array(texts, pa.string()), wanted.model_copy(update={"decimal": ".", "grouped": False})
    return convert_strictly(cells, wanted, first_row)

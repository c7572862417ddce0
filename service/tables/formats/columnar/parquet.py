"""Parquet as other programs write it.

Arrow reads a given number of rows, whatever their size, so that number is chosen from what the file says of its texts.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from service.tables.formats.columnar.batches import (
    Format,
    cell_bytes,
    columnar_table,
    flat_columns,
    flat_fields,
    part_rows,
)
from service.tables.formats.raw import RawTable, check_size
from service.tables.schema import TableLimits

_PARQUET = Format("parquet", "Parquet", "row groups")
_BATCH_BYTES = 32 * 2**20
_SAFE_BYTES = 8 * _BATCH_BYTES  # so much text may all lie in one batch
_CAUTIOUS_ROWS = 4096

# In nanoseconds, which are the default, Spark's INT96 times wrap around outside the years 1677 to 2262.
_open = partial(pq.ParquetFile, pre_buffer=False, buffer_size=2**16, coerce_int96_timestamp_unit="us")


def read_parquet(path: Path, limits: TableLimits) -> RawTable:
    with _PARQUET.clear_errors(), _open(path) as file:
        metadata, schema = file.metadata, file.schema_arrow
        check_size(limits, rows=metadata.num_rows, columns=metadata.num_columns)
        groups = range(metadata.num_row_groups)
        check_size(limits, unpacked_bytes=sum(metadata.row_group(group).total_byte_size for group in groups))
        leaves = [i for i in range(metadata.num_columns) if not file.schema.column(i).max_repetition_level]
        # A column that is typed as a dictionary arrives as indices, so its texts take no room.
        indexed = {
            i for i, field in zip(leaves, flat_fields(schema), strict=False) if pa.types.is_dictionary(field.type)
        }
        most_rows, is_certain = _batch_rows(path, metadata, leaves, indexed)

    def batches() -> Iterator[pa.RecordBatch]:
        with _open(path, metadata=metadata) as file:
            rows = most_rows if is_certain else 1
            # Only this reader takes columns by position, which repeated or dotted names need.
            for batch in file.reader.iter_batches(rows, groups, leaves, use_threads=False):
                yield batch
                if not is_certain:
                    size = sum(cells.nbytes for cells in batch.columns if not pa.types.is_dictionary(cells.type))
                    rows = max(min(most_rows, 4 * rows, _BATCH_BYTES * len(batch) // max(size, 1)), 1)
                    file.reader.set_batch_size(rows)

    return columnar_table(_PARQUET, schema, batches, limits)


def _batch_rows(path: Path, metadata: pq.FileMetaData, leaves: list[int], indexed: set[int]) -> tuple[int, bool]:
    """The most rows to read at once, and whether so many are certain to fit in memory."""
    columns = {i: metadata.schema.column(i) for i in leaves}
    texts = [i for i, column in columns.items() if column.physical_type == "BYTE_ARRAY" and i not in indexed]
    fixed = sum(column.length for column in columns.values() if column.physical_type == "FIXED_LEN_BYTE_ARRAY")
    rows, is_certain = min(part_rows(len(leaves)), _BATCH_BYTES // max(fixed, 1)), True
    with _open(path, metadata=metadata, read_dictionary=texts) as file:
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            chunks = {i: group.column(i) for i in texts}
            size = sum(chunk.total_uncompressed_size for chunk in chunks.values())
            encodings = {i: " ".join(chunk.encodings) for i, chunk in chunks.items()}
            # Long texts may lie together, and one that is stored as a change to the last has no size on record.
            is_certain &= size <= _SAFE_BYTES and not any("DELTA_BYTE" in used for used in encodings.values())
            row_bytes = size // max(group.num_rows, 1)
            # No text is longer than all together, which spares small groups the look at their dictionaries.
            coded = [i for i, used in encodings.items() if "DICTIONARY" in used]
            if coded and size * min(rows, metadata.num_rows) > _SAFE_BYTES:
                row_bytes += sum(_longest_entries(file, number, coded))
            rows = min(rows, _BATCH_BYTES // max(row_bytes, 1))
    return max(rows if is_certain else min(rows, _CAUTIOUS_ROWS), 1), is_certain


def _longest_entries(file: pq.ParquetFile, group: int, leaves: list[int]) -> Iterator[int]:
    """Any row may repeat the longest text of a dictionary, which comes whole with the first row."""
    for batch in islice(file.reader.iter_batches(1, [group], leaves, use_threads=False), 1):
        for cells in flat_columns(batch.columns):
            sizes = cell_bytes(cells.dictionary if isinstance(cells, pa.DictionaryArray) else cells)
            yield sizes if isinstance(sizes, int) else pc.max(sizes).as_py() or 0

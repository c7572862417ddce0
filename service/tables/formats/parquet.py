"""Parquet as other programs write it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from service import notices
from service.errors import InvalidInput
from service.tables.formats.layout import no_rows
from service.tables.formats.raw import PART_CELLS, Part, RawTable, check_size
from service.tables.schema import ColumnType, TableLimits

_YEARS_1_TO_9999 = range(-62_135_596_800 * 10**6, 253_402_300_800 * 10**6)


def read_parquet(path: Path, limits: TableLimits) -> RawTable:
    with _clear_errors(), pq.ParquetFile(path) as file:
        check_size(limits, rows=file.metadata.num_rows, columns=file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(limits, unpacked_bytes=sum(group.total_byte_size for group in groups))
        fields = list(_flatten(file.schema_arrow.empty_table()).schema)
        names = [field.name for field in fields]
    kept = [i for i, field in enumerate(fields) if not pa.types.is_nested(field.type)]
    if not kept:
        raise no_rows()
    warnings = [notices.NESTED_COLUMN(column=name) for i, name in enumerate(names) if i not in kept]

    def load(batch: pa.RecordBatch) -> Part:
        with _clear_errors():
            batch.validate(full=True)
            table = _flatten(pa.Table.from_batches([batch]))
            return Part([_cells(table[i].combine_chunks(), names[i]) for i in kept])

    def parts() -> Iterator[Callable[[], Part]]:
        unpacked = 0
        with _clear_errors(), pq.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
            for batch in file.iter_batches(max(PART_CELLS // len(fields), 1000), use_threads=False):
                unpacked += batch.nbytes
                check_size(limits, unpacked_bytes=unpacked)
                yield partial(load, batch)

    header = ["" if names[i].startswith("__index_level_") else names[i] for i in kept]
    declared: dict[int, ColumnType] = {
        n: "category" for n, i in enumerate(kept) if pa.types.is_dictionary(fields[i].type)
    }
    return RawTable(header, parts, {"format": "parquet"}.copy, warnings, declared)


@contextmanager
def _clear_errors() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError):
        raise InvalidInput("The Parquet file is damaged or cut short; write it again.") from None


def _flatten(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _cells(cells: pa.Array, name: str) -> pa.Array:
    """Floats and times as they are, and all else as text, which keeps long integers exact."""
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_nan(numbers := cells.cast(pa.float64())), None, numbers)
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        times = cells.cast(pa.timestamp("us"), safe=False)
        if any(
            end is not None and end not in _YEARS_1_TO_9999
            for end in pc.min_max(times.view(pa.int64())).as_py().values()
        ):
            raise InvalidInput(f"Column '{name}' has a time outside the years 1 to 9999; fix or remove it.")
        return times
    if pa.types.is_duration(cells.type):
        return pc.divide(cells.cast(pa.duration("us"), safe=False).view(pa.int64()).cast(pa.float64(), safe=False), 1e6)
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid:  # bytes that are not text, such as a UUID
        return pa.array([cell and cell.hex() for cell in cells.to_pylist()], pa.string())

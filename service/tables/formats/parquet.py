"""Parquet as other programs write it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from service import notices
from service.errors import InvalidInput
from service.tables.formats.arrow_cells import arrow_part, declared_by
from service.tables.formats.layout import no_rows
from service.tables.formats.raw import PART_CELLS, Part, RawTable, check_size
from service.tables.schema import TableLimits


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
            return arrow_part([table[i].combine_chunks() for i in kept], [names[i] for i in kept])

    def parts() -> Iterator[Callable[[], Part]]:
        unpacked = 0
        with _clear_errors(), pq.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
            for batch in file.iter_batches(max(PART_CELLS // len(fields), 1000), use_threads=False):
                unpacked += batch.nbytes
                check_size(limits, unpacked_bytes=unpacked)
                yield partial(load, batch)

    header = ["" if names[i].startswith("__index_level_") else names[i] for i in kept]
    declared = {n: declared_by(fields[i].type) for n, i in enumerate(kept)}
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

"""Arrow's file format, which is also version 2 of Feather."""

import mmap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from service.tables.formats.columnar.arrow_sizes import unpacked_bytes
from service.tables.formats.columnar.batches import Format, columnar_table
from service.tables.formats.raw import Loader, RawTable, check_size
from service.tables.schema import TableLimits

_ARROW = Format("arrow", "Arrow", "record batches")


def read_arrow(path: Path, limits: TableLimits) -> RawTable:
    """A compressed batch can only be unpacked whole. Any other is mapped, so it may be of any size."""
    with _ARROW.clear_errors(), path.open("rb") as file:
        try:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)  # closes when the last array of it is gone
            check_size(limits, unpacked_bytes=unpacked_bytes(data))
        except ValueError:
            raise _ARROW.damaged() from None
        options = pa.ipc.IpcReadOptions(use_threads=False, ensure_alignment=pa.ipc.Alignment.DataTypeSpecific)
        reader = pa.ipc.open_file(pa.py_buffer(data), options=options)
        table = columnar_table(
            _ARROW, reader.schema, lambda: map(reader.get_batch, range(reader.num_record_batches)), limits
        )

    def parts() -> Iterator[Loader]:
        for load in table.parts():
            yield load
            data.madvise(mmap.MADV_DONTNEED)  # or every page that was read would count towards the memory limit

    return replace(table, parts=parts)

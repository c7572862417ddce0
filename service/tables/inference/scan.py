"""One pass over a raw table: type each part, profile it and write it, on all cores and in bounded memory."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event

import pyarrow as pa

from service.native.threads import in_order
from service.tables.decoding.cell_arrays import Converted, arrow_schema, convert, drop_missing_numbers
from service.tables.formats.raw import Part, RowNotes, check_size
from service.tables.inference.column_statistics import ColumnStatistics, has_many_values
from service.tables.schema import Column, TableLimits

_PREVIEW_ROWS = 10


@dataclass
class Scan:
    by_column: list[ColumnStatistics]
    rows: int = 0
    preview: pa.Table | None = None
    notes: list[RowNotes] = field(default_factory=list)


def scan(parts: Iterable[Callable[[], Part]], columns: Sequence[Column], path: Path, limits: TableLimits) -> Scan:
    result, schema = Scan([ColumnStatistics(column) for column in columns]), arrow_schema(columns)

    def type_part(number: int, load: Callable[[], Part]) -> tuple[Part, list[Converted]]:
        part = load()
        # The first part is read from its texts, which show how the file spells its numbers.
        return part, [_convert(part, i, column, as_text=number == 0) for i, column in enumerate(columns)]

    calls = (partial(type_part, *item) for item in enumerate(parts))
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, schema) as writer, _flushing(file.fileno()):
        for part, converted in in_order(calls, pa.cpu_count()):
            result.rows += len(part)
            result.notes.append(part.notes)
            check_size(limits, rows=result.rows)
            if not len(part):
                continue
            for statistics, typed in zip(result.by_column, converted, strict=True):
                statistics.add(typed)
            table = pa.Table.from_arrays([typed.values for typed in converted], schema=schema)
            writer.write_table(table)
            result.preview = result.preview or table[:_PREVIEW_ROWS]
    return result


def _convert(part: Part, index: int, column: Column, *, as_text: bool) -> Converted:
    plain = part.plain_numbers(index) if column.type == "number" and not as_text else None
    # Whether a label is spelled 1.0 or 1.00 is only in its text.
    if plain and (not plain.mark or (plain.mark == column.decimal and has_many_values(plain.values))):
        return Converted(plain.values, drop_missing_numbers(plain.values, column))
    return convert(part.cells_for(index, column), column)


@contextmanager
def _flushing(descriptor: int) -> Iterator[None]:
    """Writes the file to disk as it grows, which leaves little to wait for when it is made durable."""
    done = Event()

    def flush() -> None:
        while not done.wait(0.02):
            os.fsync(descriptor)

    with ThreadPoolExecutor(1) as pool:
        flusher = pool.submit(flush)
        try:
            yield
        finally:
            done.set()
        flusher.result()  # the disk reports a fault only once

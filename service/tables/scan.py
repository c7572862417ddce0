"""One pass over a raw table: type each part, tally it and write it, on all cores and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from service.tables.arrays import Converted, convert
from service.tables.formats.raw import Part, check_size
from service.tables.schema import Column, TableLimits
from service.tables.stored import open_writer
from service.tables.tally import Tally

_MAX_THREADS = 6
_PREVIEW_ROWS = 10


@dataclass
class Scan:
    tallies: list[Tally]
    rows: int = 0
    preview: pa.Table | None = None
    left_out: list[dict[str, list[int]]] = field(default_factory=list)


def scan(
    parts: Iterable[Callable[[], Part]], columns: Sequence[Column], destination: Path, limits: TableLimits
) -> Scan:
    result = Scan([Tally(column) for column in columns])

    def type_part(load: Callable[[], Part]) -> tuple[Part, list[Converted]]:
        part = load()
        return part, [convert(cells, column) for cells, column in zip(part.columns, columns, strict=True)]

    threads = min(pa.cpu_count(), _MAX_THREADS)
    with open_writer(destination, columns) as writer, ThreadPoolExecutor(threads) as pool:
        for part, converted in _in_order((pool.submit(type_part, load) for load in parts), ahead=threads):
            result.rows += len(part)
            result.left_out.append(part.left_out)
            check_size(limits, rows=result.rows)
            if not len(part):
                continue
            for tally, cells, typed in zip(result.tallies, part.columns, converted, strict=True):
                tally.add(cells, typed)
            table = pa.Table.from_arrays([typed.values for typed in converted], schema=writer.schema)
            writer.write_table(table)
            result.preview = result.preview or table[:_PREVIEW_ROWS]
    return result


def _in_order(
    futures: Iterable[Future[tuple[Part, list[Converted]]]], ahead: int
) -> Iterator[tuple[Part, list[Converted]]]:
    running: deque[Future[tuple[Part, list[Converted]]]] = deque()
    for future in futures:
        running.append(future)
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()

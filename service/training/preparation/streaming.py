"""Draw a sample of a table that is too large to hold, while its rows stream by."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from service.algorithms.matrix import Columns
from service.algorithms.sampling.importance_sampling import Hardness
from service.model.encoding import Encoder
from service.native.arrays import Ints, Singles
from service.native.threads import in_threads
from service.training.preparation.target import Source

# These do not follow the memory at hand, so that a seed gives one model on any machine.
MOST_CELLS, MOST_ROWS = 64_000_000, 400_000  # a table is held whole unless it passes both
KEPT_CELLS, KEPT_ROWS = 24_000_000, (200_000, 1_000_000)


def streamed_size(rows: int, columns: int) -> int | None:
    """How many rows to keep; None for all."""
    if rows * columns <= MOST_CELLS or rows <= MOST_ROWS:
        return None
    return int(np.clip(KEPT_CELLS // columns, *KEPT_ROWS))


@dataclass(frozen=True, eq=False, kw_only=True)
class SampledSource(Source):
    """Some rows of a dataset. Its profile is still that of the whole."""

    rows: pa.Table

    @classmethod
    def of(cls, source: Source, rows: Ints) -> "SampledSource":
        """Batch by batch, since Arrow's `take` would first join each column's chunks."""
        batches = source.table.to_batches()
        starts = np.cumsum([0, *map(len, batches)])
        parts = zip(batches, starts, np.split(rows, rows.searchsorted(starts[1:-1])), strict=False)
        taken = pa.Table.from_batches([batch.take(own - start) for batch, start, own in parts])
        return cls(source.path, source.profile, rows=taken)

    @property
    def table(self) -> pa.Table:
        return self.rows


def stream_hardness(
    source: Source, encoder: Encoder, hardness: Hardness, rows: Ints, labels: Ints, threads: int
) -> Singles:
    """Of these rows of the dataset, which are in order."""
    judged, size = np.empty(len(rows), np.float32), encoder.chunk_rows
    table = source.table.select([column.name for column in encoder.columns])

    def judge(start: int) -> None:
        own = slice(*rows.searchsorted([start, start + size]))
        x = encoder.derive(encoder.read_table(table.slice(start, size))[0])
        judged[own] = hardness(Columns(x, rows[own] - start).gathered(), labels[own])

    in_threads(judge, range(0, len(table), size), threads)
    return judged

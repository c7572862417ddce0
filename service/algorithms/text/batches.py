"""Some rows of a column of texts, without a copy of the whole."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from service.native.arrays import Ints

BATCH_ROWS = 4_096


def in_batches(cells: pa.ChunkedArray) -> Iterator[tuple[slice, pa.Array]]:
    """A few rows at a time, since terms take more room than their text."""
    start = 0
    for chunk in cells.chunks:
        for first in range(0, len(chunk), BATCH_ROWS):
            texts = chunk.slice(first, BATCH_ROWS)
            yield slice(start, start + len(texts)), texts
            start += len(texts)


def take_texts(cells: pa.ChunkedArray, rows: Ints) -> pa.ChunkedArray:
    """Arrow's own `take` first joins all the chunks, and fails beyond 2 GB."""
    is_wanted = np.zeros(len(cells), np.bool_)
    is_wanted[rows] = True
    wanted = cells if is_wanted.all() else cells.filter(is_wanted)
    return wanted if (np.diff(rows) > 0).all() else wanted.take(is_wanted.cumsum()[rows] - 1)

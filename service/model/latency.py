"""How long a model takes. It is measured, since it spans five orders of magnitude and depends on the machine."""

import time
from typing import NamedTuple

import numpy as np

from service.model.model import Model

TRIAL_ROWS = 16
SECONDS_PER_CELL = 5e-9  # to build the matrix


class Latency(NamedTuple):
    alone: float  # seconds for one row
    each: float  # seconds for each row of a batch

    def seconds(self, rows: int) -> float:
        return self.alone + self.each * (rows - 1)


def measure_latency(model: Model) -> Latency:
    """Time made-up rows on this thread's own clock, which other work on the machine does not move."""
    width, known = model.encoder.width, len(model.typical_row)
    x = np.zeros((TRIAL_ROWS + 2, width), order="F")
    typical = np.clip(model.typical_row, -1e12, 1e12)
    # Scattered, because rows that take one path through the trees would flatter the processor's cache.
    x[:, :known] = typical + np.random.default_rng(0).normal(size=(len(x), known)) * (np.abs(typical) + 1)
    model.encoder.derive(x)

    def seconds_per_row(rows: slice) -> float:
        trial, start = np.asfortranarray(x[rows]), time.thread_time()
        model.score(trial)
        return (time.thread_time() - start) / len(trial) + width * SECONDS_PER_CELL

    seconds_per_row(slice(1))  # the first call pays for cold code
    each = seconds_per_row(slice(2, None))
    return Latency(seconds_per_row(slice(1, 2)), each)

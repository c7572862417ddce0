"""Find a final stretch of time whose events have not all been reported yet."""

import numpy as np
from scipy.special import xlogy

from service import notices
from service.native.arrays import Floats, Ints
from service.notices import Notice
from service.training.dependence.blocks import places

PERIODS = 200
LONGEST_STRETCH = 0.45  # of the rows
DEEPEST_REMAINDER = 0.25  # of the usual rate, in the second half of the stretch
LEAST_SURPRISE = 4.0  # standard deviations
SAFETY = (
    2.0  # the log-likelihood that is given up for an earlier start, since a row too few harms less than one too many
)
BATCHES = 12


def last_ripe_time(times: Floats, labels: Ints) -> float | None:
    """None unless the rate collapses toward the end, further than chance, a trend or a season has ever taken it."""
    is_event, times = (labels != np.bincount(labels).argmax())[~np.isnan(times)], times[~np.isnan(times)]
    if not is_event.any():
        return None
    periods = np.unique(places(times) * PERIODS // len(times), return_inverse=True)[1]
    rows, events = np.bincount(periods).astype(np.float64), np.bincount(periods, is_event).astype(np.float64)
    start = _start_of_decline(rows, events)
    if start is None or start < BATCHES or not _is_collapse(rows, events, start):
        return None
    return float(times[periods < start].max())


def unripe_warning(rows: int, clock: str, gap: float | None) -> Notice:
    return (notices.WITHIN_GAP if gap else notices.EVENTS_VANISH)(count=rows, column=clock)


def _start_of_decline(rows: Floats, events: Floats) -> int | None:
    """Fit a rate that is level, falls evenly, and then stays near zero."""
    count = len(rows)
    starts = np.flatnonzero(rows[::-1].cumsum()[::-1] <= LONGEST_STRETCH * rows.sum())
    if not len(starts):
        return None
    lengths = (count - starts)[:, None, None] * np.array([0.01, 0.25, 0.5, 0.75, 1, 1.25])[:, None]
    reported = (1 - (np.arange(count) + 0.5 - starts[:, None, None]) / lengths).clip(0.02, 1)
    exposure = rows * reported
    fit = xlogy(events, exposure / exposure.sum(axis=2, keepdims=True)).sum(axis=2).max(axis=1)
    best = int(fit.argmax())
    return int(starts[np.flatnonzero(fit[: best + 1] >= fit[best] - SAFETY)[0]])


def _is_collapse(rows: Floats, events: Floats, start: int) -> bool:
    middle, end = start // 2, slice((start + len(rows)) // 2, None)
    early, usual = (events[half].sum() / rows[half].sum() for half in (slice(middle), slice(middle, start)))
    if usual < early:  # a decline that was already under way is carried on
        usual *= (usual / early) ** ((end.start + len(rows) - middle - start) / start)
    if events[end].sum() >= DEEPEST_REMAINDER * usual * rows[end].sum():
        return False
    # Events come in bursts and seasons, so chance is measured by how much the earlier batches vary.
    edges = np.unique(np.arange(BATCHES) * start // BATCHES)
    expected = np.add.reduceat(rows[:start], edges) * events[:start].sum() / rows[:start].sum()
    dispersion = max(float(((np.add.reduceat(events[:start], edges) - expected) ** 2 / expected).mean()), 1.0)
    seen, due = (np.cumsum(each[: start - 1 : -1]) for each in (events, usual * rows))
    surprise = np.sqrt(2 * np.where(seen < due, xlogy(seen, seen / due) + due - seen, 0).max() / dispersion)
    window = np.ones(len(rows[end]))
    quietest = (np.convolve(events[:start], window, "valid") / np.convolve(rows[:start], window, "valid")).min()
    return bool(surprise >= LEAST_SURPRISE and events[end].sum() / rows[end].sum() < quietest / 2)

"""Find the columns that could tell when each row was recorded."""

from typing import NamedTuple

import numpy as np

from service.algorithms.arrays import Floats
from service.model.encoding import DAY
from service.tables import ColumnProfile
from service.training.protection import epoch_ticks
from service.training.structure.blocks import is_even, is_sorted
from service.training.structure.hints import BIRTHS, MILESTONES, STAMPS, TIMES, mentions, names_only_a_time
from service.training.table import TrainingTable

MOST_MISSING = 0.05
LEAST_DATES = 6
LEAST_STEPS = 32  # fewer values could be the days of a month
LEAST_COUNT = 150  # fewer could be ages or percentages
LONGEST_LOG = 30 * 365 * DAY  # dates that span more are rather births than events
IN_ORDER = 0.7  # the share of steps that go one way; a file that is sorted by entity first steps back now and then
HEAD_ROWS = 2_000
UNEVEN = 0.25  # rows come at a fairly even pace, where durations crowd at one end


class Clock(NamedTuple):
    name: str
    times: Floats
    is_calendar: bool  # unlike an age, a date of birth or the days since a first visit
    is_evident: bool  # its order or its times of day show that it stamps the rows


def ticks_per_second(column: ColumnProfile) -> float | None:
    """None unless it holds dates or epoch numbers."""
    return 1.0 if column.type == "datetime" else epoch_ticks(column)


def find_clocks(table: TrainingTable) -> list[Clock]:
    """The likeliest first. Of two alike, the one with more values is the finer."""
    columns = sorted(table.other_columns, key=lambda column: (ticks_per_second(column) is None, -column.distinct))
    clocks = [clock for column in columns if (clock := _as_clock(table, column))]
    return sorted(clocks, key=lambda clock: (not clock.is_evident, not clock.is_calendar, not is_sorted(clock.times)))


def _as_clock(table: TrainingTable, column: ColumnProfile) -> Clock | None:
    name, ticks = column.name, ticks_per_second(column)
    if column.type not in ("number", "datetime") or column.missing > MOST_MISSING * table.source.profile.rows:
        return None
    if column.distinct < (LEAST_DATES if ticks else LEAST_STEPS) or mentions(name, BIRTHS):
        return None
    is_named = mentions(name, TIMES) or column.type == "datetime"
    if not (ticks or is_named or _could_count(column)):
        return None
    times = table.numbers(name)
    if np.isnan(times).all():
        return None
    if not ticks:
        is_evident = names_only_a_time(name) and is_sorted(times)
        # A counter with no telling name is worth a test only if it remembers an order that the file has lost.
        if not is_evident and not ((is_named or not is_sorted(times)) and is_even(times[~np.isnan(times)], UNEVEN)):
            return None
        return Clock(name, times, is_evident or mentions(name, STAMPS), is_evident)
    seconds = times[~np.isnan(times)] / ticks
    is_calendar = bool(np.ptp(seconds) <= LONGEST_LOG) and (is_named or _is_in_order(seconds))
    is_calendar &= not mentions(name, MILESTONES)
    has_times_of_day = len(np.unique(seconds[:HEAD_ROWS] % DAY)) > 2  # midnight in UTC moves with summer time
    is_evident = is_calendar and (has_times_of_day or _is_in_order(seconds))
    return Clock(name, times, is_calendar, is_evident)


def _could_count(column: ColumnProfile) -> bool:
    low, high = column.minimum, column.maximum
    is_dense = isinstance(low, float) and isinstance(high, float) and high - low < 2 * column.distinct
    return column.whole and column.distinct >= LEAST_COUNT and is_dense


def _is_in_order(times: Floats) -> bool:
    steps = np.diff(times)
    forward, back = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(forward, back) >= IN_ORDER * (forward + back))

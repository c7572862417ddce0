"""Find the columns that could tell when each row was recorded."""

from typing import NamedTuple

import numpy as np

from service.algorithms.matrix import class_means
from service.model.encoding import DAY
from service.native.arrays import Floats
from service.tables import ColumnProfile
from service.tables.name_hints import BIRTHS, MILESTONES, STAMPS, STEPS, TIMES, mentions, names_only_a_time
from service.training.dependence.blocks import is_even, is_sorted
from service.training.preparation.column_selection import epoch_ticks
from service.training.preparation.training_table import TrainingTable

MOST_MISSING = 0.25  # of any class
LEAST_PERIODS = 6
LEAST_STEPS = 32  # fewer values are years or waves of a panel, or the days of a month
LEAST_COUNT = 150  # for a number with no telling name; fewer values could be ages or percentages
LONGEST_LOG = 30 * 365 * DAY  # dates that span more are rather births than events
IN_ORDER = 0.7  # the share of steps that go one way; a file that is sorted by entity first steps back now and then
UNEVEN = 0.25  # rows come at a fairly even pace, where durations crowd at one end


class Clock(NamedTuple):
    name: str
    times: Floats
    is_calendar: bool  # unlike an age, a date of birth or the days since a first visit
    is_evident: bool  # its name or the file's order shows that it stamps the rows


def ticks_per_second(column: ColumnProfile) -> float | None:
    """None unless it holds dates or epoch numbers."""
    return 1.0 if column.type == "datetime" else epoch_ticks(column)


def find_clocks(table: TrainingTable) -> list[Clock]:
    """The likeliest first. Of two alike, the one with more values is the finer."""
    columns = sorted(table.other_columns, key=lambda column: (ticks_per_second(column) is None, -column.distinct))
    clocks = [clock for column in columns if (clock := _as_clock(table, column))]
    return sorted(clocks, key=lambda clock: (not clock.is_evident, not clock.is_calendar, not is_sorted(clock.times)))


def _as_clock(table: TrainingTable, column: ColumnProfile) -> Clock | None:
    if not _could_tell_time(column):
        return None
    name, times = column.name, table.numbers(column.name)
    if class_means(np.isnan(times).astype(np.float64), table.samples.labels).max() > MOST_MISSING:
        return None
    known, is_plain = times[~np.isnan(times)], names_only_a_time(name)
    if ticks := ticks_per_second(column):
        is_date = column.type == "datetime" or mentions(name, TIMES)  # or else it could be a revenue
        is_calendar = is_date and bool(np.ptp(known) / ticks <= LONGEST_LOG) and not mentions(name, MILESTONES)
        return Clock(name, times, is_calendar, is_calendar and (is_plain or _is_in_order(known)))
    if is_plain and column.distinct >= LEAST_STEPS and is_sorted(known):
        return Clock(name, times, True, True)
    # A counter with no telling name is worth a test only if it remembers an order that the file has lost.
    is_worth_a_test = (mentions(name, TIMES) or not is_sorted(known)) and is_even(known, UNEVEN)
    return Clock(name, times, mentions(name, STAMPS), False) if is_worth_a_test else None


def _could_tell_time(column: ColumnProfile) -> bool:
    if column.type not in ("number", "datetime") or mentions(column.name, BIRTHS):
        return False
    if ticks_per_second(column) or (names_only_a_time(column.name) and mentions(column.name, STEPS)):
        return column.distinct >= LEAST_PERIODS
    return column.distinct >= LEAST_STEPS if mentions(column.name, TIMES) else _could_count(column)


def _could_count(column: ColumnProfile) -> bool:
    low, high = column.minimum, column.maximum
    is_dense = isinstance(low, float) and isinstance(high, float) and high - low < 2 * column.distinct
    return column.whole and column.distinct >= LEAST_COUNT and is_dense


def _is_in_order(times: Floats) -> bool:
    steps = np.diff(times)
    forward, back = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(forward, back) >= IN_ORDER * (forward + back))

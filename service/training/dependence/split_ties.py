"""Apply a split to a table: tie its rows together, and leave out those whose labels are not ripe."""

from dataclasses import replace

import numpy as np

from service import notices
from service.algorithms.splits import Ties
from service.errors import InvalidInput
from service.model.card import Split
from service.model.encoding import DAY
from service.training.dependence.blocks import cut_runs, places
from service.training.dependence.late_labels import last_ripe_time, unripe_warning
from service.training.preparation.target import Source, TargetValues
from service.training.preparation.training_table import TrainingTable


def with_ripeness(split: Split, table: TrainingTable, gap: float | None) -> Split:
    """A split in time that says which rows are too recent: those of the last `gap`, or else any that look it."""
    assert split.column is not None
    last = ripe_until(table.source, split.column, table.target, gap)
    unripe = 0 if last is None else table.target.count(table.numbers(split.column) > last)
    return split.model_copy(update={"gap": gap or 0.0, "unripe_rows": unripe, "ripe_until": last})


def ripe_until(source: Source, clock: str, target: TargetValues, gap: float | None) -> float | None:
    """The time of the last row whose label can be trusted; None if there is no cause to doubt any."""
    times = source.numbers(clock)[target.rows]
    if gap is None:
        return last_ripe_time(times, target.y.astype(np.int64)) if target.classes else None
    ripe = times[times <= np.nanmax(times) - _in_ticks(gap, source, clock)]
    if not len(ripe):
        raise InvalidInput(f"`gap` is longer than all of '{clock}', so no label is ripe; shorten it.")
    return float(ripe.max()) if gap else None


def under_split(table: TrainingTable, split: Split) -> TrainingTable:
    table = replace(table, ties=ties_of(table, split))
    if split.clock is None or split.ripe_until is None:
        return table
    table = table.without_rows(table.numbers(split.clock) > split.ripe_until)
    table = table.with_warning(unripe_warning(split.unripe_rows, split.clock, split.gap))
    sizes = table.samples.sizes
    if table.target.classes and np.count_nonzero(sizes) < 2:
        raise InvalidInput(f"Only one class is left without the latest rows by '{split.clock}'; shorten the `gap`.")
    if sizes.all():
        return table
    return table.without_empty_classes().with_warning(notices.UNRIPE_CLASS())


def ties_of(table: TrainingTable, split: Split) -> Ties:
    if split.method == "time":
        assert split.column is not None
        groups = None if split.entity is None else table.codes(split.entity)
        return Ties(
            groups,
            table.numbers(split.column),
            _in_ticks(split.gap or 0, table.source, split.column),
            table.ties.copies,
        )
    if split.runs is not None:
        place = np.arange(len(table.x)) if split.column is None else places(table.numbers(split.column))
        return replace(table.ties, groups=cut_runs(place, table.samples.labels, split.runs))
    return table.ties if split.column is None else replace(table.ties, groups=table.codes(split.column))


def _in_ticks(gap: float, source: Source, clock: str) -> float:
    return gap * (DAY if source.column(clock).type == "datetime" else 1)

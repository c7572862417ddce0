"""Apply a split to a table: tie its rows together, and leave out those whose labels are not ripe."""

from dataclasses import replace

import numpy as np

from service.algorithms.splits import Ties
from service.errors import InvalidInput
from service.model.card import Split
from service.model.encoding import DAY
from service.training.structure.blocks import cut_runs, places
from service.training.structure.late_labels import last_ripe_time, unripe_warning
from service.training.table import TrainingTable


def with_ripeness(split: Split, table: TrainingTable, gap: float | None) -> Split:
    """A split in time that says which rows are too recent: those of the last `gap`, or else any that look it."""
    assert split.column is not None
    times, samples = table.numbers(split.column), table.samples
    split = split.model_copy(update={"gap": gap or 0.0})
    last: float | None
    if gap is not None:
        ripe = times[times <= np.nanmax(times) - _gap_in_ticks(split, table)]
        if not len(ripe):
            raise InvalidInput(f"`gap` is longer than all of '{split.column}', so no label is ripe; shorten it.")
        last = float(ripe.max())
    elif not samples.n_classes or (last := last_ripe_time(times, samples.labels)) is None:
        return split
    unripe = int((times > last).sum())
    return split.model_copy(update={"unripe_rows": unripe, "ripe_until": last}) if unripe else split


def under_split(table: TrainingTable, split: Split) -> TrainingTable:
    table = replace(table, ties=ties_of(table, split))
    if split.clock is None or split.ripe_until is None:
        return table
    cause = (
        "they lie within the last `gap`"
        if split.gap
        else "events all but vanish among them; validation by `time` takes the true delay as `gap`, or 0 to keep them"
    )
    table = table.without_rows(table.numbers(split.clock) > split.ripe_until)
    return table.with_warning(unripe_warning(split.unripe_rows, split.clock, cause))


def ties_of(table: TrainingTable, split: Split) -> Ties:
    if split.method == "time":
        assert split.column is not None
        groups = None if split.entity is None else table.codes(split.entity)
        return Ties(groups, table.numbers(split.column), _gap_in_ticks(split, table), table.ties.copies)
    if split.runs is not None:
        place = np.arange(len(table.x)) if split.column is None else places(table.numbers(split.column))
        return replace(table.ties, groups=cut_runs(place, table.samples.labels, split.runs))
    return table.ties if split.column is None else replace(table.ties, groups=table.codes(split.column))


def _gap_in_ticks(split: Split, table: TrainingTable) -> float:
    assert split.column is not None
    return (split.gap or 0.0) * (DAY if table.source.profile.find(split.column).type == "datetime" else 1)

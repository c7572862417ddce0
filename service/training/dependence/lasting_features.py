"""Keep the features that will mean the same on later rows and on new entities."""

import numpy as np

from service.algorithms.trees.edges import MAX_BINS
from service.model.card import ColumnNote, Split
from service.model.encoding import DAY, DatePart, Feature
from service.native.arrays import Floats
from service.native.sorting import rising
from service.tables.name_hints import TIMES, mentions, names_a_subject, names_an_identifier
from service.training.dependence.blocks import is_contiguous, is_sorted, places
from service.training.dependence.clocks import ticks_per_second
from service.training.dependence.pilot_forest import Pilot, PilotSetup, describe
from service.training.preparation.training_table import TrainingTable

# How many days a table must span for a cycle to be more than another name for the date. A day of the month needs many
# turns, since together with the weekday it picks out single days.
CYCLE_DAYS: dict[DatePart, float] = {"hour": 1.9, "weekday": 13, "day": 360, "month": 700}
COMPARED_ROWS = 3_000
IN_STEP = 0.98  # a rank correlation
MOST_IDS = 6
LEAST_ID_VALUES = 50
LEAST_GAIN = 0.01
LEAST_LEAD = 2.0  # standard errors


def with_lasting_features(table: TrainingTable, split: Split) -> TrainingTable:
    """Leave out the entity that the folds hold apart, and all that tells the clock's own value."""
    included, revised, notes = table.included, [], []
    features = {f.column.name: index for index, f in enumerate(table.encoder.features) if f.column.name not in included}
    if split.method == "group" and split.entity in features:
        notes.append(ColumnNote(name=split.entity, reason="It splits the rows."))
        del features[split.entity]
    if split.clock is None:
        return table.with_features([], notes)

    times = table.numbers(split.clock)
    rows = rising(times)[: np.count_nonzero(~np.isnan(times))]
    rows = rows[:: 1 + len(rows) // COMPARED_ROWS]
    ticks = {name: _ticks_per_second(table, name, split.clock) for name in features}
    for name, index in features.items():
        feature = table.encoder.features[index]
        if name != split.clock and not _keeps_time(feature, table.x[rows, index], times[rows]):
            continue
        per_second, has_partner = ticks[name], sum(map(bool, ticks.values())) > 1
        # The differences between dates last too, so one that has a partner stays for their sake.
        if per_second and (parts := _cycles(table.numbers(name) / per_second) or ("weekday",) * has_partner):
            revised.append(feature.model_copy(update={"parts": parts, "ticks_per_second": per_second}))
        else:
            cause = "It is the clock" if name == split.clock else f"It keeps step with '{split.clock}'"
            notes.append(ColumnNote(name=name, reason=f"{cause}, so its values will not come again."))
    told = {each.column.name for each in revised} | {note.name for note in notes}
    epochs = [(table.encoder.features[i], ticks[name]) for name, i in features.items() if name not in told]
    revised += [
        f.model_copy(update={"parts": ("instant",), "ticks_per_second": t}) for f, t in epochs if t and not f.parts
    ]
    return table.with_features(revised, notes)


def _ticks_per_second(table: TrainingTable, name: str, clock: str) -> float | None:
    column = table.source.column(name)
    return ticks_per_second(column) if column.type == "datetime" or name == clock or mentions(name, TIMES) else None


def _keeps_time(feature: Feature, values: Floats, times: Floats) -> bool:
    """As a day's number does, or a month that is seen in only one year. The values are in the order of the clock."""
    values, times = values[~np.isnan(values)], times[~np.isnan(values)]
    if len(values) < 20 or not np.ptp(values) or not np.ptp(times):
        return False
    if feature.categories is not None:
        return mentions(feature.column.name, TIMES) and is_contiguous(values)
    return is_sorted(values) or abs(np.corrcoef(places(values), places(times))[0, 1]) > IN_STEP


def _cycles(seconds: Floats) -> tuple[DatePart, ...]:
    seconds = seconds[~np.isnan(seconds)]
    is_timed = bool(np.ptp(seconds % DAY))
    return tuple(p for p, days in CYCLE_DAYS.items() if np.ptp(seconds) >= days * DAY and (is_timed or p != "hour"))


def harmful_ids(table: TrainingTable, split: Split, threads: int) -> list[ColumnNote]:
    """The ids that a quick forest does better without. In time, where an id's history goes stale, it must help."""
    names = [f.column.name for f in table.encoder.features if _is_id(table, f.column.name, split)][:MOST_IDS]
    if split.method == "none" or not names or len(names) == len(table.encoder.features):
        return []
    hidden = [table.matrix_columns([other for other in names if other != kept]) for kept in (None, *names)]
    without, *with_each = Pilot.of(table).run([PilotSetup(table.ties, columns) for columns in hidden], threads)
    notes = []
    for name, with_it in zip(names, with_each, strict=True):
        helps = with_it.figure > without.figure + LEAST_GAIN and with_it.lead_over(without) > LEAST_LEAD
        harms = with_it.figure < without.figure and without.lead_over(with_it) > LEAST_LEAD
        if harms or (split.method == "time" and not helps):
            figures = f"{describe(with_it.figure, table.samples)} with it, and {without.figure:.2f} without"
            reason = f"It is an id that does not help on held-out rows: a quick forest gets {figures}."
            notes.append(ColumnNote(name=name, reason=reason))
    return notes


def _is_id(table: TrainingTable, name: str, split: Split) -> bool:
    column = table.source.column(name)
    if name in table.text_names:
        return False
    if name in table.included or column.distinct < LEAST_ID_VALUES or not (column.whole or column.type == "category"):
        return False
    is_wide = column.type == "category" and column.distinct > MAX_BINS
    return is_wide or name == split.entity or names_an_identifier(name) or names_a_subject(name)

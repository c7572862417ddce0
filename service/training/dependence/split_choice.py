"""Choose how to hold rows out.

Each suspect (an entity, a clock, the file's order) cuts the rows into blocks. A quick forest is scored on shuffled
folds and on folds of whole blocks, and the rows depend on each other if the second figure is clearly lower. The lowest
figure does not name the cause, since an age also keeps a patient whole and a file's order follows its clock. So a clock
is preferred to an entity, and that to the order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from service.errors import InvalidInput
from service.model.card import Split
from service.model.validation_methods import AutoValidation, ByGroup, ByTime
from service.native.arrays import Ints
from service.tables.name_hints import names_only_a_time
from service.training.dependence.blocks import (
    cut_runs,
    deviations,
    is_sorted,
    likeness,
    neighbour_likeness,
    places,
    run_count,
    sort_keys,
)
from service.training.dependence.clocks import Clock, find_clocks
from service.training.dependence.entities import LEAST_LIKENESS, Entity, find_entities
from service.training.dependence.pilot_forest import FOLDS, Pilot, PilotSetup, describe, figure_name
from service.training.dependence.split_ties import under_split, with_ripeness
from service.training.preparation.folds import make_folds
from service.training.preparation.training_table import TrainingTable

LEAST_ROWS = 60
MOST_SUSPECTS = 2  # of each kind
SURE_LEAD, LEAST_LEAD = 4.0, 3.0  # standard errors; the forest's own luck makes chance about a quarter wider
VAST_DROP = 0.2  # with which the lesser lead is enough
LEAST_DROP, LEAST_RELATIVE_DROP = 0.03, 0.2  # either is enough
RIVAL_MARGIN = 3  # two figures on blocks are both noisy
CLEAR_LIKENESS = 5.0
SAMPLING_UNITS = 2_000
LEAST_SHARE = 0.2  # of the rare rows, both learned from and measured, for a split in time to be worth its figure


class Finding(NamedTuple):
    shuffled: float
    blocked: float
    is_dependent: bool


def choose_split(table: TrainingTable, threads: int) -> Split:
    validation = table.setup.validation
    if isinstance(validation, AutoValidation):
        return _Search(table, validation.folds, threads).best_split()
    split = Split(**validation.model_dump())
    if not isinstance(validation, ByGroup | ByTime):
        return split
    name = table.source.column(validation.column).name
    if isinstance(validation, ByGroup):
        return split.model_copy(update={"column": name, "entity": name})
    return with_ripeness(split.model_copy(update={"column": name, "clock": name}), table, validation.gap)


class _Search:
    def __init__(self, table: TrainingTable, folds: int, threads: int) -> None:
        self._table, self._samples, self._folds, self._threads = table, table.samples, folds, threads
        self._deviation, self._runs = deviations(self._samples), run_count(len(self._samples))

    def best_split(self) -> Split:
        if len(self._samples) < LEAST_ROWS:
            return self._split("cross_validation", "There are too few rows to tell whether they depend on each other")
        clocks = find_clocks(self._table)
        evident = next((clock for clock in clocks if clock.is_evident), None)
        suspects = [
            each for each in find_entities(self._table, self._deviation) if not evident or each.name != evident.name
        ]
        entity, by_entity = next(self._by_entity([each for each in suspects if each.is_identifier]), (None, None))

        def splits() -> Iterator[Split | None]:
            for clock in clocks[:MOST_SUSPECTS]:
                if signs := self._signs_of_time(clock, entity):
                    yield self._forward(*signs) or by_entity or self._by_periods(*signs)
            yield None if entity and entity.is_named else self._by_order(entity)
            yield by_entity
            for _, by_trait in self._by_entity([each for each in suspects if not each.is_identifier]):
                yield by_trait

        split = next(filter(None, splits()), None)
        split = split or self._split("cross_validation", "No clock, entity or order ties the rows together")
        # A clock that does not matter loses its value at no cost. One that does, and split nothing, is an attribute.
        if split.clock is None and evident and self._likeness_along(evident) < CLEAR_LIKENESS:
            return split.model_copy(update={"clock": evident.name})
        return split

    def _by_entity(self, suspects: list[Entity]) -> Iterator[tuple[Entity, Split]]:
        for entity in suspects[:MOST_SUSPECTS]:
            # A town's own effect is lost when towns are held out, but that is no flattery: its rows will come again.
            hidden = [] if entity.is_new_each_time else self._table.matrix_columns([entity.name])
            found = self._compare(entity.groups, entity.groups, hidden=hidden)
            is_plain = entity.is_named and entity.is_new_each_time  # as a patient is, whom no test need confirm
            if found.is_dependent or (is_plain and likeness(entity.groups, self._deviation) >= CLEAR_LIKENESS):
                cause = f"Rows with the same '{entity.name}' are alike, so each fold holds whole groups"
                named = entity.name if entity.is_identifier else None
                yield entity, self._split("group", cause, found, column=entity.name, entity=named)

    def _signs_of_time(self, clock: Clock, entity: Entity | None) -> tuple[Split, str, Finding] | None:
        """If this clock matters: a split by it, why it matters, and the test."""
        stamps_rows = clock.is_evident or (clock.is_calendar and entity is not None and _varies_within(clock, entity))
        if not stamps_rows and entity is not None and entity.is_named:
            return None
        split = Split(method="time", column=clock.name, clock=clock.name, entity=entity and entity.name)
        split = with_ripeness(split, self._table, None if clock.is_calendar else 0)
        alike, place = self._likeness_along(clock), places(clock.times)
        if stamps_rows:
            found = self._compare(place * FOLDS // len(place), _thin(place))
        elif split.unripe_rows or alike >= LEAST_LIKENESS:
            # It may be an attribute, whose own effect must not count. So short runs bridge a trend, or it is hidden.
            is_shown = clock.is_calendar or names_only_a_time(clock.name)
            hidden = [] if is_shown else self._table.matrix_columns([clock.name])
            found = self._compare(cut_runs(place, self._samples.labels, self._runs), _thin(place), hidden, entity)
        else:
            return None

        if split.unripe_rows:
            return split, f"The latest labels by '{clock.name}' look incomplete", found
        if stamps_rows and entity is not None:
            return split, f"The same '{entity.name}' comes again as '{clock.name}' goes on", found
        if found.is_dependent or (stamps_rows and alike >= CLEAR_LIKENESS):
            return split, f"Rows that are close in '{clock.name}' are alike", found
        return None

    def _forward(self, split: Split, cause: str, found: Finding) -> Split | None:
        cause += ", so each period is tested on the rows before it"
        forward = self._split("time", cause, found, **split.model_dump(exclude_unset=True, exclude={"method"}))
        return forward if self._can_measure(forward) else None

    def _by_periods(self, split: Split, cause: str, found: Finding) -> Split | None:
        if not (found.is_dependent or split.unripe_rows):
            return None
        cause += ", but the rare rows are too unevenly spread to test forward, so each fold holds whole periods"
        fields = split.model_dump(exclude_unset=True, exclude={"method", "gap"})
        return self._split("group", cause, found, runs=self._runs, **fields)

    def _likeness_along(self, clock: Clock) -> float:
        return neighbour_likeness(places(clock.times), self._deviation)

    def _by_order(self, entity: Entity | None) -> Split | None:
        samples, place = self._samples, np.arange(len(self._samples))
        is_sorted_by_target = not samples.n_classes and is_sorted(samples.y)
        if is_sorted_by_target or neighbour_likeness(place, self._deviation) < LEAST_LIKENESS:
            return None
        runs = self._runs
        hidden = sort_keys(self._table.x, samples.levels)  # or holding a run out would only hide one of their values
        found = self._compare(cut_runs(place, samples.labels, runs), _thin(place), hidden, entity)
        if not found.is_dependent:
            return None
        cause = "Neighbouring rows of the file are alike, so each fold holds whole runs of rows"
        return self._split("group", cause, found, runs=runs, entity=entity and entity.name)

    def _compare(self, blocks: Ints, units: Ints, hidden: Sequence[int] = (), entity: Entity | None = None) -> Finding:
        """With an entity, the blocks must expose more than it does."""
        ties = self._table.ties
        arms = [ties, replace(ties, groups=blocks), *([replace(ties, groups=entity.groups)] if entity else [])]
        shuffled, blocked, *rival = Pilot.of(self._table, units).run(
            [PilotSetup(arm, hidden) for arm in arms], self._threads
        )
        usual, margin = (rival[0], RIVAL_MARGIN) if rival else (shuffled, 1)
        drop = usual.figure - max(blocked.figure, 0)  # an R² below zero is no skill, however far below
        is_sure = usual.lead_over(blocked) >= (LEAST_LEAD if drop >= VAST_DROP else SURE_LEAD)
        is_large = drop >= margin * min(LEAST_DROP, LEAST_RELATIVE_DROP * usual.figure) and drop > 0
        return Finding(shuffled.figure, blocked.figure, is_large and is_sure)

    def _can_measure(self, split: Split) -> bool:
        try:
            samples = under_split(self._table.without_features(), split).samples
            made = make_folds(split, samples, self._table.setup.seed)
        except InvalidInput:
            return False
        is_rare = samples.labels != (samples.sizes.argmax() if samples.n_classes else -1)
        fewest = min(is_rare[made.measured].sum(), is_rare[made.folds[-1].train].sum())
        return bool(fewest >= LEAST_SHARE * is_rare.sum())

    def _split(self, method: Any, cause: str, found: Finding | None = None, **fields: Any) -> Split:
        if found is not None:
            fields["shuffled"] = {figure_name(self._samples): found.shuffled}
            claim = describe(found.shuffled, self._samples)
            cause += f"; a quick forest claims {claim} on shuffled folds, and gets {found.blocked:.2f} on whole blocks"
        return Split(method=method, folds=self._folds, reason=f"{cause}.", **fields)


def _thin(place: Ints) -> Ints:
    return place * SAMPLING_UNITS // len(place)


def _varies_within(clock: Clock, entity: Entity) -> bool:
    one_time = np.empty(entity.groups.max() + 1)
    one_time[entity.groups] = clock.times
    repeats = len(entity.groups) - len(np.unique(entity.groups))
    return bool((one_time[entity.groups] != clock.times).sum() > repeats / 2)

"""Find the columns that could identify a customer, patient or machine with several rows.

An entity's rows have like targets, and other columns hardly vary among them. That sets it apart from a town, whose
rows have only the town in common, and from a measurement, whose neighbouring values are as alike as equal ones.
"""

from typing import NamedTuple

import numpy as np

from service.native.arrays import Floats, Ints
from service.native.sorting import rising
from service.tables import ColumnProfile
from service.tables.name_hints import BIRTHS, TIMES, mentions, names_a_subject, names_an_identifier
from service.training.dependence.blocks import is_contiguous, is_even, is_sorted, likeness, places
from service.training.preparation.training_table import TrainingTable

LEAST_ENTITIES, MANY_ENTITIES = 10, 50
LEAST_REPEATS = 0.03  # as a share of the rows
LARGEST_SHARE = 1 / 3
SMALL_GROUP = 30  # rows, on average
LEAST_LIKENESS = 3.0
MOST_COMPARED, COMPARED_ROWS = 12, 500
STEADY = 0.6  # on a scale from a column that varies as among strangers (0) to one that never does (1)
STEADY_SHARE = 1 / 3  # of the columns, for large groups
UNEVEN = 0.1


class Entity(NamedTuple):
    name: str
    groups: Ints
    is_named: bool  # as a patient, a machine or the like
    is_identifier: bool  # rather than a trait that happens to tell entities apart, such as an income
    is_new_each_time: bool  # so what a model learns of one value will be of no use on new rows
    steadiness: float


def find_entities(table: TrainingTable, deviation: Floats) -> list[Entity]:
    """The likeliest first."""
    columns = [column for column in table.other_columns if _could_identify(column, table.source.profile.rows)]
    alike = [(column, share) for column in columns if (share := _agreement(table.codes(column.name), deviation))]
    # The next test compares every column, so a wide table of counts can afford it for only a few.
    alike.sort(key=lambda each: (not _looks_like_a_code(each[0]), -each[1]))
    entities = [entity for column, _ in alike[:MOST_COMPARED] if (entity := _as_entity(table, column))]
    return sorted(entities, key=lambda entity: (not entity.is_new_each_time, -entity.steadiness))


def _could_identify(column: ColumnProfile, rows: int) -> bool:
    if column.type == "datetime":
        is_code = mentions(column.name, BIRTHS)
    else:
        is_code = (column.whole or column.type != "number") and not mentions(column.name, TIMES)
    return is_code and LEAST_ENTITIES <= column.distinct <= rows - column.missing - LEAST_REPEATS * rows


def _agreement(groups: Ints, deviation: Floats) -> float:
    """The correlation of the targets within groups; 0 if chance explains it, or if one group is vast."""
    sizes, errors = np.bincount(groups), likeness(groups, deviation)
    if sizes.max() > LARGEST_SHARE * len(groups) or errors < LEAST_LIKENESS:
        return 0.0
    return float(errors * np.sqrt(2 / max((sizes * (sizes - 1.0)).sum(), 1)))


def _looks_like_a_code(column: ColumnProfile) -> bool:
    return column.type in ("category", "text") or names_a_subject(column.name) or names_an_identifier(column.name)


def _as_entity(table: TrainingTable, column: ColumnProfile) -> Entity | None:
    groups = table.codes(column.name)
    values = table.numbers(column.name) if column.type in ("number", "datetime") else groups.astype(np.float64)
    steadiness = np.delete(_steadiness(table, values), table.matrix_columns([column.name]))
    steady, owns_target = (steadiness > STEADY).sum(), steadiness[-1] > STEADY
    is_named, is_small = names_a_subject(column.name), len(groups) - column.missing <= SMALL_GROUP * column.distinct
    is_many = column.distinct >= MANY_ENTITIES
    if not (is_named or (is_small and steady) or (is_many and steady >= max(STEADY_SHARE * len(steadiness), 2))):
        return None
    stands_together = is_contiguous(groups)
    is_new = bool(owns_target or (is_small and stands_together) or (is_named and is_many))
    is_identifier = _looks_like_a_code(column) or (column.whole and _is_numbering(values, stands_together))
    is_identifier = is_identifier and column.name not in table.text_names  # a note's words will come again
    return Entity(column.name, groups, is_named, is_identifier, is_new, float(steadiness.clip(0).sum()))


def _steadiness(table: TrainingTable, values: Floats) -> Floats:
    """For each column, and last the target: how much oftener a row is nearer its sibling than the next value's row."""
    rng = np.random.default_rng(table.setup.seed)
    shuffled = rng.permutation(len(values))
    order = shuffled[rising(values[shuffled])]
    starts = places(values[order])
    ends = np.searchsorted(starts, starts, "right")
    own = np.flatnonzero((np.arange(len(order)) + 1 < ends) & (ends < len(order)))
    own = rng.choice(own, min(len(own), COMPARED_ROWS), replace=False)
    others = rng.integers(ends[own], ends[ends[own]])
    row, sibling, stranger = (np.c_[table.x[order[at]], table.target.y[order[at]]] for at in (own, own + 1, others))
    with np.errstate(over="ignore", invalid="ignore"):
        near, far = np.abs(row - sibling), np.abs(row - stranger)
    wins, losses = (near < far).sum(axis=0), (near > far).sum(axis=0)
    return np.asarray((wins - losses) / (wins + losses + 10))  # the 10 discounts a column that seldom differs at all


def _is_numbering(values: Floats, stands_together: bool) -> bool:
    """Ids are handed out in order or spread evenly, where measurements thin out toward their ends."""
    return (stands_together and is_sorted(values)) or is_even(np.unique(values[~np.isnan(values)]), UNEVEN)

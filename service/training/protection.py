"""Columns that would fool a model: they are left out unless the job includes them."""

import re

from service.errors import InvalidInput
from service.model.card import ColumnNote
from service.tables import ColumnProfile, Profile
from service.training.request import Setup

LEAST_ROWS_TO_JUDGE = 20
IDENTIFIER_WORDS = frozenset({"id", "uid", "uuid", "guid", "key", "idx", "rownum", "rowid", "serial"})
# Seconds, milliseconds, microseconds or nanoseconds from 2000 to 2040.
EPOCH_RANGES = [(0.946e9 * unit, 2.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]
IDENTIFIER = "It is an identifier: nearly every row has its own value."
ROW_NUMBER = "It numbers the rows."


def choose_columns(setup: Setup, profile: Profile) -> tuple[list[ColumnProfile], list[ColumnNote]]:
    """The features, and the reason for each column that is not one."""
    target = profile.find(setup.target).name
    roles = dict.fromkeys(_names(setup.exclude, profile), "The job excludes it.")
    for name, role in ((setup.split_column, "It splits the rows."), (setup.weight_column, "It weighs the rows.")):
        if name is not None:
            roles[profile.find(name).name] = role
    included = _names(setup.include, profile)
    if clash := sorted(included & {target, *roles}):
        raise InvalidInput(f"`include` names '{clash[0]}', which is the target, is excluded, or splits or weighs rows.")
    if setup.weight_column is not None and profile.find(setup.weight_column).name == target:
        raise InvalidInput(f"The target '{target}' cannot also be the `weight_column`; name another column.")

    features, notes = [], []
    for column in profile.columns:
        if column.name == target:
            continue
        reason = roles.get(column.name) or (None if column.name in included else _flaw(column, profile.rows))
        if reason is None:
            features.append(column)
        else:
            notes.append(ColumnNote(name=column.name, reason=reason))
    if not features:
        example = f" ('{notes[0].name}': {notes[0].reason.lower().removesuffix('.')})" if notes else ""
        raise InvalidInput(f"No column is left to learn from{example}; add features, or name some in `include`.")
    return features, notes


def is_counter(column: ColumnProfile, rows: int) -> bool:
    """Whether whole numbers repeat far less than they would if they measured something.

    Measurements that are spread over a range collide at least rows² / (2 · range) times.
    """
    low, high = column.minimum, column.maximum
    if not (column.whole and isinstance(low, float) and isinstance(high, float)) or rows < LEAST_ROWS_TO_JUDGE:
        return False
    if any(start <= low and high <= stop for start, stop in EPOCH_RANGES):
        return False
    by_chance, repeats = rows**2 / (2 * (high - low + 1)), rows - column.distinct
    # The count of distinct values is an estimate in a large table, so a few per cent of repeats prove nothing.
    return by_chance >= 8 and repeats <= min(by_chance / 8, rows * 0.04)


def _names(names: list[str], profile: Profile) -> set[str]:
    known = {column.name for column in profile.columns}
    return {name if name in known else profile.find(name).name for name in names}


def _flaw(column: ColumnProfile, rows: int) -> str | None:
    filled = rows - column.missing
    if not filled:
        return "It is empty."
    if column.distinct == 1 and not column.missing:
        return "It is constant."
    if column.row_names:
        return ROW_NUMBER
    if column.type == "text":
        return "It is free text, or an identifier."
    if filled < LEAST_ROWS_TO_JUDGE or not (column.whole or column.type == "category"):
        return None
    own_values = column.distinct / filled
    if (own_values >= 0.5 and _is_named_as_identifier(column.name)) or (own_values >= 0.95 and not column.whole):
        return IDENTIFIER
    return ROW_NUMBER if is_counter(column, filled) else None


def _is_named_as_identifier(name: str) -> bool:
    """As in `id`, `card_id`, `customerID` and `id_client`, but not `paid`."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    return bool(words) and (words[-1] in IDENTIFIER_WORDS or words[0] == "id")

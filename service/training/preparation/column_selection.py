"""Columns that would fool a model: they are left out unless the job includes them."""

from collections.abc import Callable

import pyarrow as pa

from service import notices
from service.algorithms.trees.edges import MAX_BINS
from service.errors import InvalidInput
from service.model.card import ColumnNote
from service.notices import Notice
from service.tables import ColumnProfile, Profile
from service.tables.name_hints import names_an_identifier
from service.training.preparation.sentences import holds_sentences, may_hold_sentences
from service.training.request import Setup

LEAST_ROWS_TO_JUDGE = 20
EPOCH_SECONDS = (0.946e9, 2.2e9)  # from 2000 to 2040
IDENTIFIER = "It is an identifier: nearly every row has its own value."
ROW_NUMBER = "It numbers the rows."


def choose_columns(
    setup: Setup, profile: Profile, cells_of: Callable[[str], pa.ChunkedArray] | None = None
) -> tuple[list[ColumnProfile], list[ColumnNote]]:
    """The features, and the reason for each column that is not one. A feature of type `text` is learned by its terms.

    Only its cells show whether a column holds sentences. Without them, one that may is counted in.
    """
    target = profile.find(setup.target).name
    roles = dict.fromkeys(resolve_names(setup.exclude, profile), "The job excludes it.")
    if setup.weight_column is not None:
        roles[profile.find(setup.weight_column).name] = "It weighs the rows."
    included = resolve_names(setup.include, profile)
    if clash := sorted(included & {target, *roles}):
        raise InvalidInput(f"`include` names '{clash[0]}', which is the target, is excluded, or weighs the rows.")
    if setup.weight_column is not None and profile.find(setup.weight_column).name == target:
        raise InvalidInput(f"The target '{target}' cannot also be the `weight_column`; name another column.")

    categories = _typed_as_categories(profile)

    def has_terms(column: ColumnProfile) -> bool:
        if column.type == "text" and column.name in included:
            return True
        is_wide = column.type == "category" and column.distinct > MAX_BINS and column.name not in categories
        if column.name in roles or column.row_names or not (is_wide or (column.type == "text" and column.distinct > 1)):
            return False
        return holds_sentences(column.name, cells_of(column.name)) if cells_of else may_hold_sentences(column.name)

    features, notes = [], []
    for column in profile.columns:
        if column.name == target:
            continue
        if has_terms(column):  # without its spellings, which would put the texts in the model's file
            features.append(column.model_copy(update={"type": "text", "spellings": ()}))
            continue
        reason = roles.get(column.name) or (None if column.name in included else _flaw(column, profile.rows))
        if reason is None:
            features.append(column)
        else:
            notes.append(ColumnNote(name=column.name, reason=reason))
    if not features:
        raise nothing_to_learn_from(notes)
    return features, notes


def overruled_categories(setup: Setup, profile: Profile, left_out: list[ColumnNote]) -> list[Notice]:
    """Whoever typed a column as a category expects the model to use it."""
    typed = _typed_as_categories(profile) - resolve_names(setup.exclude, profile)
    return [notices.CATEGORY_LEFT_OUT(column=note.name, reason=note.reason) for note in left_out if note.name in typed]


def nothing_to_learn_from(left_out: list[ColumnNote]) -> InvalidInput:
    example = f" ('{left_out[0].name}': {left_out[0].reason.lower().removesuffix('.')})" if left_out else ""
    return InvalidInput(f"No column is left to learn from{example}; add features, or name some in `include`.")


def epoch_ticks(column: ColumnProfile) -> float | None:
    """How many of its units make a second, if the numbers could be times since 1970."""
    low, high = column.minimum, column.maximum
    if not (isinstance(low, float) and isinstance(high, float)):
        return None
    start, stop = EPOCH_SECONDS
    return next((ticks for ticks in (1.0, 1e3, 1e6, 1e9) if start * ticks <= low and high <= stop * ticks), None)


def is_counter(column: ColumnProfile, rows: int) -> bool:
    """Whether whole numbers repeat far less than they would if they measured something.

    Measurements that are spread over a range collide at least rows² / (2 · range) times.
    """
    low, high = column.minimum, column.maximum
    if not (column.whole and isinstance(low, float) and isinstance(high, float)) or rows < LEAST_ROWS_TO_JUDGE:
        return False
    if epoch_ticks(column):
        return False
    by_chance, repeats = rows**2 / (2 * (high - low + 1)), rows - column.distinct
    # The count of distinct values is an estimate in a large table, so a few per cent of repeats prove nothing.
    return by_chance >= 8 and repeats <= min(by_chance / 8, rows * 0.04)


def resolve_names(names: list[str], profile: Profile) -> set[str]:
    known = {column.name for column in profile.columns}
    return {name if name in known else profile.find(name).name for name in names}


def _typed_as_categories(profile: Profile) -> set[str]:
    types = profile.options.model_dump().get("types", {})
    return {name.strip() for name, kind in types.items() if kind == "category"}


def _flaw(column: ColumnProfile, rows: int) -> str | None:
    filled = rows - column.missing
    if not filled:
        return "It is empty."
    if column.distinct == 1 and not column.missing:
        return "It is constant."
    if column.row_names:
        return ROW_NUMBER
    if column.row_weights:
        return "It holds the weights of the file's rows."
    if column.type == "text":
        return "It is free text, or an identifier."
    if filled < LEAST_ROWS_TO_JUDGE or not (column.whole or column.type == "category"):
        return None
    own_values = column.distinct / filled
    if (own_values >= 0.5 and names_an_identifier(column.name)) or (own_values >= 0.95 and not column.whole):
        return IDENTIFIER
    return ROW_NUMBER if is_counter(column, filled) else None

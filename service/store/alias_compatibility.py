"""Whether one model can take another's place without a change to its callers."""

from collections.abc import Sequence

from service.model import ModelCard
from service.model.card import FeatureInfo
from service.tables.column_matching import candidates

COLUMNS_NAMED = 5
LONGEST_NAME = 64
TYPED_CELLS = {"number": "numbers", "datetime": "dates"}  # a column of another type accepts any cell


def breaking_changes(present: ModelCard, new: ModelCard) -> list[str]:
    """Each as the rest of a sentence about the new model. Classes are cells, so none is quoted."""
    return [*_reply_changes(present, new), *_request_changes(present.features, new.features)]


def _reply_changes(present: ModelCard, new: ModelCard) -> list[str]:
    """Only the broadest difference, since the narrower ones follow from it."""
    if new.target != present.target:
        return [f"predicts {_quoted(new.target)} instead of {_quoted(present.target)}"]
    if new.task != present.task:
        return [f"is a {new.task} instead of a {present.task}"]
    if set(new.classes or ()) != set(present.classes or ()):
        return ["has other `classes`"]
    if new.classes != present.classes:
        return ["has its `classes`, and so its probabilities, in another order"]
    return ["has another `positive_label`"] if new.positive_label != present.positive_label else []


def _request_changes(sent: Sequence[FeatureInfo], needed: Sequence[FeatureInfo]) -> list[str]:
    """Callers are known to send only the present model's columns, which are matched as a prediction matches them."""
    matches = candidates([feature.name for feature in needed], [feature.name for feature in sent])
    absent: list[str] = []
    retyped: dict[str, list[str]] = {}
    for feature, positions in zip(needed, matches, strict=True):
        if len(positions) != 1:
            absent.append(feature.name)
        elif feature.type in TYPED_CELLS and feature.type != sent[positions[0]].type:
            retyped.setdefault(TYPED_CELLS[feature.type], []).append(feature.name)
    changes = [f"also needs {_columns(absent)}"] if absent else []
    return changes + [f"accepts only {cells} in {_columns(names)}" for cells, names in retyped.items()]


def _columns(names: Sequence[str]) -> str:
    more = f" and {len(names) - COLUMNS_NAMED:,} more" if len(names) > COLUMNS_NAMED else ""
    return f"the column{'s' * (len(names) > 1)} {', '.join(map(_quoted, names[:COLUMNS_NAMED]))}{more}"


def _quoted(name: str) -> str:
    return f"'{name[:LONGEST_NAME]}{'…' * (len(name) > LONGEST_NAME)}'"

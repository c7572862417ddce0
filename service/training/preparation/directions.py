"""A job's `monotonic`: from names and words to a sign for each column of the matrix."""

import numpy as np

from service.errors import InvalidInput
from service.model.card import ColumnNote, Direction
from service.model.encoding import Encoder
from service.native.arrays import Ints
from service.tables import Profile
from service.training.request import Setup

SIGNS: dict[Direction, int] = {"increasing": 1, "decreasing": -1}


def monotonic_columns(setup: Setup, profile: Profile) -> dict[str, Direction]:
    """Under the table's own spelling of each name."""
    columns: dict[str, Direction] = {}
    for given, direction in setup.monotonic.items():
        name = profile.find(given).name
        if columns.setdefault(name, direction) != direction:
            raise InvalidInput(f"`monotonic` gives '{name}' both directions; keep one.")
    return columns


def check_monotonic(setup: Setup, profile: Profile, left_out: list[ColumnNote], n_classes: int) -> None:
    if setup.monotonic and n_classes > 2:
        raise InvalidInput(
            f"`monotonic` needs a regression or two classes, and '{setup.target}' has {n_classes}; merge some classes."
        )
    reasons = {note.name: note.reason for note in left_out}
    for column in map(profile.find, monotonic_columns(setup, profile)):
        if column is profile.find(setup.target):
            raise InvalidInput(f"`monotonic` names the target '{column.name}'; name the features that it follows.")
        if column.type != "number":
            raise InvalidInput(
                f"`monotonic` needs numbers, but '{column.name}' holds {column.type} values; upload it as numbers."
            )
        if reason := reasons.get(column.name):
            raise InvalidInput(
                f"`monotonic` names '{column.name}', which is left out. {reason} "
                "Make it a feature (see `include` and `exclude`), or take it out of `monotonic`."
            )


def matrix_directions(columns: dict[str, Direction], encoder: Encoder, is_reversed: bool) -> Ints:
    """As `Samples` takes them. They are reversed where the positive class is the first."""
    directions = np.zeros(encoder.width, np.int64)
    for index, column in enumerate(encoder.columns):
        if column.name in columns:
            directions[index] = SIGNS[columns[column.name]]
    return -directions if is_reversed else directions

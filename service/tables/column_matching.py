"""Finding a model's columns among the names that a request uses."""

import re
from collections.abc import Sequence

from service.errors import InvalidInput
from service.tables.decoding.categories import fold
from service.tables.schema import Column


def loose(name: str) -> str:
    """The same for `Card Type`, `card_type` and `cardType`."""
    return re.sub(r"[\s_]|(?<=\w)-(?=[^\W\d])", "", fold(name))


def candidates(wanted: Sequence[str], names: Sequence[str]) -> list[list[int]]:
    """For each wanted name, its position among the names, or else the positions of those that are loosely the same."""
    exact, taken = {name: position for position, name in enumerate(names)}, set(wanted)
    spare: dict[str, list[int]] = {}
    if not taken <= exact.keys():
        for position, name in enumerate(names):
            if name not in taken:
                spare.setdefault(loose(name), []).append(position)
    return [[exact[name]] if name in exact else spare.pop(loose(name), []) for name in wanted]


def locate(columns: Sequence[Column], names: Sequence[str]) -> list[int]:
    """Each column's position among the names: by its own name, or else by the only one that is loosely the same."""
    positions = []
    for column, found in zip(columns, candidates([column.name for column in columns], names), strict=True):
        if len(found) > 1:
            raise InvalidInput(f"Several columns could be '{column.name}'; give one of them exactly that name.")
        if not found:
            raise InvalidInput(f"Column '{column.name}' is absent; send it, empty or null where its value is missing.")
        positions += found
    return positions

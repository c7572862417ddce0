"""Finding a model's columns among the names that a request uses."""

import re
from collections.abc import Sequence

from service.errors import InvalidInput
from service.tables.cells import fold
from service.tables.schema import Column


def loose(name: str) -> str:
    """The same for `Card Type`, `card_type` and `cardType`."""
    return re.sub(r"[\s_]|(?<=\w)-(?=[^\W\d])", "", fold(name))


def locate(columns: Sequence[Column], names: Sequence[str]) -> list[int]:
    """Each column's position among the names: by its own name, or else by the only one that is loosely the same."""
    exact = {name: position for position, name in enumerate(names)}
    wanted = {column.name for column in columns}
    if wanted <= exact.keys():
        return [exact[column.name] for column in columns]
    spare: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if name not in wanted:
            spare.setdefault(loose(name), []).append(position)
    positions = []
    for column in columns:
        found = [exact[column.name]] if column.name in exact else spare.pop(loose(column.name), [])
        if len(found) > 1:
            raise InvalidInput(f"Several columns could be '{column.name}'; give one of them exactly that name.")
        if not found:
            raise InvalidInput(f"Column '{column.name}' is absent; send it, empty or null where its value is missing.")
        positions += found
    return positions

"""Read and change a specification's parameters by dotted names, such as `members.0.estimator.max_depth`."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import JsonValue

from service.algorithms.methods.base import Specification

Kind = TypeVar("Kind", bound=Specification)
Parameters = Mapping[str, JsonValue]
TAGS = ("algorithm", "type")


def parts_of(specification: Specification) -> Iterator[tuple[str, Specification]]:
    """The specifications that lie directly inside this one."""
    for name, value in specification:
        inner = {f"{name}.{i}": each for i, each in enumerate(value)} if isinstance(value, list) else {name: value}
        yield from ((path, each) for path, each in inner.items() if isinstance(each, Specification))


def parameters_of(specification: Specification, only_given: bool = False) -> dict[str, JsonValue]:
    """With `only_given`, those that were set and not left to their defaults."""
    own = specification.model_dump(mode="json", exclude=set(TAGS), exclude_unset=only_given)
    return own | {
        f"{path}.{name}": value
        for path, part in parts_of(specification)
        if path.partition(".")[0] in own
        for name, value in parameters_of(part, only_given).items()
    }


def with_parameters(specification: Kind, parameters: Parameters) -> Kind:
    """Raises pydantic's `ValidationError` if the result is not valid."""
    fields = specification.model_dump()
    # The innermost go first, so that every path still exists when a whole part is replaced too.
    for name in sorted(parameters, reverse=True):
        *path, last = name.split(".")
        node: Any = fields
        for step in path:
            node = node[int(step) if isinstance(node, list) else step]
        node[last] = parameters[name]
    return specification.model_validate(fields)

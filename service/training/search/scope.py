"""What a search tunes: which of a recipe's candidates, and over what space. The API checks a request with this."""

from difflib import get_close_matches
from typing import NamedTuple

from pydantic import JsonValue, ValidationError

from service.algorithms.methods.base import Method, Recipe
from service.algorithms.methods.gradient_boosting import LightGbm
from service.algorithms.samples import Shape
from service.client_json import invalid_input
from service.errors import InvalidInput
from service.training.search.parameters import parameters_of, with_parameters
from service.training.search.spaces import built_in_space
from service.training.search.specification import Dimension, Search


class Range(NamedTuple):
    low: float
    high: float
    log: bool
    is_whole: bool


Values = Range | list[JsonValue]


class Scope(NamedTuple):
    candidate: int  # its place among the recipe's
    method: Method
    space: dict[str, Values]


def scope_of(search: Search, recipe: Recipe, shape: Shape) -> Scope:
    """Refuses a space that does not suit the method."""
    methods = [candidate.method for candidate in recipe.resolved(shape).candidates(shape)]
    index = 0 if isinstance(recipe, Method) else [isinstance(each, LightGbm) for each in methods].index(True)
    method, given = methods[index], parameters_of(recipe, only_given=True)
    space = search.space or {name: each for name, each in built_in_space(method).items() if name not in given}
    if not space:
        raise InvalidInput(
            f"`search` has nothing to tune, since `ensemble` sets all that it would try for '{recipe.algorithm}'; "
            "leave some parameters out, or give `search.space`."
        )
    # Sorted, since the order of the names would otherwise change what a seed draws.
    return Scope(index, method, {name: _values(method, name, space[name]) for name in sorted(space)})


def _values(method: Method, name: str, dimension: Dimension) -> Values:
    if name not in (known := parameters_of(method)):
        close = get_close_matches(name[:80], known, 1, 0.5)
        remedy = f"did you mean `{close[0]}`?" if close else "`GET /v1/algorithms` lists them."
        raise InvalidInput(f"`search.space.{name[:80]}` is not a parameter of '{method.algorithm}'; {remedy}")
    if dimension.choices is not None:
        _require_valid(method, name, dimension.choices)
        return dimension.choices
    low, high = dimension.low, dimension.high
    assert low is not None
    assert high is not None
    # The parameter decides, since a client may write 1 for 1.0, and some parameters take a count or a share.
    is_whole = low.is_integer() and high.is_integer() and _mistakes(method, name, high - 0.5) != []
    _require_valid(method, name, [int(low), int(high)] if is_whole else [low, high])
    return Range(low, high, dimension.log, is_whole)


def _require_valid(method: Method, name: str, values: list[JsonValue]) -> None:
    for value in values:
        if mistakes := _mistakes(method, name, value):
            raise invalid_input(mistakes)


def _mistakes(method: Method, name: str, value: JsonValue) -> list[dict[str, object]]:
    try:
        with_parameters(method, {name: value})
    except ValidationError as error:
        return [{**mistake, "loc": ("search", "space", name)} for mistake in error.errors()]
    return []

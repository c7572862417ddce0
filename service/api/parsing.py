"""JSON from a client, and what is wrong with it. Workers use this too, so it does not import the web framework."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import Any

import orjson

from service.errors import InvalidInput

MISTAKES_SHOWN = 3


def parse_json(body: bytes, subject: str = "The body") -> Any:
    try:
        return orjson.loads(body.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInput(f"{subject} is not valid JSON at {place}: {error.msg}.") from None


def invalid_input(mistakes: list[Any]) -> InvalidInput:
    """One sentence from pydantic's list of errors, without the values that it would echo."""
    named = list(dict.fromkeys(map(_describe, mistakes)))
    more = f" (and {len(named) - MISTAKES_SHOWN} more)" if len(named) > MISTAKES_SHOWN else ""
    return InvalidInput(f"{'; '.join(named[:MISTAKES_SHOWN])}{more}.")


def _describe(mistake: Mapping[str, Any]) -> str:
    steps = mistake["loc"][1:] if mistake["loc"][:1] in (("body",), ("query",), ("header",)) else mistake["loc"]
    # Steps such as `constrained-int` or `list[str]` are pydantic's names for the arms of a union.
    fields = [str(step)[:80] for step in steps if "[" not in str(step) and not str(step).startswith("constrained-")]
    place = f"`{'.'.join(fields)}`" if fields else "The body"
    if mistake["type"] == "extra_forbidden":
        return f"{place} is not a known field (/docs lists them)"
    if mistake["type"] == "missing":
        return f"{place} is required"
    message = mistake["msg"].removeprefix("Value error, ").rstrip(".")[:600]
    return f"{place}: {message[:1].lower()}{message[1:]}" if fields or mistake["type"] != "value_error" else message

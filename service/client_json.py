"""JSON from a client, and what is wrong with it. Workers use this too, so it does not import the web framework."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import Any

import orjson

from service.errors import InvalidInput

MISTAKES_SHOWN = 3
STEPS_SHOWN = 16
UNION_ARM = re.compile(r".*\[.*]|constrained-\w+|none|bool|int|float|str")  # pydantic's names, not the client's
PLAIN_WORDS = {
    "extra_forbidden": "is not a known field (/docs lists them)",
    "missing": "is required",
    "model_attributes_type": "should be a JSON object",
    "recursion_loop": "is nested too deeply",
    "union_tag_invalid": "should have {discriminator} set to one of {expected_tags}",
    "union_tag_not_found": "needs the field {discriminator}",
}


def parse_json(body: bytes, subject: str = "The body") -> Any:
    try:
        return orjson.loads(body.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInput(f"{subject} is not valid JSON at {place}: {error.msg}.") from None


def invalid_input(mistakes: list[Any]) -> InvalidInput:
    """One sentence from pydantic's list of errors, without the values that it would echo."""
    complaints: dict[str, list[str]] = {}
    for mistake in mistakes:  # a field that takes several types has a mistake for each
        complaints.setdefault(_place(mistake["loc"]), []).append(_complaint(mistake))
    named = [f"{place} {', or '.join(dict.fromkeys(texts))}" for place, texts in complaints.items()]
    more = f" (and {len(named) - MISTAKES_SHOWN} more)" if len(named) > MISTAKES_SHOWN else ""
    return InvalidInput(f"{'; '.join(named[:MISTAKES_SHOWN])}{more}.")


def _place(steps: tuple[str | int, ...]) -> str:
    fields = [str(step)[:80] for step in steps if not UNION_ARM.fullmatch(str(step))]
    return f"`{'.'.join(fields[:STEPS_SHOWN])}`" if fields else "The body"


def _complaint(mistake: Mapping[str, Any]) -> str:
    if wording := PLAIN_WORDS.get(mistake["type"]):
        return wording.format_map(mistake.get("ctx", {}))
    message: str = mistake["msg"].removeprefix("Value error, ").partition(", unable to")[0].rstrip(".")[:600]
    predicate = message.partition(" ")[2]
    return predicate if predicate.startswith("should") else f"is wrong: {message}"

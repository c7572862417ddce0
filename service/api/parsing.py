"""JSON from a client. Workers use this too, so it imports nothing of the web framework."""

from codecs import BOM_UTF8
from typing import Any

import orjson

from service.errors import InvalidInput


def parse_json(body: bytes, subject: str = "The body") -> Any:
    try:
        return orjson.loads(body.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInput(f"{subject} is not valid JSON at {place}: {error.msg}.") from None

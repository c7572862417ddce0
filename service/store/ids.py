"""Ids that sort by the time they were made, so that an id is also a paging cursor."""

import secrets
import time
from datetime import UTC, datetime

_TIME_DIGITS = 14


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    return f"{prefix}_{time.time_ns() // 1000:0{_TIME_DIGITS}x}{secrets.token_hex(5)}"


def made_at(identifier: str) -> datetime:
    microseconds = int(identifier.partition("_")[2][:_TIME_DIGITS], 16)
    return datetime.fromtimestamp(microseconds / 1e6, UTC)

"""Dates and times in their usual spellings, as microseconds since 1970."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from service.tables.schema import Column

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
POSIX_FIRST_YEAR = 1969  # the earliest that two digits mean, where a column has not shown otherwise

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? +| at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?:\s?(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<east>[-+])(?P<hours>[01]\d)(?::?(?P<minutes>[0-5]\d))?)?)?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME)
    for date in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<middle>\d\d?)(?P=mark){_YEAR}",
        # A short year needs two digits throughout, or version numbers would be dates.
        rf"(?=\d\d\.\d\d\.|\d+\.\d+\.\d{{4}})(?P<first>\d\d?)(?P<mark>\.)(?P<middle>\d\d?)\.{_YEAR}",
        rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        rf"{_MONTH}[- ](?P<year>\d{{4}})",
    )
]


def date_readings(text: str, first_year: int = POSIX_FIRST_YEAR) -> dict[str, int]:
    """Each way to read a date, by the order of its parts. The key is empty if the spelling fixes the order."""
    parts, orders = _find_date(text)
    readings = {}
    for order, (year, month, day) in orders.items():
        full_year = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
        with suppress(ValueError, OverflowError):
            readings[order] = _microseconds(full_year, month, day, parts)
    return readings


def written_year(text: str, order: str | None) -> str:
    """The two or four digits of a date's year, or nothing if it has no reading in that order."""
    orders = _find_date(text)[1]
    return (orders.get("") or orders.get(order or "") or [""])[0]


def _find_date(text: str) -> tuple[dict[str, str], dict[str, tuple[str, str, str]]]:
    """The parts of a date, and which of them are the year, month and day in each order."""
    text = text.lower()
    match = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    if not match:
        return {}, {}
    parts = match.groupdict()
    if "first" not in parts:
        return parts, {"": (parts["year"], parts["month"], parts.get("day", "1"))}
    first, middle, last = parts["first"], parts["middle"], parts["year"]
    orders = {"dmy": (last, middle, first), "mdy": (last, first, middle)}
    return parts, orders | ({"ymd": (first, middle, last)} if len(first) == len(last) == 2 else {})


def _microseconds(year: int, month: str, day: str, time: dict[str, str]) -> int:
    hour = int(time["hour"] or 0)
    if time["half"] and hour <= 12:
        hour = hour % 12 + 12 * (time["half"] == "p")
    clock = hour, int(time["minute"] or 0), int(time["second"] or 0), int((time["fraction"] or "").ljust(6, "0")[:6])
    moment = datetime(year, _MONTHS.get(month) or int(month), int(day), *clock)
    if time["east"]:
        moment -= int(time["east"] + "1") * timedelta(hours=int(time["hours"]), minutes=int(time["minutes"] or 0))
    return (moment - EPOCH) // MICROSECOND


def read_date(text: str, column: Column) -> int:
    """The time in a cell. Raises ValueError, with the rest of a sentence that starts with the cell's place."""
    readings = date_readings(text, column.first_year or POSIX_FIRST_YEAR)
    if column.date_order is not None and column.date_order in readings:
        return readings[column.date_order]
    if not readings:
        raise ValueError("is not a date; write it as 2024-01-31 or 2024-01-31T09:30:00")
    if len(set(readings.values())) > 1 or "ymd" in readings:
        raise ValueError("may have its day or its month first; write it as 2024-01-31, or set `date_order`")
    return next(iter(readings.values()))


def write_date(microseconds: int) -> str:
    return (EPOCH + microseconds * MICROSECOND).isoformat()

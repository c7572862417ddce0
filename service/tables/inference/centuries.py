"""The hundred years that a column's two-digit years lie in."""

from collections.abc import Collection
from datetime import date
from itertools import pairwise
from statistics import median_low

from service.tables.name_hints import BIRTHS, mentions

_FURTHEST_START = 5  # years ahead; even expiry dates begin by then
_FURTHEST_END = 30  # a mortgage's term


def first_year_for_short(name: str, years: Collection[int]) -> int:
    """For years from 0 to 99. They are one stretch, which is as recent as it can be without lying in the future."""
    ordered, today = sorted(years), date.today().year
    end, start = max(pairwise([*ordered, ordered[0] + 100]), key=lambda pair: pair[1] - pair[0])  # the widest hole
    length = 100 - (start - end)
    latest_start = min(today + _FURTHEST_START, today + _FURTHEST_END - length)
    start = latest_start - (latest_start - start) % 100
    # Some slack on either side, in whole decades where there is room, so that a sample gives the same answer.
    centred = start - (99 - length) // 2
    return _for_births(name) or (round(centred, -1) if length < 90 else centred)


def first_year_for_full(name: str, years: Collection[int]) -> int:
    """For a column of full years, whose later files may have short ones."""
    return _for_births(name) or min(max(round(median_low(years) - 50, -1), 1), 9900)


def _for_births(name: str) -> int | None:
    return date.today().year - 99 if mentions(name, BIRTHS) else None

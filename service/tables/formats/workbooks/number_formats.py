"""The number formats of a sheet that change what a cell means: percentages, padded codes and times.

The syntax is that of ECMA-376 part 1, 18.8.31.
"""

import math
import operator
import re
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from functools import partial

from service.tables.decoding.numerals import LARGEST_EXACT_INTEGER
from service.tables.formats.value_cells import ShownNumber

NumberFormat = Callable[[float], str | None]  # a stored number's text, or None if the format adds nothing to it
FormattedCell = tuple[int, int, float, NumberFormat]  # row and column from 0, the stored number, and its format

_TOKEN = re.compile(r'"[^"]*"?|[\\_*].|\[[^\]]*\]?|AM/PM|A/P|General|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?[0-9]+(?:\.[0-9]+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_LONGEST_CODE = 255  # Excel's own limit
_LONGEST_CLOCK_DAYS = 366  # beyond this, the number is a moment whose date the format hides


def parse_format(code: str) -> NumberFormat | None:
    """None for a format that only decorates a number."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:_LONGEST_CODE]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    del sections[3:]  # a fourth is for text
    formats = [_section_format(tokens) for tokens in sections]
    if len(sections) == 1 or not any(formats):
        return formats[0]
    # A section without digits, such as a dash for zero, says nothing of the scale, so the first one does.
    formats = [own or (None if _has_digits(s) else formats[0]) for own, s in zip(formats, sections, strict=True)]
    by_sign = [(">=" if len(sections) == 2 else ">", "0"), ("<", "0")]
    tests = []
    for tokens, default in zip(sections[:-1], by_sign, strict=False):
        sign, bound = next((found.groups() for token in tokens if (found := _CONDITION.fullmatch(token))), default)
        tests.append((_COMPARISONS[sign], float(bound)))

    def show(number: float) -> str | None:
        chosen = formats[next((i for i, (holds, bound) in enumerate(tests) if holds(number, bound)), -1)]
        return chosen(number) if chosen else None

    return show


def percent_text(decimals: int, number: float) -> str | None:
    """Moves the decimal point, since multiplying by 100 would turn 0.07 into 7.000000000000001."""
    if not math.isfinite(number):
        return None
    digits = repr(abs(number))
    whole, _, fraction = (f"{Decimal(digits):f}" if "e" in digits else digits).partition(".")
    whole = "-" * (number < 0) + ((whole + fraction[:2].ljust(2, "0")).lstrip("0") or "0")
    fraction = fraction[2:].ljust(decimals, "0")
    return ShownNumber(f"{whole}.{fraction}%" if fraction else f"{whole}%")


def padded_text(mask: str, number: float) -> str | None:
    """`01730` for the mask `00000`, and `01730-0042` for `00000-0000`."""
    if not number.is_integer() or not 0 <= number <= LARGEST_EXACT_INTEGER:
        return None
    digits, groups = str(int(number)).zfill(mask.count("0")), []
    for group in reversed(mask.split("-")[1:]):
        groups.append(digits[-len(group) :])
        digits = digits[: -len(group)]
    return "-".join([digits, *reversed(groups)])


def duration_text(duration: timedelta) -> str:
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    fraction = f".{rest.microseconds:06}" if rest.microseconds else ""
    return f"{'-' * (duration.days < 0)}{hours}:{rest.seconds // 60:02}:{rest.seconds % 60:02}{fraction}"


def _beyond_the_clock(days: float) -> str | None:
    """Under `h:mm`, calamine would make 26:03 a date in 1900 or 1904, and -0:05 five to midnight."""
    if 0 <= days < 1 or not abs(days) < _LONGEST_CLOCK_DAYS:
        return None
    return duration_text(timedelta(milliseconds=round(days * 86_400_000)))  # as precise as calamine's times


def _has_digits(tokens: list[str]) -> bool:
    return any(token.lower() in ("0", "#", "?", "general") for token in tokens)


def _section_format(tokens: list[str]) -> NumberFormat | None:
    active = "".join(token for token in tokens if len(token) == 1).lower()  # not quoted, escaped or in brackets
    if "%" in active and _has_digits(tokens):
        decimals = re.search(r"\.(0*)", active)
        return partial(percent_text, len(decimals[1]) if decimals else 0)
    if set(active) & set("hs") and not set(active) & set("dy"):
        is_elapsed = any(re.fullmatch(r"\[(h+|m+|s+)\]", token, re.I) for token in tokens)
        return None if is_elapsed else _beyond_the_clock
    visible = "".join("-" if token in ("\\-", '"-"') else token for token in tokens if token[0] not in "[_*")
    mask = visible.removesuffix("\\ ").strip()
    return partial(padded_text, mask) if re.fullmatch(r"00+(-0+)*", mask) else None

"""Which known category a text means."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

import numpy as np

from service.tables.decoding.numerals import CLOCK, TYPOGRAPHY, find_numeral

TRUTHS = {"true": ("1", "yes", "y", "t"), "false": ("0", "no", "n", "f")}

_ISO_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9:.]{5,15})?")
_LONG_FRACTION = re.compile(r"-?[0-9]{1,7}\.[0-9]{7,20}")

Matcher = Callable[[str], str]
Meaning = str | Decimal | datetime


def fold(text: str) -> str:
    """The same for two spellings that differ only in letter case, letter width, spacing or curly quotes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY)
    return " ".join(text.casefold().split())


def meaning(text: str) -> Meaning:
    """The same for two spellings of one number, time of day, ISO date or word."""
    if _ISO_TIME.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    numeral = None if text[:1].isalpha() else find_numeral(text)
    is_number = numeral and "." in numeral.readings and numeral.unit in ("", CLOCK) and not numeral.limit
    return Decimal(numeral.readings["."]) if numeral and is_number else fold(text)


def category_matcher(categories: Sequence[str]) -> Matcher:
    """Finds the one category that a text can mean: `de` is `DE`, 7.0 is `007` and true is `Yes`.

    Any other text comes back as it is. So does one in another case, where case tells two categories apart, as in ids.
    """
    exact = frozenset(categories)
    case_matters = len({category.casefold() for category in exact}) < len(exact)
    alike: dict[Meaning, list[str]] = {}
    for category in categories:
        alike.setdefault(meaning(category), []).append(category)
    for truth, words in TRUTHS.items():
        alike.setdefault(truth, [category for category in categories if category.lower() in words])

    def match(text: str) -> str:
        if text in exact:
            return text
        found = alike.get(key := meaning(text), [])
        if not found and (short := _before_widening(text)) != text and (known := match(short)) in exact:
            return known
        if len(found) > 1:
            found = [category for category in found if fold(category) in (fold(text), text.removesuffix(".0"))]
        if len(found) != 1 or (case_matters and isinstance(key, str) and key not in TRUTHS):
            return text
        return found[0]

    return match


def _before_widening(text: str) -> str:
    """`250.1` for `250.10000610351562`, which is what a 32-bit float makes of it."""
    if _LONG_FRACTION.fullmatch(text) and float(single := np.float32(text)) == float(text):
        return str(single)
    return text

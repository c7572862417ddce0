"""Telling codes, such as diagnoses and ZIP codes, from the numbers that they look like."""

import re
from collections import Counter
from collections.abc import Mapping

from service.tables.decoding.numerals import Numeral, is_sign

FEW_VALUES = 10  # a column of so few numbers may be a label, where a rare word is a class and not a slip

_MAX_PADDED_SHARE = 0.01  # a tenth of evenly spread codes start with 0, so far fewer than that are slips
_MANY_READINGS = 50  # different values, in a sample of about a hundred
_LEAST_ALIKE = 0.8
_LONE_CODE_SHARE = 0.005  # a single `E12` among more cells than that is an instrument's error message

_UNSIGNED = re.compile(r"([0-9]+)(?:\.[0-9]+)?")
_LETTERED_CODE = re.compile(r"[A-Za-z]{1,3}-?[0-9]{2,}(?:\.[0-9]+)?[A-Za-z]?|[0-9]{3,}[A-JL-Z][A-Z]?|[0-9]+[xX]{2,}")
_UNIT = re.compile(
    r"(?:[kmcdnuμMG]?(?:[gmlLsVWJN]|Hz|Pa|Wh|Ah|B|b|bps|cal|mol)|mA|[KMGT]i?B|°.?|[KkMxhdy]|bn|min|mins|sec|secs|hrs?"
    r"|days?|wks?|mo|yrs?|years?|lbs?|oz|ft|in|mi|yd|sqft|sqm|mph|kmh|kph|rpm|bpm|hp|bhp|cc|px|pt|dB|dBm|psi|bar|ppm"
    r"|mmHg|pcs|st|nd|rd|th)[23]?(?:/.*)?",
    re.I,
)


def is_unit(letters: str) -> bool:
    """Whether letters that touch a number are a unit, as in `70kg`, and not part of a code, as in `860xx`."""
    return is_sign(letters) or bool(_UNIT.fullmatch(letters))


def are_codes(weights: Mapping[str, float], numerals: Mapping[str, Numeral]) -> bool:
    """`weights` has all the texts of a column, and `numerals` those that could be read as numbers."""
    return bool(numerals) and (_would_change(weights, numerals) or _have_lettered_siblings(weights, numerals))


def _would_change(weights: Mapping[str, float], numerals: Mapping[str, Numeral]) -> bool:
    """Whether reading as numbers would lose something: the zeros of `007` and `008.45`, or a long id's last digits."""
    integers = all(numeral.bare_integer for numeral in numerals.values())
    if not integers and (not all(map(_UNSIGNED.fullmatch, numerals)) or _are_fixed_width_readings(numerals)):
        return False
    padded = sum(weights[text] for text, numeral in numerals.items() if numeral.zero_padded) / sum(weights.values())
    tolerated = 0 if len(numerals) <= FEW_VALUES else _MAX_PADDED_SHARE
    return padded > tolerated or (integers and any(numeral.too_long for numeral in numerals.values()))


def _are_fixed_width_readings(numerals: Mapping[str, Numeral]) -> bool:
    """Instruments and mainframes pad measurements too, as in `007.5` and `123.4`."""
    return len(numerals) > _MANY_READINGS and len({(len(text), text.find(".")) for text in numerals}) == 1


def _have_lettered_siblings(weights: Mapping[str, float], numerals: Mapping[str, Numeral]) -> bool:
    """Whether the other cells are codes such as `V57`, among numbers that have one length, as `428` and `250.1` do."""
    others = {text: weight for text, weight in weights.items() if text not in numerals}
    lettered = sum(weight for text, weight in others.items() if _LETTERED_CODE.fullmatch(text))
    if 2 * lettered <= sum(others.values()) or (lettered < 2 and lettered < _LONE_CODE_SHARE * sum(weights.values())):
        return False
    lengths: Counter[int] = Counter()
    for text in numerals:
        if not (match := _UNSIGNED.fullmatch(text)) or len(text) - len(match[1]) > len(".00"):
            return False
        lengths[len(match[1])] += round(weights[text])
    ((length, count),) = lengths.most_common(1)
    is_measured = all("." in text for text in numerals) and len({len(text) - text.find(".") for text in numerals}) == 1
    return length > 2 and not is_measured and count >= _LEAST_ALIKE * lengths.total()

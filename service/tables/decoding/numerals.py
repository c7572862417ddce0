"""Numbers as people write them: `1.234,5`, `$(1,200)`, `12 %`, `70 kg`, `<10`, `1:30:00`."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from service.tables.schema import Column

LARGEST_EXACT_INTEGER = 2**53
# Times from 1970 to 2096 that were taken to the microsecond, as pandas exports them. A float keeps them apart.
_NANOSECOND_TIMES = range(0, 4 * 10**18, 1000)

CLOCK = "h:mm:ss"  # the unit of times of day and durations, whose numbers are seconds
SHORT_CLOCK = "m:ss"  # the same, where `12:30` is minutes and seconds
LAP_DIGITS = "m:"  # of a time such as `1:30.5`, whose fraction shows that it is minutes and seconds
_BEYOND = 1e-6  # how far past its limit `>600` is put, as a share: little, but enough for single precision to keep

_CURRENCY = r"(?:US|[ACR])?\$|[€£¥₹₩₽₺₪₫₴₦₱฿]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)(?![A-Za-z])"
_IS_SIGN = re.compile(f"%|{_CURRENCY}").fullmatch
_PLAIN = re.compile(r"-?((?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]{1,40}(\.[0-9]{1,40})?)")
_NUMERAL = re.compile(
    rf"(?P<sign>[-+]?) ?(?:(?P<currency>{_CURRENCY}) ?)?(?P<inner>[-(]?) ?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,400}[0-9])?[.,]?)(?:[eE](?P<exponent>[-+]?[0-9]{1,4}))?"
    rf"(?P<close>[-)]?) ?(?P<unit>%|{_CURRENCY}|(?:°|[^\W\d_])[^\W\d_]{{0,7}}[23]?(?:/[^\W\d_]{{1,4}}[23]?)?)?"
)
_LIMIT = re.compile(r"(?P<before>[<>]=?|[≤≥]) ?(?P<bound>.+)|(?P<least>.*[0-9])\+")
_CLOCK = re.compile(
    r"(?:(?P<days>-?[0-9]{1,6}) days?,? \+?|(?P<minus>-))?(?P<hours>[0-9]{1,7})"
    r"(?::(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:[.,][0-9]{1,9})?)z?)?|(?= ?[ap]))"
    r"(?: ?(?P<half>[ap])\.?m\.?)?",
    re.I,
)
_LAP = re.compile(r"(?P<minutes>[0-9]{1,3}):(?P<seconds>[0-5][0-9][.,][0-9]{1,9})")
# The whole part is bare, grouped in threes, or grouped the Indian way (12,34,567).
_WHOLE = r"[0-9]*|[1-9][0-9]{0,2}(?P<group>[%s' ])(?:(?:[0-9]{3}(?P=group))*|(?:[0-9]{2}(?P=group))+)[0-9]{3}"
_DIGITS = {
    ".": re.compile(rf"(?P<whole>{_WHOLE % ','})(?:\.(?P<fraction>[0-9]*))?"),
    ",": re.compile(rf"(?P<whole>{_WHOLE % '.'})(?:,(?P<fraction>[0-9]*))?"),
}
TYPOGRAPHY = str.maketrans("\u2212\u2013\u2014\u2018\u2019\u201c\u201d", "---''\"\"")  # minus, dashes, curly quotes


class Numeral(NamedTuple):
    readings: dict[str, str]  # by decimal mark, each way to read it, in Python's spelling
    digits: str  # as written, or for a time its colons
    unit: str
    limit: str = ""  # the sign of a value that is only known to lie beyond this one

    @property
    def ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of `1,234` does."""
        return len(set(self.readings.values())) > 1

    @property
    def bare_integer(self) -> bool:
        is_bare = self.digits.isdigit() and not (self.unit or self.limit)
        return is_bare and self.readings.get(".", "").lstrip("-") == self.digits

    @property
    def zero_padded(self) -> bool:
        return self.digits[:1] == "0" and self.digits[1:2].isdigit() and not self.unit

    @property
    def too_long(self) -> bool:
        if not self.bare_integer or (value := int(self.digits)) <= LARGEST_EXACT_INTEGER:
            return False
        return value not in _NANOSECOND_TIMES


def find_numeral(text: str) -> Numeral | None:
    if plain := _PLAIN.fullmatch(text):
        return Numeral({".": text} if plain[2] else {".": text, ",": text}, plain[1], "")
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY)
    if limit := _LIMIT.fullmatch(text):
        bound = _find_written(limit["bound"] or limit["least"])
        return bound and bound._replace(limit=limit["before"] or ">=")
    return _find_written(text)


def _find_written(text: str) -> Numeral | None:
    if clock := _CLOCK.fullmatch(text):
        return _clock_numeral(clock)
    if lap := _LAP.fullmatch(text):
        return _time_numeral("", int(lap["minutes"]), lap["seconds"], LAP_DIGITS)
    bracketed = text.startswith("(") and text.endswith(")")
    match = _NUMERAL.fullmatch(text[1:-1].strip() if bracketed else text)
    if not match or (match["currency"] and match["unit"]) or (match["inner"] == "(") != (match["close"] == ")"):
        return None
    minuses = bracketed + (match["sign"] == "-") + bool(match["inner"]) + (match["close"] == "-")
    exponent = f"e{match['exponent']}" if match["exponent"] else ""
    readings = {}
    for mark, pattern in _DIGITS.items():
        if (parts := pattern.fullmatch(match["digits"])) and not (exponent and parts["group"]):
            whole = parts["whole"].replace(parts["group"], "") if parts["group"] else parts["whole"]
            fraction = f".{parts['fraction']}" if parts["fraction"] else ""
            readings[mark] = f"{'-' * minuses}{whole}{fraction}{exponent}"
    if minuses > 1 or not readings or not all(math.isfinite(float(reading)) for reading in readings.values()):
        return None
    return Numeral(readings, match["digits"], match["currency"] or match["unit"] or "")


def _clock_numeral(clock: re.Match[str]) -> Numeral | None:
    hours = int(clock["hours"])
    if clock["half"]:
        if hours > 12:
            return None
        hours = hours % 12 + 12 * (clock["half"] in "pP")
    minutes = (int(clock["days"] or 0) * 24 + hours) * 60 + int(clock["minutes"] or 0)
    return _time_numeral(clock["minus"] or "", minutes, clock["seconds"] or "0", ":" * clock[0].count(":"))


def _time_numeral(sign: str, minutes: int, seconds: str, digits: str) -> Numeral:
    total = f"{sign}{60 * minutes + Decimal(seconds.replace(',', '.')):f}"
    return Numeral({".": total, ",": total}, digits, CLOCK)


def is_limit(text: str) -> bool:
    """Whether a clean cell of a number column is written as `>600` or `600+` are."""
    return bool(_LIMIT.fullmatch(text))


def is_sign(unit: str) -> bool:
    """Whether a unit is a currency or percent sign, which unlike a letter cannot be part of a code."""
    return bool(_IS_SIGN(unit))


def read_number(text: str, column: Column) -> float:
    """The number in a cell. Raises ValueError, with the rest of a sentence that starts with the cell's place."""
    numeral = find_numeral(text)
    if numeral is None:
        raise ValueError("is not a number; send a number or, if it is missing, leave it empty or add it to `gap_words`")
    unit = CLOCK if column.unit == SHORT_CLOCK else column.unit
    if numeral.unit not in ("", unit) and (unit or not is_sign(numeral.unit)):
        raise ValueError("has a unit that the training data did not have; send the bare number")
    reading = next(iter(numeral.readings.values()))
    if numeral.ambiguous:
        if not column.grouped and column.decimal == "." and "," in numeral.digits:
            raise ValueError(
                "has a comma that may mark decimals or thousands; write it with a decimal point, or set `decimal`"
            )
        reading = numeral.readings[column.decimal if column.grouped or "," in numeral.digits else "."]
    if numeral.unit == "%" and column.shares:
        mantissa, _, exponent = reading.partition("e")
        reading = f"{mantissa}e{int(exponent or 0) - 2}"  # dividing by 100 would round twice
    number = float(reading) / (60 if column.unit == SHORT_CLOCK and numeral.digits == ":" else 1)
    step = {">": _BEYOND, "<": -_BEYOND}.get(numeral.limit)
    return number + step * (abs(number) or _BEYOND) if step else number


def write_number(number: float) -> str:
    """`1` for 1.0, as a file that stores no spelling is taken to mean."""
    return f"{number:.0f}" if number.is_integer() and abs(number) <= LARGEST_EXACT_INTEGER else str(number)

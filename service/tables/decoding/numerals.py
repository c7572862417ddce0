"""Numbers as people write them: `1.234,5`, `$(1,200)`, `12 %`, `70 kg`."""

import math
import re
import unicodedata
from typing import NamedTuple

from service.tables.schema import Column

LARGEST_EXACT_INTEGER = 2**53
# Times from 1970 to 2096 that were taken to the microsecond, as pandas exports them. A float keeps them apart.
_NANOSECOND_TIMES = range(0, 4 * 10**18, 1000)

CLOCK = "h:mm:ss"  # the unit of times of day and durations, whose numbers are seconds

_CURRENCY = r"(?:US|[ACR])?\$|[€£¥₹₩₽₺₪₫₴₦₱฿]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)(?![A-Za-z])"
_IS_SIGN = re.compile(f"%|{_CURRENCY}").fullmatch
_PLAIN = re.compile(r"-?((?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]{1,40}(\.[0-9]{1,40})?)")
_NUMERAL = re.compile(
    rf"(?P<sign>[-+]?) ?(?:(?P<currency>{_CURRENCY}) ?)?(?P<inner>[-(]?) ?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,400}[0-9])?[.,]?)(?:[eE](?P<exponent>[-+]?[0-9]{1,4}))?"
    rf"(?P<close>[-)]?) ?(?P<unit>%|{_CURRENCY}|(?:°|[^\W\d_])[^\W\d_]{{0,7}}[23]?(?:/[^\W\d_]{{1,4}}[23]?)?)?"
)
# The whole part is bare, grouped in threes, or grouped the Indian way (12,34,567).
_WHOLE = r"[0-9]*|[1-9][0-9]{0,2}(?P<group>[%s' ])(?:(?:[0-9]{3}(?P=group))*|(?:[0-9]{2}(?P=group))+)[0-9]{3}"
_DIGITS = {
    ".": re.compile(rf"(?P<whole>{_WHOLE % ','})(?:\.(?P<fraction>[0-9]*))?"),
    ",": re.compile(rf"(?P<whole>{_WHOLE % '.'})(?:,(?P<fraction>[0-9]*))?"),
}
TYPOGRAPHY = str.maketrans("\u2212\u2013\u2014\u2018\u2019\u201c\u201d", "---''\"\"")  # minus, dashes, curly quotes


class Numeral(NamedTuple):
    readings: dict[str, str]  # by decimal mark, each way to read it, in Python's spelling
    digits: str
    unit: str

    @property
    def ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of `1,234` does."""
        return len(set(self.readings.values())) > 1

    @property
    def bare_integer(self) -> bool:
        return self.readings.get(".", "").lstrip("-") == self.digits and self.digits.isdigit() and not self.unit

    @property
    def zero_padded(self) -> bool:
        return len(self.digits) > 1 and self.digits[0] == "0" and self.bare_integer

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


def is_sign(unit: str) -> bool:
    """Whether a unit is a currency or percent sign, which unlike a letter cannot be part of a code."""
    return bool(_IS_SIGN(unit))


def read_number(text: str, column: Column) -> float:
    """The number in a cell. Raises ValueError, with the rest of a sentence that starts with the cell's place."""
    numeral = find_numeral(text)
    if numeral is None:
        raise ValueError("is not a number; send a number, or leave it empty if it is missing")
    if numeral.unit not in ("", column.unit) and (column.unit or not is_sign(numeral.unit)):
        raise ValueError("has a unit that the training data did not have; send the bare number")
    reading = next(iter(numeral.readings.values()))
    if numeral.ambiguous:
        if not column.grouped and column.decimal == "." and "," in numeral.digits:
            raise ValueError("has a comma that may mark decimals or thousands; write it with a decimal point")
        reading = numeral.readings[column.decimal if column.grouped or "," in numeral.digits else "."]
    if numeral.unit == "%" and column.shares:
        mantissa, _, exponent = reading.partition("e")
        reading = f"{mantissa}e{int(exponent or 0) - 2}"  # dividing by 100 would round twice
    return float(reading)


def write_number(number: float) -> str:
    """`1` for 1.0, as a file that stores no spelling is taken to mean."""
    return f"{number:.0f}" if number.is_integer() and abs(number) <= LARGEST_EXACT_INTEGER else str(number)

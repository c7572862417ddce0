"""What one cell means. Every path into a model, for training or prediction, follows these rules."""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache

from service.errors import InvalidInput
from service.tables.decoding.dates import read_date
from service.tables.decoding.numerals import TYPOGRAPHY, find_numeral, read_number
from service.tables.schema import Column

# What programs write for a missing value, in any column.
MISSING_WORDS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "<null>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# A missing value among numbers or dates, in any letter case, but a value among categories.
SOFT_MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", ".", "..", "-", "--", "\N{EN DASH}", "—"}
)
_LARGEST = sys.float_info.max
_TRUTHS = {"true": ("1", "yes", "y", "t"), "false": ("0", "no", "n", "f")}


def clean(text: str) -> str:
    """A cell without what the eye cannot see: padding, the kind of line end, and how accents are stored."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    if text.isascii() and "\0" not in text:
        return text
    return unicodedata.normalize("NFC", text.replace("\0", "").replace("\ufeff", "").replace("\u200b", "")).strip()


def fold(text: str) -> str:
    """The same for two spellings that differ only in letter case, letter width, spacing or curly quotes."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().translate(TYPOGRAPHY).split())


def is_missing(text: str) -> bool:
    """Whether a clean cell would be a missing value among numbers or dates."""
    return text in MISSING_WORDS or text.lower() in SOFT_MISSING_WORDS


def cell_text(value: object) -> str:
    """A value from JSON or a spreadsheet, as a CSV file would hold it."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, bool | list | dict):
        return json.dumps(value)
    return "" if value is None else str(value)


def read_cell(text: str, column: Column) -> float | int | str | None:
    """A number, microseconds or a category. Raises ValueError if the text does not fit the column."""
    text = clean(text)
    if text in column.gap_words or (text in MISSING_WORDS and text not in column.kept_words):
        return None
    if column.type in ("category", "text"):
        return _matcher(column.spellings)(text) if column.spellings else text
    if is_missing(text):
        return None
    if column.type == "datetime":
        return read_date(text, column)
    if text.lower() in _TRUTHS and {_key(spelling) for spelling in column.spellings} == {0, 1}:
        return float(text.lower() == "true")
    return _unless_missing(read_number(text, column), column)


@lru_cache(maxsize=4096)
def missing_numbers(gap_words: tuple[str, ...]) -> frozenset[float]:
    """The numbers, such as -999, that stand for a missing value."""
    return frozenset(float(word) for word in gap_words if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", word))


def _unless_missing(number: float, column: Column) -> float | None:
    return None if column.gap_words and number in missing_numbers(column.gap_words) else number


def _key(text: str) -> str | Decimal:
    numeral = find_numeral(text)
    return Decimal(numeral.readings["."]) if numeral and "." in numeral.readings and not numeral.unit else fold(text)


@lru_cache(maxsize=4096)
def _matcher(spellings: tuple[str, ...]) -> Callable[[str], str]:
    """Finds the one known category that a text means: `de` is `DE`, 7.0 is `007` and true is `Yes`."""
    exact = frozenset(spellings)
    alike: dict[str | Decimal, list[str]] = {}
    for spelling in spellings:
        alike.setdefault(_key(spelling), []).append(spelling)
    for truth, words in _TRUTHS.items():
        alike.setdefault(truth, [spelling for spelling in spellings if fold(spelling) in words])

    def match(text: str) -> str:
        if text in exact:
            return text
        found = alike.get(_key(text), [])
        if len(found) > 1:
            found = [spelling for spelling in found if fold(spelling) == fold(text)]
        return found[0] if len(found) == 1 else text

    return match


def parse_value(value: object, column: Column) -> float | int | str | None:
    """As `read_cell`, for a JSON value."""
    if isinstance(value, list | dict):
        raise ValueError("is a list or an object; send a single value")
    if type(value) in (int, float) and isinstance(value, int | float):
        if column.type == "number" and abs(value) <= _LARGEST:
            return _unless_missing(float(value), column)
        if isinstance(value, float) and math.isfinite(value) and value.is_integer():
            value = value if str(value) in column.spellings else int(value)
    return read_cell(cell_text(value), column)


def parse_cell(value: object, column: Column) -> float | str | None:
    """One JSON cell under a model's schema. A time is given in seconds since 1970."""
    if column.type == "number":
        if (type(value) is float or type(value) is int) and abs(value) <= _LARGEST and not column.gap_words:
            return float(value)
    elif column.type == "category" and type(value) is str and value in column.spellings:
        return value
    try:
        parsed = parse_value(value, column)
    except ValueError as error:
        raise InvalidInput(f"The value in column '{column.name}' {error}.") from None
    return float(parsed) / 1e6 if isinstance(parsed, int) else parsed


def misfit_error(error: Exception, column: Column, row: int) -> InvalidInput:
    return InvalidInput(f"The value in column '{column.name}', row {row + 1}, {error}.")

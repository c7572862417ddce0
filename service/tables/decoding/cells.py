"""What one cell means. Every path into a model, for training or prediction, follows these rules."""

import json
import re
import unicodedata
from functools import lru_cache

from service.errors import InvalidInput
from service.tables.decoding.categories import TRUTHS, category_matcher, meaning
from service.tables.decoding.dates import read_date
from service.tables.decoding.numerals import read_number
from service.tables.schema import Column

# What programs write for a missing value, in any column.
MISSING_WORDS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "<null>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"}
)
# A missing value among numbers or dates, in any letter case, but a value among categories.
SOFT_MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", ".", "..", "-", "--", "\N{EN DASH}", "—"}
)

_matcher = lru_cache(maxsize=4096)(category_matcher)


def clean(text: str) -> str:
    """A cell without what the eye cannot see: padding, the kind of line end, and how accents are stored."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    if text.isascii() and "\0" not in text:
        return text
    return unicodedata.normalize("NFC", text.replace("\0", "").replace("\ufeff", "").replace("\u200b", "")).strip()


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
    if text.lower() in TRUTHS and set(map(meaning, column.spellings)) == {0, 1}:
        return float(text.lower() == "true")
    return _unless_missing(read_number(text, column), column)


@lru_cache(maxsize=4096)
def missing_numbers(gap_words: tuple[str, ...]) -> frozenset[float]:
    """The numbers, such as -999, that stand for a missing value."""
    return frozenset(float(word) for word in gap_words if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", word))


def _unless_missing(number: float, column: Column) -> float | None:
    return None if column.gap_words and number in missing_numbers(column.gap_words) else number


def misfit_error(cause: object, column: Column, row: int) -> InvalidInput:
    return InvalidInput(f"The value in column '{column.name}', row {row + 1}, {cause}.")

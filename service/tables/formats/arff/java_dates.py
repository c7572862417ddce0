"""Dates written by a pattern of Java's SimpleDateFormat, with English names.

`strptime` cannot stand in: it has other widths, no milliseconds or hours from 1 to 24, and follows the locale.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from service.tables.decoding.dates import EPOCH, MICROSECOND, date_readings
from service.tables.schema import DateOrder

_PIECE = re.compile(r"(?P<field>(?P<letter>[A-Za-z])(?P=letter)*)|''|'(?P<quoted>(?:[^']|'')*+)'|.", re.S)
_NUMBERS = "yMdDuHkKhmsS"
_SAME = {"L": "M", "Y": "y", "Z": "z", "X": "z"}  # without a week, the year of the week is meant as the year
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONE_HOURS |= {"jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_WORDS = {
    "M": "[a-z]{3,9}",
    "E": "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*",
    "a": "[ap]m",
    "G": "ad",
    "z": r"(?:gmt|utc)?(?P<east>[-+])(?P<hours>[01]?\d|2[0-3])(?::?(?P<minutes>[0-5]\d))?|[a-z]{1,4}",
}
_HOURS = {"H": range(24), "k": range(1, 25), "K": range(12), "h": range(1, 13)}
_DEFAULT = "yyyy-MM-dd'T'HH:mm:ss"
_ISO = re.compile(r"yyyy-MM-dd(?:(?: |'T')HH:mm(?::ss)?)?")


def date_order(pattern: str) -> DateOrder | None:
    """The order in a pattern such as `dd/MM/yyyy`, which rows to score may be written by too."""
    orders: dict[DateOrder, str] = {"dmy": r"d+\WMM?\Wy", "mdy": r"MM?\Wd+\Wy", "ymd": r"yy\WMM?\Wd"}
    return next((order for order, start in orders.items() if re.match(start, pattern)), None)


class DateFormat:
    def __init__(self, pattern: str) -> None:
        """Raises ValueError if the pattern cannot be read. An empty one is ISO 8601, with or without a time."""
        self._is_default, pattern = not pattern, pattern or _DEFAULT
        self._regex = re.compile(_translate(pattern), re.I | re.A)
        self._iso = re.sub("[yMdHms]", "[0-9]", pattern.replace("'", "")) if _ISO.fullmatch(pattern) else None
        # Java puts a year of two digits in the 80 years before today or the 20 after.
        self._first_year = None if re.search("yyy", pattern, re.I) else datetime.now(UTC).year - 80

    def read(self, texts: pa.Array) -> pa.Array:
        """Timestamps in UTC, and null where a text does not fit."""
        if self._iso and pc.all(pc.match_substring_regex(texts, f"^{self._iso}$")).as_py():
            with suppress(pa.ArrowInvalid):
                if not pc.any(pc.starts_with(texts, "0000")).as_py():
                    return texts.cast(pa.timestamp("us"))
        distinct = texts.dictionary_encode()
        times = pa.array(map(self._microseconds, distinct.dictionary.to_pylist()), pa.timestamp("us"))
        return times.take(distinct.indices)

    def _microseconds(self, text: str) -> int | None:
        if match := self._regex.fullmatch(text.strip().lower()):
            with suppress(ValueError, KeyError, OverflowError):
                return (self._moment(match.groupdict()) - EPOCH) // MICROSECOND
        return date_readings(text).get("") if self._is_default else None

    def _moment(self, found: dict[str, str]) -> datetime:
        year, month, fraction = int(found.get("y", 1970)), found.get("M", "1"), found.get("S", "0")
        if self._first_year and len(found.get("y", "")) == 2:
            year = self._first_year + (year - self._first_year) % 100
        # `S` counts milliseconds, so `.5` is 5 of them. More digits than three can only be a fraction.
        microsecond = int(fraction.zfill(3).ljust(6, "0")[:6])
        clock = _hour(found), int(found.get("m", 0)), int(found.get("s", 0)), microsecond
        moment = datetime(year, _MONTHS.get(month) or int(month), int(found.get("d", 1)), *clock)
        if "D" in found and "d" not in found:
            moment = moment.replace(month=1) + timedelta(int(found["D"]) - 1)
            if moment.year != year:
                raise ValueError("no such day of the year")
        return moment - _offset(found) if "z" in found else moment


def _hour(found: dict[str, str]) -> int:
    for letter, hours in _HOURS.items():
        if letter in found:
            if (hour := int(found[letter])) not in hours:
                raise ValueError("no such hour")
            return hour % 24 if len(hours) == 24 else hour % 12 + 12 * (found.get("a") == "pm")
    return 0


def _offset(found: dict[str, str]) -> timedelta:
    if not found["east"]:
        return timedelta(hours=_ZONE_HOURS[found["z"]])
    return int(found["east"] + "1") * timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))


def _translate(pattern: str) -> str:
    pieces = list(_PIECE.finditer(pattern))
    letters = [_SAME.get(piece["letter"], piece["letter"]) for piece in pieces]
    is_number = [
        letter is not None and letter in _NUMBERS and not (letter == "M" and len(piece[0]) > 2)
        for piece, letter in zip(pieces, letters, strict=True)
    ]
    regex = ""
    for i, (piece, letter) in enumerate(zip(pieces, letters, strict=True)):
        if piece[0] == "'" or (letter and not is_number[i] and letter not in _WORDS):
            raise ValueError("an open quote, or an unknown letter")
        if not letter:
            regex += re.sub(r"(\\ )+", " ++", re.escape((piece["quoted"] or piece[0]).replace("''", "'")))
            continue
        # The count of letters matters only where nothing else parts two numbers.
        width = len(piece[0]) if any(is_number[i + 1 : i + 2]) else "1,9"
        field = rf"\d{{{width}}}+" if is_number[i] else _WORDS[letter]
        if f"(?P<{letter}>" in regex:  # as in Java, the last of a repeated field counts
            regex = re.sub(rf"\?P<(?:{letter}{'|east|hours|minutes' * (letter == 'z')})>", "?:", regex)
        regex += f"(?P<{letter}>{field})"
    return regex

"""What the texts of one column say of its type, decimal mark and date order."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from service.tables.decoding.cells import clean, is_missing
from service.tables.decoding.dates import date_readings
from service.tables.decoding.numerals import CLOCK, LAP_DIGITS, SHORT_CLOCK, Numeral, find_numeral, is_sign
from service.tables.inference.codes import FEW_VALUES, are_codes, is_unit
from service.tables.schema import ColumnType, DateOrder, DecimalMark

# A stray is a cell that is not a number, or not a date, in a column of them. It is read as a missing value, unless
# strays pass the limits below and make the column a category. Among few values, that could lose a rare class.
_MAX_SLIP_REPEATS = 3  # a word that recurs more often is meant, like five `other` among a thousand 0 and 1
_MAX_SCATTERED_SHARE = 0.01  # for more strays than that, none of which recurs so: a long column gathers many slips
_MAX_LABEL_VALUES = 3  # so few values are likelier a label, such as 0 and 1, than a count or a rating
_MAX_SHARE_IN_LABEL = 0.05  # low, so that a lone `5more` in a short column of 2, 3 and 4 stays a class
_MAX_SHARE_IN_COUNT = 0.25  # lets one slip pass in the shortest such column, which has four numbers

# Many values are measurements, which are of no use as a category. The fewer different words stray among them, the
# likelier each is a way to say "missing", and the more of the cells they may fill.
_STRAY_LIMITS = (  # at most so many different words, in at most this share of the cells
    (3, 0.5),  # a placeholder such as `refused`, as long as the values are not outnumbered
    (20, 0.1),  # remarks typed by hand, such as `tbd`
    (math.inf, 0.005),  # anything at all, if it is too rare to be what the column is about
)

_LEAST_CAPITALS = 0.9  # of the cells in a column of codes; a few slips such as `eu` do not make `NA` a missing value

_PLAIN_NUMBERS = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,30})?(?:\n(?!$)|\Z))+")
_MAYBE_CLASSES = ("none", "nil", "missing", "-")


class TypeClues:
    """The texts of a column, each weighted by how many cells it stands for."""

    def __init__(self, weights: Iterable[tuple[str, float]], gap_words: Sequence[str] = ()) -> None:
        self.texts: dict[str, float] = {}
        for text, weight in _fewer_if_plain(list(weights)):
            if (text := clean(text)) not in gap_words:
                self.texts[text] = self.texts.get(text, 0) + weight
        self.present = {text: weight for text, weight in self.texts.items() if not is_missing(text)}

    @cached_property
    def _all_numerals(self) -> dict[str, Numeral]:
        return {text: numeral for text in self.present if (numeral := find_numeral(text))}

    @cached_property
    def _written_unit(self) -> str:
        """The commonest unit. Letters count only if most cells have them, since `5k` among numbers is not 5."""
        units = Counter(numeral.unit for numeral in self._all_numerals.values())
        usual = (unit for unit, n in units.most_common() if unit and (is_sign(unit) or 2 * n > units.total()))
        unit = next(usual, "")
        return unit if unit == CLOCK or is_unit(unit) or any(" " in text for text in self._all_numerals) else ""

    @cached_property
    def unit(self) -> str:
        """Beside `1:02:03` or `1:02.5`, a time such as `59:30` is minutes and seconds."""
        forms = {numeral.digits for numeral in self.numerals.values()} if self._written_unit == CLOCK else set()
        if LAP_DIGITS in forms:
            return SHORT_CLOCK
        if "::" not in forms:
            return self._written_unit
        hours = [float(numeral.readings["."]) // 3600 for numeral in self.numerals.values() if numeral.digits == ":"]
        return SHORT_CLOCK if 24 < max(hours, default=0) < 60 else CLOCK

    @cached_property
    def numerals(self) -> dict[str, Numeral]:
        return {text: each for text, each in self._all_numerals.items() if each.unit in ("", self._written_unit)}

    @cached_property
    def dates(self) -> dict[str, dict[str, int]]:
        return {text: readings for text in self.present if (readings := date_readings(text))}

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some cell proves."""
        return {mark for numeral in self.numerals.values() if len(numeral.readings) == 1 for mark in numeral.readings}

    @property
    def only_mark(self) -> DecimalMark | None:
        return only_mark(self.marks)

    @cached_property
    def doubtful_marks(self) -> set[str]:
        """The marks in cells such as `1,234`."""
        return {mark for n in self.numerals.values() if n.ambiguous for mark in ".," if mark in n.digits}

    @cached_property
    def orders(self) -> list[DateOrder]:
        """The orders of day, month and year that fit the most dates."""
        votes = Counter(order for readings in self.dates.values() for order in readings if order)
        known: list[DateOrder] = ["ymd", "mdy", "dmy"]
        best = [order for order in known if votes and votes[order] == max(votes.values())]
        # 24-01-15 is read with its year first only if that brings the dates closer together.
        if len(best) > 1 and best[0] == "ymd" and self._span("ymd") >= min(map(self._span, best[1:])):
            return best[1:]
        return best

    def _span(self, order: DateOrder) -> int:
        times = [readings[order] for readings in self.dates.values() if order in readings]
        return max(times) - min(times)

    def fits(self, order: DateOrder | None) -> bool:
        return all("" in readings or order in readings for readings in self.dates.values())

    @property
    def are_dotted(self) -> bool:
        """Whether the dates are like `01.02.2024`, which nobody writes with the month first."""
        return all("." in text[:3] for text, readings in self.dates.items() if "" not in readings)

    @cached_property
    def are_codes(self) -> bool:
        return are_codes(self.present, self.numerals)

    @cached_property
    def _cells(self) -> float:
        return sum(self.present.values()) or 1

    def type(self) -> ColumnType:
        if len(self.present) <= 1 and any(text.lower() in _MAYBE_CLASSES for text in self.texts):
            return "category"  # `None` beside one other value is a class
        if self._mostly(self.numerals):
            return "category" if self.are_codes or self._are_grades() else "number"
        return "datetime" if self._mostly(self.dates) else "category"

    def _are_grades(self) -> bool:
        """Whether a few numerals name classes, as `2x`, `3x` do, or `1`, `2`, `>2`."""
        if len(self.numerals) > FEW_VALUES:
            return False
        limits = [self.present[text] for text, numeral in self.numerals.items() if numeral.limit]
        if limits and (sum(limits) > _MAX_SLIP_REPEATS or len(self.numerals) - len(limits) <= _MAX_LABEL_VALUES):
            return True
        return (
            self.unit not in ("", CLOCK, SHORT_CLOCK)
            and not is_sign(self.unit)
            and not any(" " in t for t in self.numerals)
        )

    def _mostly(self, fitting: Mapping[str, object]) -> bool:
        """Whether the texts that do not fit are few enough to be slips."""
        strays = [weight for text, weight in self.present.items() if text not in fitting]
        if not strays:
            return True
        if len(fitting) < 2:  # one value beside words is one more class
            return False
        share = sum(strays) / self._cells
        if len(fitting) > FEW_VALUES:
            return any(len(strays) <= max_words and share <= max_share for max_words, max_share in _STRAY_LIMITS)
        if sum(strays) <= _MAX_SLIP_REPEATS:
            return share <= (_MAX_SHARE_IN_LABEL if len(fitting) <= _MAX_LABEL_VALUES else _MAX_SHARE_IN_COUNT)
        return max(strays) <= _MAX_SLIP_REPEATS and share <= _MAX_SCATTERED_SHARE

    def kept_words(self) -> tuple[str, ...]:
        """Among codes such as DE and FR, `NA` is Namibia or North America."""
        if "NA" not in self.texts:
            return ()
        capitals = {text: weight for text, weight in self.present.items() if text.isupper()}
        are_usual = sum(capitals.values()) >= _LEAST_CAPITALS * self._cells
        return ("NA",) if are_usual and any(len(text) == 2 for text in capitals.keys() - {"NO", "OK"}) else ()


def only_mark(marks: set[str]) -> DecimalMark | None:
    return "." if marks == {"."} else "," if marks == {","} else None


def _fewer_if_plain(weights: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """Among nothing but plain numbers, a few and one of each shape say as much as all, which matters in wide tables."""
    joined = "\n".join(text for text, _ in weights)
    if len(weights) <= 2 * FEW_VALUES or not _PLAIN_NUMBERS.fullmatch(joined):
        return weights
    shapes = {(len(text), text.find("."), text.startswith(("0", "-0"))): (text, weight) for text, weight in weights}
    return weights[: 2 * FEW_VALUES] + list(shapes.values())

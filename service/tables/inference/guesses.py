"""From the texts in each column to its type, decimal mark and date order."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from service import notices
from service.errors import InvalidInput
from service.notices import Notice
from service.tables.decoding.cells import clean, is_missing
from service.tables.decoding.dates import date_readings
from service.tables.decoding.numerals import Numeral, find_numeral, is_sign
from service.tables.formats.raw import Declared
from service.tables.schema import Column, ColumnType, DateOrder, DecimalMark, ReadOptions

_FEW_VALUES = 10  # a column of so few numbers may be a label, where a rare word is a class and not a slip
_MAX_PADDED_SHARE = 0.01  # a tenth of evenly spread codes start with 0, so far fewer than that are slips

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
    def unit(self) -> str:
        """The commonest unit. Letters count only if most cells have them, since `5k` among numbers is not 5."""
        units = Counter(numeral.unit for numeral in self._all_numerals.values())
        usual = (unit for unit, n in units.most_common() if unit and (is_sign(unit) or 2 * n > units.total()))
        return next(usual, "")

    @cached_property
    def numerals(self) -> dict[str, Numeral]:
        return {text: numeral for text, numeral in self._all_numerals.items() if numeral.unit in ("", self.unit)}

    @cached_property
    def dates(self) -> dict[str, dict[str, int]]:
        return {text: readings for text in self.present if (readings := date_readings(text))}

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some cell proves."""
        return {mark for numeral in self.numerals.values() if len(numeral.readings) == 1 for mark in numeral.readings}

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

    @cached_property
    def padded_share(self) -> float:
        return sum(self.present[text] for text, n in self.numerals.items() if n.zero_padded) / self._cells

    @cached_property
    def are_codes(self) -> bool:
        """Whether these are integers that reading as numbers would change: `007`, or too long for a float."""
        if not all(numeral.bare_integer for numeral in self.numerals.values()):
            return False
        tolerated = 0 if len(self.numerals) <= _FEW_VALUES else _MAX_PADDED_SHARE
        return self.padded_share > tolerated or any(numeral.too_long for numeral in self.numerals.values())

    @cached_property
    def _cells(self) -> float:
        return sum(self.present.values()) or 1

    def type(self) -> ColumnType:
        if len(self.present) <= 1 and any(text.lower() in _MAYBE_CLASSES for text in self.texts):
            return "category"  # `None` beside one other value is a class
        if self._mostly(self.numerals):
            lettered = self.unit and not is_sign(self.unit) and not any(" " in text for text in self.numerals)
            return "category" if self.are_codes or (lettered and len(self.numerals) <= _FEW_VALUES) else "number"
        return "datetime" if self._mostly(self.dates) else "category"

    def _mostly(self, fitting: Mapping[str, object]) -> bool:
        """Whether the texts that do not fit are few enough to be slips."""
        strays = [weight for text, weight in self.present.items() if text not in fitting]
        if not strays:
            return True
        if len(fitting) < 2:  # one value beside words is one more class
            return False
        share = sum(strays) / self._cells
        if len(fitting) > _FEW_VALUES:
            return any(len(strays) <= max_words and share <= max_share for max_words, max_share in _STRAY_LIMITS)
        if sum(strays) <= _MAX_SLIP_REPEATS:
            return share <= (_MAX_SHARE_IN_LABEL if len(fitting) <= _MAX_LABEL_VALUES else _MAX_SHARE_IN_COUNT)
        return max(strays) <= _MAX_SLIP_REPEATS and share <= _MAX_SCATTERED_SHARE

    def kept_words(self) -> tuple[str, ...]:
        """Among codes such as DE and FR, `NA` is Namibia or North America."""
        others = self.present.keys()
        codes = all(text.isupper() for text in others) and any(len(text) == 2 for text in others - {"NO", "OK"})
        return ("NA",) if codes and "NA" in self.texts else ()


def _fewer_if_plain(weights: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """Among nothing but plain numbers, a few and one of each shape say as much as all, which matters in wide tables."""
    joined = "\n".join(text for text, _ in weights)
    if len(weights) <= 2 * _FEW_VALUES or not _PLAIN_NUMBERS.fullmatch(joined):
        return weights
    shapes = {(len(text), text.find("."), text.startswith(("0", "-0"))): (text, weight) for text, weight in weights}
    return weights[: 2 * _FEW_VALUES] + list(shapes.values())


@dataclass
class Guess:
    column: Column
    doubt: Notice | None = None  # if the cells could not settle how they are read
    notes: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Habits:
    """What the file as a whole says of its numbers and dates."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    delimiter: str | None = None
    continental: bool = False  # whether there is any sign of decimal commas

    @classmethod
    def of(cls, columns: Sequence[tuple[ColumnType, TypeClues]], delimiter: str | None) -> "Habits":
        marks = {mark for kind, clues in columns if kind == "number" for mark in clues.marks}
        orders = {clues.orders[0] for kind, clues in columns if kind == "datetime" and len(clues.orders) == 1}
        return cls(
            _only(marks), orders.pop() if len(orders) == 1 else None, delimiter, delimiter == ";" or "," in marks
        )


def _only(marks: set[str]) -> DecimalMark | None:
    return "." if marks == {"."} else "," if marks == {","} else None


def guess_column(
    name: str, kind: ColumnType, clues: TypeClues, habits: Habits, options: ReadOptions, declared: Declared
) -> Guess:
    column = Column(name=name, type=kind, gap_words=tuple(map(clean, options.gap_words)))
    if kind == "number":
        unit = declared.get("unit", clues.unit)
        column = column.model_copy(update={"unit": unit, "shares": declared.get("shares", False) and unit == "%"})
        return _guess_numbers(column, clues, habits, options.decimal)
    if kind == "datetime":
        return _guess_dates(column, clues, habits, options.date_order)
    kept = tuple(word for word in (*clues.kept_words(), *declared.get("kept_words", ()), *options.kept_words) if word)
    guess = Guess(column.model_copy(update={"kept_words": kept}))
    if name not in options.types and len(clues.numerals) > max(_FEW_VALUES, len(clues.present) / 2):
        guess.notes.append((notices.CODES_KEPT if clues.are_codes else notices.MIXED_KEPT)(column=name))
    return guess


def _guess_numbers(column: Column, clues: TypeClues, habits: Habits, given: DecimalMark | None) -> Guess:
    doubtful, own = clues.doubtful_marks, _only(clues.marks)
    mixed = len(clues.marks) == 2 and not given
    fallback = "," if mixed or (habits.delimiter == ";" and "," in doubtful) else "."
    decimal = given or own or habits.decimal or fallback
    other = "." if decimal == "," else ","
    grouped = not mixed and any(other in n.digits and decimal in n.readings for n in clues.numerals.values())
    guess = Guess(column.model_copy(update={"decimal": decimal, "grouped": grouped}))
    unsettled = not habits.decimal and ("," in doubtful or habits.continental)
    if doubtful and not (given or own) and (mixed or unsettled or (grouped and other == ".")):
        mark = max(doubtful)
        role = "thousands" if grouped and mark == other else "decimals"
        guess.doubt = notices.DECIMAL_GUESSED(column=column.name, mark=mark, role=role)
    if any(numeral.zero_padded or numeral.too_long for numeral in clues.numerals.values()):
        guess.notes.append(notices.DIGITS_LOST(column=column.name))
    return guess


def _guess_dates(column: Column, clues: TypeClues, habits: Habits, given: DateOrder | None) -> Guess:
    orders = clues.orders
    if not orders:
        return Guess(column)
    dotted = all("." in text[:3] for text, readings in clues.dates.items() if "" not in readings)
    proven = orders[0] if len(orders) == 1 else habits.date_order if habits.date_order in orders else None
    order = given or proven or ("ymd" if "ymd" in orders else "dmy" if habits.continental or dotted else "mdy")
    guess = Guess(column.model_copy(update={"date_order": order}))
    if not given and not clues.fits(order):
        raise InvalidInput(
            f"Column '{column.name}' mixes dates with the day first and the month first; "
            "write them one way, or set `date_order`."
        )
    if not (given or proven or (dotted and order == "dmy")):
        first = {"dmy": "day", "mdy": "month", "ymd": "year"}[order]
        guess.doubt = notices.DATE_ORDER_GUESSED(column=column.name, first=first)
    return guess


def adapt(column: Column, clues: TypeClues, habits: Habits) -> Column:
    """A model's column, for a file that may spell numbers and dates in another way than the training data did."""
    if column.type == "datetime":
        proven = clues.orders[0] if len(clues.orders) == 1 else habits.date_order
        return column if clues.fits(column.date_order) else column.model_copy(update={"date_order": proven})
    if len(clues.marks) == 2:
        return column.model_copy(update={"decimal": ",", "grouped": False})
    decimal = _only(clues.marks) or habits.decimal
    if not decimal and habits.delimiter == "," and (column.decimal == "." or "," not in clues.doubtful_marks):
        decimal = "."
    return column.model_copy(update={"decimal": decimal, "grouped": True}) if decimal else column

"""From a column's clues, the file's habits and the options to the column's schema."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from service import notices
from service.errors import InvalidInput
from service.notices import Notice
from service.tables.decoding.cells import clean
from service.tables.decoding.dates import written_year
from service.tables.formats.raw import Declared
from service.tables.inference.centuries import first_year_for_short
from service.tables.inference.clues import TypeClues, only_mark
from service.tables.inference.codes import FEW_VALUES
from service.tables.schema import Column, ColumnType, DateOrder, DecimalMark, ReadOptions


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
            only_mark(marks), orders.pop() if len(orders) == 1 else None, delimiter, delimiter == ";" or "," in marks
        )


def guess_column(
    name: str, kind: ColumnType, clues: TypeClues, habits: Habits, options: ReadOptions, declared: Declared
) -> Guess:
    column = Column(name=name, type=kind, gap_words=tuple(map(clean, options.gap_words)))
    if kind == "number":
        unit = declared.get("unit", clues.unit)
        column = column.model_copy(update={"unit": unit, "shares": declared.get("shares", False) and unit == "%"})
        return _guess_numbers(column, clues, habits, options.decimal)
    if kind == "datetime":
        column = column.model_copy(update={"date_order": declared.get("date_order")})
        return _with_century(_guess_dates(column, clues, habits, options.date_order), clues, options.first_year)
    kept = tuple(word for word in (*clues.kept_words(), *declared.get("kept_words", ()), *options.kept_words) if word)
    guess = Guess(column.model_copy(update={"kept_words": kept}))
    if name not in options.types and len(clues.numerals) > max(FEW_VALUES, len(clues.present) / 2):
        guess.notes.append((notices.CODES_KEPT if clues.are_codes else notices.MIXED_KEPT)(column=name))
    return guess


def _guess_numbers(column: Column, clues: TypeClues, habits: Habits, given: DecimalMark | None) -> Guess:
    doubtful, own = clues.doubtful_marks, clues.only_mark
    mixed = len(clues.marks) == 2 and not given
    fallback = "," if mixed or (habits.delimiter == ";" and "," in doubtful) else "."
    decimal = given or own or habits.decimal or fallback
    other = "." if decimal == "," else ","
    grouped = not mixed and any(other in n.digits and decimal in n.readings for n in clues.numerals.values())
    delimiter = habits.delimiter if decimal == "," else None
    guess = Guess(column.model_copy(update={"decimal": decimal, "grouped": grouped, "delimiter": delimiter}))
    unsettled = not habits.decimal and ("," in doubtful or habits.continental)
    if doubtful and not (given or own) and (mixed or unsettled or (grouped and other == ".")):
        mark = max(doubtful)
        role = "thousands" if grouped and mark == other else "decimals"
        guess.doubt = notices.DECIMAL_GUESSED(column=column.name, mark=mark, role=role)
    if any((numeral.zero_padded and numeral.bare_integer) or numeral.too_long for numeral in clues.numerals.values()):
        guess.notes.append(notices.DIGITS_LOST(column=column.name))
    return guess


def _guess_dates(column: Column, clues: TypeClues, habits: Habits, given: DateOrder | None) -> Guess:
    orders = clues.orders
    if not orders:
        return Guess(column)
    dotted = clues.are_dotted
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


def _with_century(guess: Guess, clues: TypeClues, given: int | None) -> Guess:
    column = guess.column
    years = {int(year) for text in clues.dates if len(year := written_year(text, column.date_order)) == 2}
    first = given or (first_year_for_short(column.name, years) if years else None)
    guess.column = column.model_copy(update={"first_year": first})
    if first and years and not given:
        full = [first + (year - first) % 100 for year in years]
        if min(full) < 2000:  # or nobody would doubt it
            guess.notes.append(notices.CENTURY_GUESSED(column=column.name, first=min(full), last=max(full)))
    return guess

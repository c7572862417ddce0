"""The decimal mark and date order of a file that is read under a model's schema.

A column is read as in training unless an option, its own cells or the file's delimiter say otherwise. Other columns
never change how it is read. They can only show that it is in doubt, and it is then refused.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from service import notices
from service.errors import InvalidInput
from service.notices import Notice
from service.tables.decoding.cells import clean
from service.tables.decoding.dates import date_readings
from service.tables.formats.raw import Part
from service.tables.inference.clues import TypeClues
from service.tables.row_lists import places
from service.tables.schema import CellOptions, Column, DecimalMark

_NUMERIC_DATE = r"^[^0-9]*(?P<date>[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4})"
_LEADING_ZERO = "\x01"
_ORDERS = {"dmy": "the day first", "mdy": "the month first", "ymd": "the year first"}


class _Settled(NamedTuple):
    column: Column
    proven: str | None = None  # the mark or order that was shown, if training had another
    assumed: str | None = None  # the mark or order that was assumed, if some cell depends on it


def is_as_in_training(text: str, column: Column) -> bool:
    """Whether a cell can be read without a look at the rest of its column, since it proves nothing new."""
    if column.type == "number":
        return not ("," in text or "%" in text or (column.decimal == "," and "." in text))
    return column.type != "datetime" or text[:4].isdigit() or bool({"", column.date_order} & set(date_readings(text)))


def telling_texts(part: Part, position: int, column: Column) -> set[str]:
    """A few texts that say all that these cells do about their convention."""
    if column.type not in ("number", "datetime"):
        return set()
    has_marked_gaps = any("." in word or "," in word for word in column.gap_words)
    if column.type == "number" and not has_marked_gaps and (plain := part.plain_numbers(position)):
        return {f"1{plain.mark}{'1' if plain.is_proven else '111'}"} if plain.mark else set()
    if not pa.types.is_string((cells := part.cells(position)).type):
        return set()
    if column.type == "datetime":
        dates = pc.struct_field(pc.extract_regex(cells, _NUMERIC_DATE), "date")
        return set(dates.unique().drop_null().to_pylist())
    if (stored := part.stored_numbers(position)) is not None:
        cells = pc.if_else(stored, pc.if_else(pc.ends_with(cells, "%"), "1%", None), cells)
    texts = cells.unique().drop_null()
    if column.gap_words:  # they prove nothing, and their shapes would no longer show what they are
        texts = texts.filter(pc.invert(pc.is_in(pc.utf8_trim_whitespace(texts), pa.array(column.gap_words))))
    marked = pc.replace_substring_regex(texts, r"^([^0-9]*)0", rf"\1{_LEADING_ZERO}")
    shapes = pc.replace_substring_regex(marked, "[0-9]", "1").unique().to_pylist()
    return {shape.replace(_LEADING_ZERO, "0") for shape in shapes}


def settle(
    columns: Sequence[Column], texts: Sequence[set[str]], delimiter: str | None, options: CellOptions
) -> tuple[list[Column], list[Notice]]:
    """The columns as this file writes them, and the warnings. Give them `with_options`, and their `telling_texts`."""
    settled, percents = [], []
    for column, own in zip(columns, texts, strict=True):
        if not own or (own == {"1.1"} and column.decimal == "."):  # as nearly every column is
            settled.append(_Settled(column))
            continue
        clues = TypeClues(((text, 1) for text in own), column.gap_words)
        if column.type == "datetime":
            settled.append(_Settled(column) if options.date_order else _settle_order(column, clues))
            continue
        settled.append(_Settled(column) if options.decimal else _settle_mark(column, clues, delimiter))
        if clues.unit == "%" and not (column.unit or column.shares):
            percents.append(column.name)
    _refuse_doubts(settled)
    warnings = _describe_changes(settled) + ([notices.PERCENT_DROPPED(columns=_listed(percents))] if percents else [])
    return [each.column for each in settled], warnings


def with_options(column: Column, options: CellOptions) -> Column:
    changes: dict[str, object] = {}
    if options.gap_words:
        changes["gap_words"] = (*column.gap_words, *map(clean, options.gap_words))
    if column.type == "number" and options.decimal:
        changes |= {"decimal": options.decimal, "grouped": True}
    if column.type == "datetime":
        changes |= options.model_dump(include={"date_order", "first_year"}, exclude_none=True)
    return column.model_copy(update=changes) if changes else column


def _settle_mark(column: Column, clues: TypeClues, delimiter: str | None) -> _Settled:
    if len(clues.marks) == 2:  # then each mark is a decimal mark, as it is for an upload
        return _Settled(column.model_copy(update={"decimal": ",", "grouped": False}), "," * (column.decimal != ","))
    if mark := clues.only_mark or _implied_mark(column, clues.doubtful_marks, delimiter):
        is_mixed = column.decimal == mark == "," and not column.grouped and "." in clues.doubtful_marks
        adapted = column.model_copy(update={"decimal": mark, "grouped": not is_mixed})
        is_assumed = not clues.only_mark and (delimiter, clues.doubtful_marks) != (",", {"."})
        return _Settled(adapted, mark if mark != column.decimal else None, mark if is_assumed else None)
    return _Settled(column, assumed=column.decimal if clues.doubtful_marks else None)


def _implied_mark(column: Column, doubtful: set[str], delimiter: str | None) -> DecimalMark | None:
    """Files with commas have decimal points, and those with semicolons decimal commas, unless training's had not."""
    if "," in doubtful:
        is_new = column.decimal == "." and not column.grouped
        return None if not is_new else "." if delimiter == "," else "," if delimiter == ";" else None
    return "." if doubtful and delimiter == "," and (column.decimal == "." or column.delimiter != ",") else None


def _settle_order(column: Column, clues: TypeClues) -> _Settled:
    if clues.fits(column.date_order):
        in_doubt = len(clues.orders) > 1 and any(len(set(readings.values())) > 1 for readings in clues.dates.values())
        return _Settled(column, assumed=column.date_order if in_doubt else None)
    orders = [order for order in clues.orders if clues.fits(order)]
    if column.date_order is None and "dmy" in orders and clues.are_dotted:
        orders = ["dmy"]
    order = orders[0] if len(orders) == 1 else None  # without one, a doubtful cell is refused
    return _Settled(column.model_copy(update={"date_order": order}), order)


def _refuse_doubts(settled: Sequence[_Settled]) -> None:
    proven = {(each.column.type, each.proven) for each in settled if each.proven}
    for column, _, assumed in settled if proven else ():
        if assumed and any(kind == column.type and other != assumed for kind, other in proven):
            cells, option = ("numbers such as 1.234", "decimal") if column.type == "number" else ("dates", "date_order")
            raise InvalidInput(
                f"Column '{column.name}' has {cells} that can be read in two ways, and other columns are not written "
                f"as in training; set `{option}`."
            )


def _describe_changes(settled: Sequence[_Settled]) -> list[Notice]:
    names: dict[str, list[str]] = {}
    for column, proven, _ in settled:
        if proven:
            how = {".": "decimal points", ",": "decimal commas"}.get(proven) or _ORDERS[proven]
            names.setdefault(how, []).append(column.name)
    return [notices.OTHER_CONVENTION(how=how, columns=_listed(found)) for how, found in names.items()]


def _listed(names: Sequence[str]) -> str:
    return places("column", [f"'{name}'" for name in names])

"""What is learned of a column as its cells stream by: its profile, and the clues to its type."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.tables.decoding.categories import fold
from service.tables.decoding.cell_arrays import Converted, spread
from service.tables.decoding.cells import clean, read_cell
from service.tables.decoding.dates import write_date
from service.tables.decoding.numerals import CLOCK, LARGEST_EXACT_INTEGER, SHORT_CLOCK, is_limit, write_number
from service.tables.inference.centuries import first_year_for_full
from service.tables.inference.clues import TypeClues
from service.tables.inference.distinct_counts import DistinctCounter
from service.tables.row_lists import ROWS_NAMED
from service.tables.schema import MAX_CLASSES, MAX_VALUES_SHOWN, Column, ColumnProfile

SAMPLE_SIZE = 96
_MAX_COUNTED = 300  # spellings; several may be one class
_MAX_REMEMBERED = 1000
_TOP = 10


class ColumnStatistics:
    def __init__(self, column: Column) -> None:
        self.column = column
        self.rows = self.present = self.strays = self._sampled = 0
        self.stray_rows: list[int] = []
        self.stray_words: Counter[str] = Counter()
        self._counts: Counter[str] | None = Counter()  # of every text, while there are few
        self._common: Counter[str] = Counter()
        self._sample: list[str] = []
        self._telling: set[str] = set()  # rare spellings that a sample would miss
        self._distinct = DistinctCounter()
        self._range: tuple[Any, Any] | None = None
        self._whole = column.type == "number" and column.unit not in (CLOCK, SHORT_CLOCK)
        self._some_times: list[int] = []
        self._characters = 0

    def add(self, converted: Converted) -> None:
        cells, values, misfits, unusual = converted
        if len(misfits):
            self.strays += len(misfits)
            self.stray_rows += (misfits[: ROWS_NAMED - len(self.stray_rows)] + self.rows + 1).tolist()
            if len(self.stray_words) < _MAX_REMEMBERED:
                words = _count(cells.take(misfits), _MAX_REMEMBERED)
                self.stray_words.update(words)
        if self._counts is not None:
            many = has_many_values(cells)
            self._counts.update({} if many else _count(cells, _MAX_COUNTED + 1))
            if many or len(self._counts) > _MAX_COUNTED:
                # A sample of a column that is mostly zeros would not show how varied the rest is.
                self._telling.update(islice(self._counts, SAMPLE_SIZE // 4))
                self._counts = None
        self.rows += len(cells)
        if values.null_count:
            cells, values = cells.filter(values.is_valid()), values.drop_null()
        if not len(values):
            return
        self.present += len(values)
        if self.column.type in ("category", "text"):
            self._add_texts(values)
        else:
            self._add_numbers(cells, values)
        if pa.types.is_string(cells.type) or self.present >= 4 * self._sampled:
            self._add_sample(cells, unusual)

    def _add_sample(self, cells: pa.Array, unusual: Sequence[str]) -> None:
        """The cells since the last call get their share of the sample, at the cost of the earlier ones."""
        fresh = spread(cells, -(-SAMPLE_SIZE * (self.present - self._sampled) // self.present))
        self._sampled = self.present
        if pa.types.is_floating(cells.type):
            fresh = [_without_mark(text) for text in fresh]
        elif self.column.type in ("number", "datetime"):
            self._remember([*fresh, *unusual])
        self._sample = _thin(self._sample, SAMPLE_SIZE - len(fresh)) + fresh

    def _add_texts(self, values: pa.Array) -> None:
        counts = values.value_counts()
        self._distinct.add_texts(counts.field(0))
        self._characters += pc.sum(pc.binary_length(values)).as_py()
        top = counts.take(np.argsort(-counts.field(1).to_numpy(), kind="stable")[: 10 * _TOP])
        self._common.update(dict(zip(top.field(0).to_pylist(), top.field(1).to_pylist(), strict=True)))
        self._common = Counter(dict(self._common.most_common(_MAX_COUNTED)))

    def _add_numbers(self, cells: pa.Array, values: pa.Array) -> None:
        numbers = (values.view(pa.int64()) if self.column.type == "datetime" else values).to_numpy()
        self._distinct.add_numbers(numbers)
        if self.column.type == "datetime":
            self._some_times += numbers[:: len(numbers) // _TOP + 1].tolist()
        low, high = numbers.min().item(), numbers.max().item()
        self._range = (min(low, self._range[0]), max(high, self._range[1])) if self._range else (low, high)
        self._whole = self._whole and bool((numbers == np.floor(numbers)).all())
        if self._whole and self._counts is None and pa.types.is_string(cells.type):
            zero_first = pc.starts_with(pc.ascii_ltrim_whitespace(cells), "0").to_numpy(zero_copy_only=False)
            codes = (zero_first & (numbers != 0)) | (np.abs(numbers) >= LARGEST_EXACT_INTEGER)
            self._remember(cells.take(np.flatnonzero(codes)[:_TOP]).to_pylist())

    def _remember(self, texts: list[str]) -> None:
        """Keeps a few texts of each shape, a shape being what is left of a text when all digits look alike."""
        if self.column.type == "datetime":
            self._telling.update(_thin(texts, SAMPLE_SIZE if len(self._telling) < _MAX_REMEMBERED else _TOP))
        elif len(self._telling) < _MAX_REMEMBERED:
            self._telling.update({text.translate(_DIGITS_ALIKE): text for text in texts}.values())

    def clues(self) -> TypeClues:
        if self._counts is not None:
            return TypeClues(self._counts.items(), self.column.gap_words)
        weights: list[tuple[str, float]] = [(text, self.present / len(self._sample)) for text in self._sample]
        weights += [(text, 1) for text in sorted(self._telling)]
        weights += [(text, n * self.strays / self.stray_words.total()) for text, n in self.stray_words.items()]
        if self.column.type == "category" and self.present < self.rows:
            weights.append(("NA", 0))  # the missing values may have been spelled so
        return TypeClues(weights, self.column.gap_words)

    def merged_spellings(self) -> tuple[str, ...]:
        """The commonest spelling of each category, if some differ only in case or spacing."""
        counts = self._value_counts() or {}
        commonest = {fold(text): text for text in sorted(counts, key=lambda text: (counts[text], text))}
        merges = len(counts) - len(commonest)
        # Where case tells short codes apart (AA, Aa, aa; a to z and A to Z), it is no slip.
        telling = all(len(text) <= 2 for text in counts) and (len(commonest) == 1 or merges > _TOP)
        return tuple(sorted(commonest.values())) if merges and not telling and len(commonest) <= MAX_CLASSES else ()

    def _value_counts(self) -> dict[str, int] | None:
        """The count of each value in order, under its commonest spelling."""
        if self._counts is None:
            return None
        spellings: dict[Any, str] = {}
        counts: Counter[Any] = Counter()
        for text, count in self._counts.most_common():
            if text not in self.stray_words and (value := read_cell(text, self.column)) is not None:
                spellings.setdefault(value, value if isinstance(value, str) else clean(text))
                counts[value] += count
        numeric = all(isinstance(value, str) and value.removeprefix("-").isdecimal() for value in counts)
        order = sorted(counts, key=lambda value: (float(value), value) if numeric else value)
        return {spellings[value]: counts[value] for value in order}

    def profile(self, *, may_be_text: bool) -> ColumnProfile:
        column, distinct = self.column, min(self._distinct.count(), self.present)
        counts = self._value_counts() if distinct <= MAX_CLASSES else None
        found: dict[str, Any] = {"missing": self.rows - self.present, "distinct": distinct, "spellings": ()}
        strays = islice(map(clean, self.stray_words), _MAX_REMEMBERED)
        found["gap_words"] = tuple(dict.fromkeys((*column.gap_words, *strays)))
        if counts is not None:
            found |= {"spellings": tuple(counts), "values": counts if distinct <= MAX_VALUES_SHOWN else None}
        if self._range and column.type == "datetime":
            found |= {"minimum": write_date(self._range[0]), "maximum": write_date(self._range[1])}
            years = [int(write_date(time)[:4]) for time in self._some_times]
            found["first_year"] = column.first_year or first_year_for_full(column.name, years)
        elif self._range:
            low, high = self._range
            shares = column.shares or (not column.unit and 0 <= low < high <= 1)
            found |= {"minimum": low, "maximum": high, "whole": self._is_whole(), "shares": shares}
        elif column.type == "category" and may_be_text and self._is_text(distinct):
            found["type"] = "text"
        elif column.type == "category":
            found["top"] = [text for text, _ in self._common.most_common(_TOP)]
        return ColumnProfile(**column.model_dump() | found)

    def _is_whole(self) -> bool:
        """`4+` is stored as 4 but is not that number, so it must not be matched to the category `4`."""
        texts = (text for text in self._counts or self._telling if text not in self.stray_words)
        return self._whole and not any(is_limit(text.strip()) for text in texts)

    def _is_text(self, distinct: int) -> bool:
        near_unique = distinct >= 20 and distinct >= 0.9 * self.present
        sentences = self._characters > 30 * self.present and sum(t.count(" ") for t in self._sample) > 4 * len(
            self._sample
        )
        return near_unique or (sentences and distinct > max(MAX_CLASSES, 0.2 * self.present))


_DIGITS_ALIKE = str.maketrans("0123456789", "1" * 10)


def has_many_values(cells: pa.Array) -> bool:
    """Whether the first cells alone have too many values for each to be counted."""
    return len(cells[: 2 * _MAX_COUNTED].unique()) > _MAX_COUNTED


def _without_mark(number: str) -> str:
    """`15e-1` for `1.5`. A number whose text is gone must not be taken as proof of a decimal mark."""
    mantissa, _, exponent = number.partition("e")
    whole, _, fraction = mantissa.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}" if fraction else number


def _count(cells: pa.Array, limit: int) -> dict[str, int]:
    counts = cells.drop_null().value_counts()[:limit]
    texts = (
        map(write_number, counts.field(0).to_pylist())
        if pa.types.is_floating(cells.type)
        else counts.field(0).cast(pa.string()).to_pylist()
    )
    return dict(zip(texts, counts.field(1).to_pylist(), strict=True))


def _thin(texts: list[str], size: int) -> list[str]:
    return texts if len(texts) <= size else [texts[i // size] for i in range(0, size * len(texts), len(texts))]

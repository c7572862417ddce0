"""From typed cells to the matrix that the algorithms take. Training and prediction share it.

The matrix has a column for each feature. A date's first part takes that column, and its other parts and the
differences between dates come last. A text's first score takes its column, and with several classes the other scores
follow the features.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from service.algorithms.matrix import Matrix
from service.algorithms.predictors.base import require
from service.algorithms.text.text_model import TextModel, TextScorer
from service.native.arrays import Floats, Ints
from service.tables import Column
from service.tables.decoding.categories import Matcher, category_matcher
from service.tables.lone_cells import read_alone

MAX_CATEGORIES = 200_000
MOST_PAIRED_DATES = 5
DAY = 86_400
MAX_SECONDS = 1e15  # beyond any date, but epoch numbers can be anything
CHUNK_CELLS = 500_000

DatePart = Literal["instant", "month", "day", "weekday", "hour"]
DATE_PARTS: tuple[DatePart, ...] = ("instant", "month", "day", "weekday", "hour")


class Feature(BaseModel):
    column: Column
    categories: list[str] | None = None  # by falling frequency; a value's place is its code
    parts: tuple[DatePart, ...] = Field((), max_length=len(DATE_PARTS))  # of a date, or of epoch numbers
    ticks_per_second: float = Field(1.0, ge=1, le=1e9)  # of epoch numbers
    text: TextModel | None = None  # a text column of format 1 has categories instead

    def check(self) -> None:
        if self.text is not None:
            require(self.column.type == "text" and self.categories is None and not self.parts, "feature")
            self.text.check()
        else:
            require((self.categories is None) == (self.column.type in ("number", "datetime")), "feature")
            require(self.categories is None or not self.parts, "feature")


class Cells(NamedTuple):
    """A few rows on their way to the matrix."""

    rows: list[list[float | None]]
    unseen: list[str]  # the columns that held an unseen category


def bare_feature(column: Column) -> Feature:
    if column.type == "text":
        return Feature(column=column, text=TextModel.blank())
    return Feature(column=column, parts=DATE_PARTS if column.type == "datetime" else ())


def learn_feature(column: Column, cells: pa.ChunkedArray) -> Feature:
    if column.type != "category":
        return bare_feature(column)
    counted = pa.Table.from_struct_array(pc.value_counts(cells.drop_null().cast(pa.string())))
    commonest = counted.sort_by([("counts", "descending"), ("values", "ascending")])["values"][:MAX_CATEGORIES]
    return Feature(column=column, categories=commonest.to_pylist())


def as_numbers(cells: pa.ChunkedArray, categories: pa.Array | None = None) -> Floats:
    """Numbers as they are, times as seconds, and categories as codes. A missing value or an unseen category is NaN."""
    if categories is not None:
        cells = pc.index_in(cells.cast(pa.string()), value_set=categories)
    if pa.types.is_timestamp(cells.type):
        return np.asarray(cells.cast(pa.int64()).to_numpy() / 1e6)
    return np.asarray(cells.to_numpy(), np.float64)


class _Codes:
    """A category's code. A column of many categories does not list them for the decoder, so they are matched here."""

    def __init__(self, feature: Feature) -> None:
        self._categories = feature.categories or []
        self._is_matched = bool(feature.column.spellings)
        self._array = pa.array(self._categories, pa.string())
        self._known = {value: code for code, value in enumerate(self._categories)}

    @cached_property
    def _match(self) -> Matcher:
        return category_matcher(self._categories)

    def of(self, text: str) -> int | None:
        code = self._known.get(text)
        return code if code is not None or self._is_matched else self._known.get(self._match(text))

    def of_all(self, cells: pa.ChunkedArray) -> Floats:
        codes = pc.index_in(cells, value_set=self._array)
        if codes.null_count > cells.null_count and not self._is_matched:
            others = cells.filter(codes.is_null()).drop_null().unique()
            matched = pa.array(map(self.of, others.to_pylist()), pa.int32())
            codes = pc.coalesce(codes, matched.take(pc.index_in(cells, value_set=others)))
        return as_numbers(codes)


class Encoder:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = list(features)
        self.columns = [feature.column for feature in features]
        self._dates = [index for index, feature in enumerate(features) if feature.parts]
        self._later_parts = [(date, part) for date in self._dates for part in features[date].parts[1:]]
        self._date_pairs = list(combinations(self._dates[:MOST_PAIRED_DATES], 2))
        texts = {index: feature.text for index, feature in enumerate(features) if feature.text}
        self.texts = list(texts)
        later_scores = [index for index, text in texts.items() for _ in range(1, text.width)]
        self.owners = [*range(len(features)), *later_scores]  # the feature of each column that is read, not derived
        self.width = len(self.owners) + len(self._later_parts) + len(self._date_pairs)
        self._scorers = {index: (TextScorer(text), self.columns_of(index)) for index, text in texts.items()}
        self._cell_plan = [
            (
                feature.column.name,
                float if feature.column.type == "number" and not feature.column.gap_words else None,  # needs no parsing
                feature.column,
                None if feature.categories is None else _Codes(feature),
            )
            for feature in features
        ]

    @property
    def levels(self) -> Ints:
        counts = [len(feature.categories or ()) for feature in self.features]
        return np.pad(counts, (0, self.width - len(counts)))

    @property
    def chunk_rows(self) -> int:
        """How many rows to score at once, so that memory stays bounded."""
        return max(CHUNK_CELLS // self.width, 512)

    def columns_of(self, feature: int) -> list[int]:
        """The columns of the matrix that depend on a feature."""
        if feature in self.texts:
            return [column for column, owner in enumerate(self.owners) if owner == feature]
        if feature not in self._dates:
            return [feature]
        sources = [*((date,) for date, _ in self._later_parts), *self._date_pairs]
        return [feature, *(len(self.owners) + index for index, used in enumerate(sources) if feature in used)]

    def read_table(self, table: pa.Table) -> tuple[Matrix, list[str]]:
        """The matrix as `derive` takes it, and the names of the columns that held an unseen category."""
        x, unseen = np.empty((table.num_rows, self.width), order="F"), []
        for index, (name, _, _, codes) in enumerate(self._cell_plan):
            cells = table[name]
            if index in self._scorers:
                scorer, columns = self._scorers[index]
                x[:, columns] = scorer.of_all(cells)
                continue
            x[:, index] = as_numbers(cells) if codes is None else codes.of_all(cells)
            if codes is not None and np.isnan(x[:, index]).sum() > cells.null_count:
                unseen.append(name)
        return x, unseen

    def read_rows(self, rows: Sequence[Mapping[str, object]]) -> Cells:
        """Encode a few JSON rows without Arrow's fixed costs. A LookupError or ValueError says to use a table."""
        encoded, unseen = [], []
        for row in rows:
            values: list[Any] = []
            for name, ready, column, codes in self._cell_plan:
                value = row[name]
                if type(value) is not ready:
                    value = read_alone(value, column)
                    if codes is not None and isinstance(value, str):
                        value = codes.of(value)
                        if value is None and name not in unseen:
                            unseen.append(name)
                values.append(value)
            encoded.append(values)
        if self._scorers:
            self._score_texts(encoded)
        return Cells(encoded, unseen)

    def _score_texts(self, rows: list[list[Any]]) -> None:
        """In place. Features come in order, so their later scores do too."""
        for index, (scorer, _) in self._scorers.items():
            scores = scorer.of(pa.array([row[index] for row in rows], pa.large_string()))
            for row, (first, *later) in zip(rows, scores.tolist(), strict=True):
                row[index] = first
                row.extend(later)

    def encode_cells(self, parts: Sequence[Cells]) -> Matrix:
        rows: list[Any] = [row for part in parts for row in part.rows]
        x = np.empty((len(rows), self.width), order="F")
        x[:, : len(self.owners)] = rows  # None becomes NaN
        return self.derive(x)

    def derive(self, x: Matrix) -> Matrix:
        """In place, turn the features' own values into what the model sees."""
        if not self._dates:
            return x
        seconds = {date: x[:, date] / self.features[date].ticks_per_second for date in self._dates}
        firsts = [(date, (date, self.features[date].parts[0])) for date in self._dates]
        for index, (date, part) in [*firsts, *enumerate(self._later_parts, start=len(self.owners))]:
            x[:, index] = _date_part(seconds[date], part)
        for index, (earlier, later) in enumerate(self._date_pairs, start=self.width - len(self._date_pairs)):
            x[:, index] = (seconds[later] - seconds[earlier]) / DAY
        return x


def _date_part(seconds: Floats, part: DatePart) -> Floats:
    if part == "instant":
        return seconds
    if part == "hour":
        return seconds % DAY / 3600
    if part == "weekday":
        return (seconds // DAY + 3) % 7
    day = (np.nan_to_num(seconds).clip(-MAX_SECONDS, MAX_SECONDS) // DAY).astype(np.int64).astype("datetime64[D]")
    month = day.astype("datetime64[M]")
    counted = month.astype(np.int64) % 12 if part == "month" else (day - month).astype(np.int64)
    return np.where(np.isnan(seconds), np.nan, counted)

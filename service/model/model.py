"""A trained model: typed rows in, probabilities and labels out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from service import notices
from service.algorithms.matrix import Matrix
from service.algorithms.predictors.base import ArrayStore, Predictor
from service.errors import InvalidInput
from service.model.card import ModelCard
from service.model.encoding import Cells, Encoder
from service.model.out_of_fold import OutOfFold
from service.model.report import Report
from service.native.arrays import Floats, Ints
from service.native.threads import in_threads
from service.notices import Notice
from service.tables import Column, Decoded, parse_records

FEW_ROWS = 100  # up to here, encoding cell by cell beats building a table
BYTES_PER_CATEGORY = 200


def _warnings(unseen_in: Iterable[str]) -> list[Notice]:
    return [notices.UNSEEN_CATEGORY(column=name) for name in unseen_in]


class Prediction(NamedTuple):
    values: Floats  # a column for each class, or one of predicted numbers
    labels: list[str] | None
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class Model:
    card: ModelCard
    encoder: Encoder
    predictor: Predictor
    typical_row: Floats  # the median or commonest code in training, of each column that the encoder reads
    report: Report | None = None
    out_of_fold: OutOfFold | None = None

    @property
    def columns(self) -> list[Column]:
        return self.encoder.columns

    @cached_property
    def nbytes(self) -> int:
        arrays: ArrayStore = {}
        texts = (feature.text for feature in self.encoder.features)
        for part in filter(None, (self.predictor, self.out_of_fold, *texts)):
            part.model_dump(context=arrays)
        return sum(array.nbytes for array in arrays.values()) + BYTES_PER_CATEGORY * int(self.encoder.levels.sum())

    def score(self, x: Matrix) -> Floats:
        """Every prediction passes through here, so none that is not a number can reach a reply."""
        values = np.ascontiguousarray(self.predictor.predict(x))
        if not np.isfinite(values).all():
            raise InvalidInput("The model's arithmetic overflows on these rows; look for extreme values, or retrain.")
        return values

    def predict_rows(self, rows: Sequence[Mapping[str, object]], threads: int = 1) -> Prediction:
        if cells := self.read_few(rows):
            return self.predict_cells([cells])[0]
        return self.predict_decoded(parse_records(rows, self.columns), threads)

    def read_few(self, rows: Sequence[Mapping[str, object]]) -> Cells | None:
        """None if the rows need the table parser, which matches names loosely and can say which row is at fault."""
        try:
            return self.encoder.read_rows(rows) if 0 < len(rows) <= FEW_ROWS else None
        except (LookupError, TypeError, ValueError):
            return None

    def predict_cells(self, parts: Sequence[Cells]) -> list[Prediction]:
        """A prediction for each part, from one pass through the model."""
        values = self.score(self.encoder.encode_cells(parts))
        labels, predictions, end = self._labels(values), [], 0
        for rows, unseen in parts:
            start, end = end, end + len(rows)
            predictions.append(Prediction(values[start:end], labels and labels[start:end], _warnings(unseen)))
        return predictions

    def predict_decoded(self, rows: Decoded, threads: int = 1) -> Prediction:
        prediction = self.predict_table(rows.table, threads)
        return prediction._replace(warnings=prediction.warnings + rows.warnings)

    def predict_table(self, table: pa.Table, threads: int = 1) -> Prediction:
        def predict_chunk(start: int) -> tuple[Floats, list[str]]:
            x, unseen = self.encoder.read_table(table.slice(start, self.encoder.chunk_rows))
            return self.score(self.encoder.derive(x)), unseen

        starts = range(0, max(table.num_rows, 1), self.encoder.chunk_rows)
        chunks, unseen = zip(*in_threads(predict_chunk, starts, min(threads, len(starts))), strict=True)
        values, names = np.concatenate(chunks), dict.fromkeys(name for chunk in unseen for name in chunk)
        return Prediction(values, self._labels(values), _warnings(names))

    def decide(self, probabilities: Matrix) -> Ints:
        """The index of each row's label."""
        if self.card.threshold is None:
            return np.asarray((probabilities * np.array(self.card.label_weights)).argmax(axis=1))
        is_positive = probabilities[:, self.positive] >= self.card.threshold
        return (is_positive if self.positive else ~is_positive).astype(np.int64)

    @cached_property
    def positive(self) -> int:
        """The positive label's place among two classes."""
        return int(self.card.classes is not None and self.card.classes[1] == self.card.positive_label)

    def _labels(self, values: Floats) -> list[str] | None:
        classes = self.card.classes
        return None if classes is None else [classes[index] for index in self.decide(values).tolist()]

"""A linear model of a text's terms, as data, and the scores that it gives."""

from typing import Annotated

import numpy as np
import pyarrow as pa

from service.algorithms.predictors.base import FloatVector, SingleTable, StoredData, finite, require, stored_array
from service.algorithms.text.batches import in_batches
from service.algorithms.text.terms import Hashes, Terms, Vocabulary, hash_terms
from service.native.arrays import Floats, Ints, Singles
from service.native.jit import kernel

MAX_SCORES = 20  # for one text


class TextModel(StoredData):
    """A score is the intercept, plus the sum of the terms' weights over the Euclidean length of their scales."""

    hashes: Annotated[Hashes, *stored_array(np.uint32, 1)]
    scales: Annotated[Singles, *stored_array(np.float32, 1)]
    weights: SingleTable  # terms by scores
    intercepts: FloatVector

    @classmethod
    def blank(cls) -> "TextModel":
        none = np.zeros(0, np.float32)
        return cls(hashes=np.zeros(0, np.uint32), scales=none, weights=none.reshape(0, 1), intercepts=np.zeros(1))

    @property
    def width(self) -> int:
        return len(self.intercepts)

    def check(self) -> None:
        require(1 <= self.width <= MAX_SCORES and self.weights.shape == (len(self.hashes), self.width), "text model")
        require(self.scales.shape == self.hashes.shape and (self.hashes[1:] > self.hashes[:-1]).all(), "terms")
        require(finite(self.scales, self.weights, self.intercepts), "text model")

    def score(self, places: Terms, rows: Ints) -> Floats:
        """Of some rows, whose terms are given as places in `hashes`."""
        return _score(places.starts, places.values, rows, self.scales, self.weights, self.intercepts)

    def pruned(self) -> "TextModel":
        """Without the terms that count for nothing."""
        used = self.scales > 0
        return self.model_copy(update={name: getattr(self, name)[used] for name in ("hashes", "scales", "weights")})


class TextScorer:
    """Texts in, and rows by scores out. A missing text has missing scores."""

    def __init__(self, model: TextModel) -> None:
        self._model, self._vocabulary = model, Vocabulary(model.hashes)

    def of(self, texts: pa.Array) -> Floats:
        scores = self._model.score(self._vocabulary.find(hash_terms(texts)), np.arange(len(texts)))
        if texts.null_count:
            scores[texts.is_null().to_numpy(zero_copy_only=False)] = np.nan
        return scores

    def of_all(self, cells: pa.ChunkedArray) -> Floats:
        scores = np.empty((len(cells), self._model.width))
        for rows, texts in in_batches(cells):
            scores[rows] = self.of(texts)
        return scores


@kernel
def _score(starts: Ints, places: Hashes, rows: Ints, scales: Singles, weights: Singles, intercepts: Floats) -> Floats:
    scores = np.empty((len(rows), len(intercepts)))
    for index, row in enumerate(rows):
        length = 0.0
        for entry in range(starts[row], starts[row + 1]):
            length += np.float64(scales[places[entry]]) ** 2
        for output in range(len(intercepts)):
            total = 0.0
            for entry in range(starts[row], starts[row + 1]):
                total += weights[places[entry], output]
            scores[index, output] = intercepts[output] + (total / np.sqrt(length) if length else 0.0)
    return scores

"""Score a column of texts for training, so that no score has seen a label that it must not.

Each fold of a job gets its own version of the scores, from the labels of its training rows alone. Those rows are scored
by inner folds, and its test rows by a model of them all, as new rows are by the model of the whole table.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from service.algorithms.samples import Samples
from service.algorithms.splits import Fold
from service.algorithms.text.batches import in_batches
from service.algorithms.text.corpus import Corpus
from service.algorithms.text.terms import hash_terms
from service.algorithms.text.text_model import TextModel
from service.native.arrays import Flags, Floats, Ints
from service.native.threads import in_threads

INNER_FOLDS = 5
UNSCORED = -1


class CrossFitted(NamedTuple):
    model: TextModel  # of all rows
    scores: Floats  # versions by rows by scores: one for each fold, and last the one for a fit on all rows


class TextFolds:
    """Which rows teach each text model, and which model scores each row in each version."""

    def __init__(self, samples: Samples, folds: Sequence[Fold], seed: int) -> None:
        self._samples, self._seed, self._shared = samples, seed, samples.folds(INNER_FOLDS, seed)
        self._models: dict[bytes, int] = {}  # by their teachers, a bit for each row
        self._scorers = np.full((len(folds) + 1, len(samples)), UNSCORED, np.int16)
        everything = np.arange(len(samples))
        self._final = self._model_of(everything)
        for version, outer in enumerate([*folds, Fold(everything, everything[:0])]):
            for train, test in [outer, *self._inner_folds(outer.train)]:
                self._scorers[version, test] = self._model_of(train)

    def cross_fit(self, cells: pa.ChunkedArray, weights: Floats, threads: int) -> CrossFitted:
        """A row that no model may score, as in the first period, gets zero, which says nothing."""
        corpus = Corpus(cells, self._samples, weights, self._seed)

        def fit(teachers: bytes) -> TextModel:
            return corpus.fit(np.unpackbits(np.frombuffer(teachers, np.uint8)).view(np.bool_))

        def score(batch: tuple[slice, pa.Array]) -> None:
            rows, texts = batch
            places = corpus.vocabulary.find(hash_terms(texts))
            for scorers, version in zip(self._scorers[:, rows], scores[:, rows], strict=True):
                for scorer in np.unique(scorers[scorers != UNSCORED]):
                    own = np.flatnonzero(scorers == scorer)
                    version[own] = models[scorer].score(places, own)

        models, scores = in_threads(fit, self._models, threads), np.zeros((*self._scorers.shape, corpus.width))
        in_threads(score, in_batches(cells), threads)
        scores[:, cells.is_null().to_numpy()] = np.nan
        return CrossFitted(models[self._final].pruned(), scores)

    def _inner_folds(self, rows: Ints) -> Iterator[Fold]:
        samples = self._samples
        if samples.ties.times is not None:  # an early fold needs shorter periods than the table's
            for train, test in samples.ties.take(rows).folds(samples.labels[rows], INNER_FOLDS, self._seed):
                yield Fold(rows[train], rows[test])
            return
        # Where these are the job's own folds, two of them share each model, which halves the fits.
        is_inside = self._flags(rows)
        for train, test in self._shared:
            if is_inside[test].any():
                yield Fold(train[is_inside[train]], test[is_inside[test]])

    def _model_of(self, teachers: Ints) -> int:
        return self._models.setdefault(np.packbits(self._flags(teachers)).tobytes(), len(self._models))

    def _flags(self, rows: Ints) -> Flags:
        flags = np.zeros(len(self._samples), np.bool_)
        flags[rows] = True
        return flags

"""Learn a table's text features, and give each fold its own version of their scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from service import notices
from service.algorithms.matrix import Columns
from service.algorithms.samples import Samples
from service.algorithms.splits import Fold
from service.algorithms.text.batches import take_texts
from service.algorithms.text.cross_fitting import TextFolds
from service.native.arrays import Floats
from service.training.preparation.training_table import TrainingTable


class TextScores(NamedTuple):
    columns: list[int]  # of the matrix
    by_fold: Floats  # folds by rows by those columns

    def applied(self, samples: Samples, fold: int | None) -> Samples:
        """The matrix is copied, so keep the result for as long as the fit."""
        if fold is None or not self.columns:
            return samples
        x = samples.x_of(np.arange(len(samples)))
        x[:, self.columns] = self.by_fold[fold]
        return replace(samples, cells=Columns(x))


def with_text_scores(table: TrainingTable, folds: Sequence[Fold], threads: int) -> tuple[TrainingTable, TextScores]:
    """The table's encoder gets the text models of all rows, and its matrix the scores for a fit on all rows."""
    if not table.encoder.texts:
        return table, TextScores([], np.zeros(0))
    text_folds, features, scores = TextFolds(table.samples, folds, table.setup.seed), [], []
    for feature in (table.encoder.features[index] for index in table.encoder.texts):
        cells = take_texts(table.source.table[feature.column.name], table.target.rows)
        fitted = text_folds.cross_fit(cells, table.weights, threads)
        features.append(feature.model_copy(update={"text": fitted.model}))
        scores.append(fitted.scores)
        if not len(fitted.model.hashes):
            table = table.with_warning(notices.NO_TERMS(column=feature.column.name))
    table, versions = table.with_features(features, []), np.concatenate(scores, axis=2)
    columns = table.matrix_columns([feature.column.name for feature in features])
    table.x[:, columns] = versions[-1]
    return table, TextScores(columns, versions[:-1])

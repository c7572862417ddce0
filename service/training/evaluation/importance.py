"""Permutation importance by the user's own columns, on a sample of each fold's held-out rows."""

from collections.abc import Callable

import numpy as np

from service.algorithms.matrix import Columns, Matrix
from service.algorithms.samples import Samples
from service.model.report import Importance
from service.native.arrays import Floats, Ints
from service.training.preparation.prepared_data import PreparedData

PROBES = 20_000  # rows times features, over all folds
PROBED_ROWS = (16, 400)  # in a fold
BATCH_CELLS = 2_000_000
MAX_FEATURES = 5_000  # the work grows with their square, so a wider table gets no ranking


def probed_rows(prepared: PreparedData, fold: int) -> tuple[Ints, Ints]:
    """About equally many held-out rows of each class, and for each a random one that lends it its values."""
    test, labels = prepared.folds[fold].test, prepared.samples.labels
    rng = np.random.default_rng([prepared.request.seed, fold])
    size = np.clip(PROBES // len(prepared.encoder.features) // len(prepared.folds), *PROBED_ROWS)
    by_class = [test[labels[test] == label] for label in np.unique(labels[test])]
    count = max(size // len(by_class), 1)
    if not prepared.is_sample:
        rows = np.concatenate([rng.permutation(own)[:count] for own in by_class])
        return rows, rng.choice(test, len(rows))

    def by_weight(own: Ints, count: int) -> Ints:  # since a sample has more than its share of hard rows
        return rng.choice(own, count, p=prepared.weights[own] / prepared.weights[own].sum())

    rows = np.concatenate([by_weight(own, count) for own in by_class])
    return rows, by_weight(test, len(rows))


def all_probed_rows(prepared: PreparedData) -> Ints:
    """Fold after fold, as their probes are."""
    by_fold = (probed_rows(prepared, fold)[0] for fold in range(len(prepared.folds)))
    return np.concatenate([np.zeros(0, np.int64), *by_fold])


def probe(prepared: PreparedData, samples: Samples, fold: int, score: Callable[[Matrix], Floats]) -> Floats:
    """The probed rows' scores with each feature shuffled in turn, and last with none: features + 1, rows, outputs."""
    own, lent = (samples.x_of(rows) for rows in probed_rows(prepared, fold))
    n_features = len(prepared.encoder.features) if len(prepared.encoder.features) <= MAX_FEATURES else 0
    scores = np.repeat(score(own)[None], n_features + 1, axis=0)
    differs = (own != lent) & ~(np.isnan(own) & np.isnan(lent))  # in a sparse table most swaps change nothing
    step = max(BATCH_CELLS // own.size, 1)
    for start in range(0, n_features, step):
        offsets, rows = np.nonzero(differs[:, start : min(start + step, n_features)].T)
        batch = Columns(own, rows).gathered()
        for offset in np.unique(offsets):
            lines, columns = np.flatnonzero(offsets == offset)[:, None], prepared.encoder.columns_of(start + offset)
            batch[lines, columns] = lent[rows[lines], columns]
        scores[start + offsets, rows] = score(batch)
    return scores


def rank_features(prepared: PreparedData, outputs: Floats) -> list[Importance]:
    """From the final outputs for all folds' probes: log loss with the classes weighted equally, or squared error."""
    rows = all_probed_rows(prepared)
    labels = prepared.samples.labels[rows]
    if prepared.classes:
        losses = -np.log(outputs[:, np.arange(len(rows)), labels] + 1e-9)
    else:
        losses = (outputs[:, :, 0] - prepared.samples.y[rows]) ** 2
    rises = ((losses[:-1] - losses[-1]) / np.bincount(labels)[labels]).sum(axis=1).clip(0)
    shares = rises / (rises.sum() or 1.0)
    columns = prepared.encoder.columns
    return [Importance(name=columns[i].name, importance=shares[i]) for i in np.argsort(-shares, kind="stable")]

"""Permutation importance by the user's own columns, on a sample of each fold's held-out rows."""

from collections.abc import Callable

import numpy as np

from service.algorithms.arrays import Columns, Floats, Ints, Matrix
from service.model.report import Importance
from service.training.problem import Problem

PROBES = 20_000  # rows times features, over all folds
PROBED_ROWS = (16, 400)  # in a fold
BATCH_CELLS = 2_000_000
MAX_FEATURES = 5_000  # the work grows with their square, so a wider table gets no ranking


def probed_rows(problem: Problem, fold: int) -> tuple[Ints, Ints]:
    """About equally many held-out rows of each class, and for each a random one that lends it its values."""
    test, labels = problem.folds[fold].test, problem.samples.labels
    rng = np.random.default_rng([problem.request.seed, fold])
    size = np.clip(PROBES // len(problem.encoder.features) // len(problem.folds), *PROBED_ROWS)
    present = np.unique(labels[test])
    rows = np.concatenate([rng.permutation(test[labels[test] == k])[: max(size // len(present), 1)] for k in present])
    return rows, rng.choice(test, len(rows))


def all_probed_rows(problem: Problem) -> Ints:
    """Fold after fold, as their probes are."""
    by_fold = (probed_rows(problem, fold)[0] for fold in range(len(problem.folds)))
    return np.concatenate([np.zeros(0, np.int64), *by_fold])


def probe(problem: Problem, fold: int, score: Callable[[Matrix], Floats]) -> Floats:
    """The probed rows' scores with each feature shuffled in turn, and last with none: features + 1, rows, outputs."""
    own, lent = (problem.samples.x_of(rows) for rows in probed_rows(problem, fold))
    n_features = len(problem.encoder.features) if len(problem.encoder.features) <= MAX_FEATURES else 0
    scores = np.repeat(score(own)[None], n_features + 1, axis=0)
    differs = (own != lent) & ~(np.isnan(own) & np.isnan(lent))  # in a sparse table most swaps change nothing
    step = max(BATCH_CELLS // own.size, 1)
    for start in range(0, n_features, step):
        offsets, rows = np.nonzero(differs[:, start : min(start + step, n_features)].T)
        batch = Columns(own, rows).gathered()
        for offset in np.unique(offsets):
            lines, columns = np.flatnonzero(offsets == offset)[:, None], problem.encoder.columns_of(start + offset)
            batch[lines, columns] = lent[rows[lines], columns]
        scores[start + offsets, rows] = score(batch)
    return scores


def rank_features(problem: Problem, outputs: Floats) -> list[Importance]:
    """From the final outputs for all folds' probes: log loss with the classes weighted equally, or squared error."""
    rows = all_probed_rows(problem)
    labels = problem.samples.labels[rows]
    if problem.classes:
        losses = -np.log(outputs[:, np.arange(len(rows)), labels] + 1e-9)
    else:
        losses = (outputs[:, :, 0] - problem.samples.y[rows]) ** 2
    rises = ((losses[:-1] - losses[-1]) / np.bincount(labels)[labels]).sum(axis=1).clip(0)
    shares = rises / (rises.sum() or 1.0)
    columns = problem.encoder.columns
    return [Importance(name=columns[i].name, importance=shares[i]) for i in np.argsort(-shares, kind="stable")]

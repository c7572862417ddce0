"""From candidates' out-of-fold scores to one calibrated predictor, and figures that do not flatter it.

The blend and the calibrator are themselves learned from out-of-fold scores, so they are cross-fitted: each part of the
held-out rows is scored by a blend and a calibrator that were learned from other parts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from service.algorithms.calibration import align_calibrator, learn_calibrator
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.calibrated import Calibrated, Calibrator
from service.algorithms.rank_pooling import pool_by_rank
from service.model import Metrics, Report
from service.model.out_of_fold import OutOfFold
from service.model.validation_methods import MAX_FOLDS
from service.native.arrays import Flags, Floats
from service.training.blending import Blender, learn_blender
from service.training.evaluation.bootstrap import Bootstrap
from service.training.evaluation.curves import binned_means, class_curves
from service.training.evaluation.importance import all_probed_rows, rank_features
from service.training.evaluation.metrics import regression_metrics, score_metrics
from service.training.preparation.prepared_data import PreparedData

KEPT_CELLS = 400_000  # rows times classes that a model keeps exactly


class FittedCandidate(NamedTuple):
    predictor: Predictor  # from all rows
    prior: float
    out_of_fold: Floats  # the scores of the held-out rows, fold after fold
    probes: Floats  # see `importance.probe`
    in_sample: Floats  # the predictor's own scores of the probed rows
    unflattered: Floats | None = None  # stands in for `out_of_fold` in the figures, if a search chose by those scores

    @property
    def measured(self) -> Floats:
        return self.out_of_fold if self.unflattered is None else self.unflattered


class Assessment(NamedTuple):
    predictor: Predictor
    blend_weights: Floats
    metrics: Metrics | None = None
    report: Report | None = None
    out_of_fold: OutOfFold | None = None


class HeldOut:
    """The rows that were held out, fold after fold."""

    def __init__(self, prepared: PreparedData) -> None:
        self.prepared, samples = prepared, prepared.samples
        self.rows = np.concatenate([fold.test for fold in prepared.folds])
        self.y, self.labels, self.weights = samples.y[self.rows], samples.labels[self.rows], prepared.weights[self.rows]
        self.scored = prepared.cross_fit.scored
        ties = samples.ties.take(self.rows[self.scored])
        self.bootstrap = Bootstrap(self.weights[self.scored], ties.units, ties.times)

    def blender(self, candidates: Sequence[FittedCandidate], rows: Flags | slice = slice(None)) -> Blender:
        scores, priors = [each.out_of_fold[rows] for each in candidates], np.array([each.prior for each in candidates])
        return learn_blender(scores, self.y[rows], self.weights[rows], priors)

    def calibrator(self, scores: Floats, rows: Flags | slice = slice(None)) -> Calibrator:
        return learn_calibrator(scores[rows], self.labels[rows], self.weights[rows])

    def measure(self, outputs: Floats, ranking: Floats | None = None) -> Metrics:
        prepared, scored = self.prepared, self.scored
        if not prepared.classes:
            return regression_metrics(outputs[scored, 0], self.y[scored], self.bootstrap)
        ranking = outputs if ranking is None else ranking
        truth = self.labels[scored], prepared.classes, prepared.positive
        return score_metrics(ranking[scored], outputs[scored], *truth, self.bootstrap)


class _Probabilities(NamedTuple):
    """Of the held-out rows. Both come from cross-fitted blends, and they differ in the calibrator."""

    on_model_scale: Floats  # by the model's own, which saw every part; its threshold is chosen on these
    cross_fitted: Floats  # by one that did not see the row's part; these are judged as probabilities


def assess(held: HeldOut, candidates: Sequence[FittedCandidate]) -> Assessment:
    assess_task = _assess_classifier if held.prepared.classes else _assess_regression
    return assess_task(held, candidates, held.blender(candidates))


def _assess_regression(held: HeldOut, candidates: Sequence[FittedCandidate], blender: Blender) -> Assessment:
    scores = [each.measured for each in candidates]
    predictions = blender.apply(scores).copy()
    for teachers, own in held.prepared.cross_fit.turns():
        predictions[own] = held.blender(candidates, teachers).apply(scores)[own]
    scored, probes = held.scored, _blended_probes(candidates, blender)
    weights = held.weights[scored]
    report = Report(
        importance=rank_features(held.prepared, probes.reshape(candidates[0].probes.shape)),
        predicted_against_actual=binned_means(predictions[scored, 0], held.y[scored], weights, weights),
    )
    predictor = blender.wrap([each.predictor for each in candidates])
    return Assessment(predictor, blender.weights, held.measure(predictions), report)


def _assess_classifier(held: HeldOut, candidates: Sequence[FittedCandidate], blender: Blender) -> Assessment:
    prepared, scored = held.prepared, held.scored
    blended = blender.apply([each.out_of_fold for each in candidates])
    calibrator, probes = held.calibrator(blended), _blended_probes(candidates, blender)
    probabilities = _cross_fit(held, candidates, blended, calibrator)
    # With two classes a calibrator cannot reorder rows, so ranking by the model's own adds no bias, and less noise.
    ranking = probabilities.on_model_scale if len(prepared.classes) == 2 else probabilities.cross_fitted
    truth = held.labels[scored], held.weights[scored], prepared.classes, prepared.positive
    report = Report(
        importance=rank_features(prepared, calibrator.apply(probes).reshape(candidates[0].probes.shape)),
        curves=class_curves(ranking[scored], probabilities.cross_fitted[scored], *truth),
    )
    predictor = Calibrated(
        inner=blender.wrap([each.predictor for each in candidates]),
        calibrator=_aligned(prepared, calibrator, probes, blender.apply([each.in_sample for each in candidates])),
    )
    metrics = held.measure(probabilities.cross_fitted, ranking)
    return Assessment(predictor, blender.weights, metrics, report, _kept_rows(held, probabilities))


def _blended_probes(candidates: Sequence[FittedCandidate], blender: Blender) -> Floats:
    return blender.apply([each.probes.reshape(-1, each.probes.shape[-1]) for each in candidates])


def _cross_fit(
    held: HeldOut, candidates: Sequence[FittedCandidate], blended: Floats, calibrator: Calibrator
) -> _Probabilities:
    """A part that has nothing to learn from keeps the model's own blend and calibrator. It is not measured."""
    on_model_scale = calibrator.apply(blended)
    cross_fitted = on_model_scale.copy()
    for teachers, own in held.prepared.cross_fit.turns():
        scores = held.blender(candidates, teachers).apply([each.measured for each in candidates])
        on_model_scale[own] = calibrator.apply(scores[own])
        cross_fitted[own] = held.calibrator(scores, teachers).apply(scores[own])
    return _Probabilities(on_model_scale, cross_fitted)


def _aligned(prepared: PreparedData, calibrator: Calibrator, probes: Floats, in_sample: Floats) -> Calibrator:
    shares = np.bincount(prepared.samples.labels, prepared.weights) / prepared.weights.sum()
    out_of_fold = probes[-len(in_sample) :]  # the last probes have no column shuffled
    return align_calibrator(
        calibrator, out_of_fold, in_sample, prepared.samples.labels[all_probed_rows(prepared)], shares
    )


def _kept_rows(held: HeldOut, probabilities: _Probabilities) -> OutOfFold:
    """In a large table the easy rows are pooled, so that the model's file does not grow with it."""
    rows, n_classes = probabilities.on_model_scale.shape
    parts, teaches_from = cross_fit = held.prepared.cross_fit
    turns = parts if teaches_from is None else np.unique(parts * (MAX_FOLDS + 1) + teaches_from, return_inverse=True)[1]
    strata = turns * n_classes + held.labels
    most = rows if rows * n_classes <= KEPT_CELLS else max(KEPT_CELLS // n_classes // (strata.max() + 1), 50)
    pools = pool_by_rank(strata, -probabilities.on_model_scale[np.arange(rows), held.labels], int(most))
    weights = pools.total(held.weights)
    return OutOfFold(
        labels=held.labels[pools.rows],
        weights=weights,
        **cross_fit.take(pools.rows)._asdict(),
        on_model_scale=probabilities.on_model_scale[pools.rows],
        cross_fitted=probabilities.cross_fitted[pools.rows],
        amounts={name: pools.total(held.weights * v[held.rows]) / weights for name, v in held.prepared.amounts.items()},
    )

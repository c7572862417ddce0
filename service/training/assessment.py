"""From candidates' held-out scores to a calibrated predictor and figures that do not flatter it.

The blend and the calibrator are learned from held-out rows, so they too are judged on rows that they did not see:
each part is scored by what the other parts teach.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from service.algorithms.arrays import Floats
from service.algorithms.calibration import align_calibrator, learn_calibrator
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.calibrated import Calibrated
from service.algorithms.thinning import pool_by_rank
from service.model import Metrics, Report
from service.model.evidence import Evidence
from service.model.schemes import MAX_FOLDS
from service.training.blending import learn_blender
from service.training.bootstrap import Bootstrap
from service.training.curves import binned_means, class_curves
from service.training.importance import all_probed_rows, rank_features
from service.training.metrics import regression_metrics, score_metrics
from service.training.problem import Problem

EVIDENCE_CELLS = 400_000  # rows times classes that a model keeps exactly


class Contender(NamedTuple):
    """A candidate with all of its fits done."""

    predictor: Predictor
    prior: float
    scores: Floats  # of the held-out rows, fold after fold
    probes: Floats
    in_sample: Floats  # the predictor's own scores of the probed rows


class Assessment(NamedTuple):
    predictor: Predictor
    blend_weights: Floats
    metrics: Metrics
    report: Report
    evidence: Evidence | None


class HeldOut:
    """The rows that were held out, fold after fold."""

    def __init__(self, problem: Problem) -> None:
        tests, samples = [fold.test for fold in problem.folds], problem.samples
        self.problem, self.rows = problem, np.concatenate(tests)
        self.y, self.labels, self.weights = samples.y[self.rows], samples.labels[self.rows], problem.weights[self.rows]
        self.scored = problem.cross_fit.scored
        ties = samples.ties.take(self.rows[self.scored])
        self.bootstrap = Bootstrap(self.weights[self.scored], ties.units, ties.times)

    def measure(self, ranking: Floats, outputs: Floats) -> Metrics:
        problem, scored = self.problem, self.scored
        if not problem.classes:
            return regression_metrics(outputs[scored, 0], self.y[scored], self.bootstrap)
        labels = self.labels[scored]
        return score_metrics(
            ranking[scored], outputs[scored], labels, problem.classes, problem.positive, self.bootstrap
        )


def assess(held: HeldOut, contenders: Sequence[Contender]) -> Assessment:
    problem, scored = held.problem, held.scored
    scores, priors = [each.scores for each in contenders], np.array([each.prior for each in contenders])
    blender = learn_blender(scores, held.y, held.weights, priors)
    predictor, blended = blender.wrap([each.predictor for each in contenders]), blender.apply(scores)
    probes = blender.apply([each.probes.reshape(-1, blended.shape[1]) for each in contenders])
    calibrator = learn_calibrator(blended, held.labels, held.weights) if problem.classes else None

    unseen, honest = blended.copy(), blended.copy()
    for seen, own in problem.cross_fit.turns():
        across = learn_blender([each[seen] for each in scores], held.y[seen], held.weights[seen], priors).apply(scores)
        unseen[own] = honest[own] = across[own]
        if calibrator is not None:
            honest[own] = learn_calibrator(across[seen], held.labels[seen], held.weights[seen]).apply(across[own])

    outputs = probes if calibrator is None else calibrator.apply(probes)
    report = Report(importance=rank_features(problem, outputs.reshape(contenders[0].probes.shape)))
    weights = held.weights[scored]
    if calibrator is None:
        report.predicted_against_actual = binned_means(honest[scored, 0], held.y[scored], weights, weights)
        return Assessment(predictor, blender.weights, held.measure(honest, honest), report, None)

    # With two classes a calibrator cannot reorder rows, so using the one for all parts adds no bias and spares noise.
    chances = calibrator.apply(unseen)
    ranking = chances if len(problem.classes) == 2 else honest
    honest[~scored] = chances[~scored]
    labels = held.labels[scored]
    report.curves = class_curves(ranking[scored], honest[scored], labels, weights, problem.classes, problem.positive)
    shares = np.bincount(problem.samples.labels, problem.weights) / problem.weights.sum()
    truth, in_sample = (
        problem.samples.labels[all_probed_rows(problem)],
        blender.apply([c.in_sample for c in contenders]),
    )
    aligned = align_calibrator(calibrator, probes[-len(truth) :], in_sample, truth, shares)
    calibrated = Calibrated(inner=predictor, calibrator=aligned)
    return Assessment(
        calibrated, blender.weights, held.measure(ranking, honest), report, _evidence(held, chances, honest)
    )


def _evidence(held: HeldOut, chances: Floats, honest: Floats) -> Evidence:
    """In a large table the easy rows are pooled, so that the model's file does not grow with it."""
    n_classes = chances.shape[1]
    parts, teaches_from = cross_fit = held.problem.cross_fit
    turns = parts if teaches_from is None else np.unique(parts * (MAX_FOLDS + 1) + teaches_from, return_inverse=True)[1]
    strata = turns * n_classes + held.labels
    most = len(strata) if chances.size <= EVIDENCE_CELLS else max(EVIDENCE_CELLS // n_classes // (strata.max() + 1), 50)
    pools = pool_by_rank(strata, -chances[np.arange(len(strata)), held.labels], int(most))
    weights = pools.total(held.weights)
    return Evidence(
        labels=held.labels[pools.rows],
        weights=weights,
        **cross_fit.take(pools.rows)._asdict(),
        chances=chances[pools.rows],
        honest_chances=honest[pools.rows],
        amounts={name: pools.total(held.weights * v[held.rows]) / weights for name, v in held.problem.amounts.items()},
    )

"""A training job: prepare the table, run every fit, and assemble a model for each method."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from service.algorithms.fitting import COMPLETE, Fitted, mean_counts
from service.algorithms.methods.auto import Auto, Candidate, portfolio
from service.algorithms.methods.base import Method
from service.algorithms.predictors.combined import average
from service.model import Model, ModelCard
from service.model.card import FeatureInfo, Trial
from service.training.assessment import Contender, HeldOut, assess
from service.training.leaks import Leaks, report_leaks
from service.training.problem import Problem, prepare
from service.training.request import Setup, TrainingRequest
from service.training.rethreshold import with_threshold
from service.training.runner import FITTING_SHARE, Fit, FitResult, Runner
from service.training.target import Source


class Trained(NamedTuple):
    model: Model
    seconds: float


class _Attempt(NamedTuple):
    """A candidate and the results of its fits: on all rows first, then fold by fold."""

    candidate: Candidate
    results: list[FitResult]

    @property
    def skipped(self) -> str | None:
        return next((result.skipped for result in self.results if result.skipped), None)

    @property
    def seconds(self) -> float:
        return sum(result.seconds for result in self.results)

    @property
    def fitted(self) -> Fitted:
        assert self.results[0].fitted is not None
        return self.results[0].fitted

    def contender(self) -> Contender:
        in_sample, *by_fold = (result.scores for result in self.results if result.scores is not None)
        probes = np.concatenate([result.probes for result in self.results if result.probes is not None], axis=1)
        return Contender(self.fitted.predictor, self.candidate.prior, np.concatenate(by_fold), probes, in_sample)


def train(source: Source, request: TrainingRequest, runner: Runner) -> Model:
    return train_each(source, request, [request.ensemble], runner)[0].model


def train_each(source: Source, setup: Setup, methods: Sequence[Method], runner: Runner) -> list[Trained]:
    """All methods share the folds, and their fits run as one batch."""
    started = time.time()
    runner.report(0.0, "reading the table")
    problem = prepare(source, setup, runner.threads)
    leaks = report_leaks(problem, runner.threads)
    shape = problem.samples.shape
    methods = [method.resolved(shape) for method in methods]

    attempts: list[_Attempt] = []
    by_method, fits = [], list[Fit]()
    for method in methods:
        candidates = portfolio(shape) if isinstance(method, Auto) else [Candidate(method, 1.0)]
        budget = method.time_budget_seconds if isinstance(method, Auto) else None
        for place, candidate in enumerate(candidates):
            deadline = started + budget if budget and place else None
            folds = [None, *range(len(problem.folds))]
            fits += [Fit(len(attempts), candidate.method, fold, place > 0, deadline) for fold in folds]
            attempts.append(_Attempt(candidate, []))
        by_method.append(attempts[-len(candidates) :])
    for result in sorted(runner.run(problem, fits), key=lambda done: -1 if done.fit.fold is None else done.fit.fold):
        attempts[result.fit.candidate].results.append(result)

    problem = problem.without_features()
    runner.report(FITTING_SHARE[1], "calibrating and measuring" if problem.folds else "saving the model")
    return [
        Trained(_assemble(problem, method, own, leaks), sum(attempt.seconds for attempt in own))
        for method, own in zip(methods, by_method, strict=True)
    ]


def _assemble(problem: Problem, method: Method, attempts: list[_Attempt], leaks: Leaks) -> Model:
    done = [attempt for attempt in attempts if not attempt.skipped]
    fields: dict[str, Any] = {}
    scores: list[float | None] = [None] * len(done)
    if problem.folds:
        held, contenders = HeldOut(problem), [attempt.contender() for attempt in done]
        predictor, weights, fields["metrics"], report, evidence = assess(held, contenders)
        if isinstance(method, Auto):
            alone = [held.measure(contender.scores, contender.scores) for contender in contenders]
            scores = [metrics.average_precision if problem.classes else metrics.r2 for metrics in alone]
    else:
        weights = np.array([attempt.candidate.prior for attempt in done])
        weights, report, evidence = weights / weights.sum(), None, None
        predictor = average([attempt.fitted.predictor for attempt in done], weights)

    fitted = done[0].fitted
    if isinstance(method, Auto):
        outcomes = zip(weights, scores, strict=True)
        fields["trials"] = [
            _trial(attempt, *((0.0, None) if attempt.skipped else next(outcomes))) for attempt in attempts
        ]
        kept = [attempt.fitted.class_counts for attempt, weight in zip(done, weights, strict=True) if weight]
        stop_reason = next((attempt.skipped for attempt in attempts if attempt.skipped), COMPLETE)
        fitted = Fitted(predictor, len(attempts), len(kept), mean_counts(kept), stop_reason)
    model = Model(_card(problem, method, fitted, leaks, fields), problem.encoder, predictor, problem.typical_row)
    model = replace(model, report=report, evidence=evidence)
    can_choose = evidence is not None or len(problem.classes) == 2
    return with_threshold(model, problem.request.rule) if can_choose else model


def _trial(attempt: _Attempt, weight: float, score: float | None) -> Trial:
    ensemble: Any = attempt.candidate.method
    return Trial(ensemble=ensemble, weight=weight, score=score, seconds=attempt.seconds, skipped=attempt.skipped)


def _card(problem: Problem, method: Any, fitted: Fitted, leaks: Leaks, fields: dict[str, Any]) -> ModelCard:
    setup, classes = problem.request, problem.classes
    warnings = [*problem.warnings, *leaks.warnings]
    if fitted.stop_reason != COMPLETE:
        warnings.append(f"{fitted.kept} of {fitted.asked} members were kept. {fitted.stop_reason}")
    return ModelCard(
        task="classification" if classes else "regression",
        target=problem.target,
        classes=classes or None,
        positive_label=classes[problem.positive] if len(classes) == 2 else None,
        label_weights=[1.0] * len(classes) if len(classes) > 2 else None,
        calibrated=bool(classes and problem.folds),
        base_rate=setup.base_rate,
        features=[
            FeatureInfo(name=f.column.name, type=f.column.type, parts=list(f.parts) or None)
            for f in problem.encoder.features
        ],
        left_out=problem.left_out,
        leaks=leaks.columns,
        without_leaks=leaks.figure_without,
        rows=len(problem.samples),
        ensemble=method,
        members=fitted.kept,
        members_asked=fitted.asked,
        stop_reason=fitted.stop_reason,
        member_class_counts=dict(zip(classes, fitted.class_counts.tolist(), strict=True)) or None,
        validation=problem.plan.split,
        seed=setup.seed,
        warnings=warnings,
        **fields,
    )

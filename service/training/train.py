"""A training job: prepare the table, run every fit, and assemble a model for each recipe."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from service import notices
from service.algorithms.fitting import COMPLETE, Fitted, mean_counts
from service.algorithms.methods.base import Method, Recipe
from service.algorithms.predictors.combined import average
from service.model import Metrics, Model, ModelCard
from service.model.card import FeatureInfo, SearchTrial, Trial
from service.model.specification_records import MethodRecord
from service.training.assessment import Assessment, HeldOut, assess
from service.training.evaluation.apply_threshold import with_threshold
from service.training.preparation.leaks import Leaks
from service.training.preparation.prepared_data import PreparedData, prepare
from service.training.preparation.target import Source
from service.training.racing import Attempt, fit_all
from service.training.request import Setup, TrainingRequest
from service.training.runner import FITTING_SHARE, Runner
from service.training.search.tuning import tune

OUTRUN = "After one fold it added too little to the blend."


class Trained(NamedTuple):
    model: Model
    seconds: float


def train(source: Source, request: TrainingRequest, runner: Runner) -> Model:
    return train_each(source, request, [request.ensemble], runner)[0].model


def train_each(source: Source, setup: Setup, recipes: Sequence[Recipe], runner: Runner) -> list[Trained]:
    """All recipes share the folds, and their fits run as one batch."""
    started = time.time()
    runner.report(0.0, "reading the table")
    prepared = prepare(source, setup, runner.threads)
    leaks, shape = prepared.plan.leaks, prepared.samples.shape
    recipes = [recipe.resolved(shape) for recipe in recipes]
    by_recipe = [[Attempt(candidate) for candidate in recipe.candidates(shape)] for recipe in recipes]
    if tuned := tune(prepared, runner):
        recipes, runner, by_recipe = [tuned.recipe], tuned.runner, [[Attempt(*each) for each in tuned.candidates]]
    search = tuned.trials if tuned else None
    fit_all(prepared, by_recipe, runner, started)

    prepared = prepared.without_features()
    runner.report(FITTING_SHARE[1], "calibrating and measuring" if prepared.folds else "saving the model")
    return [
        Trained(_assemble(prepared, recipe, attempts, leaks, search), sum(attempt.seconds for attempt in attempts))
        for recipe, attempts in zip(recipes, by_recipe, strict=True)
    ]


def _assemble(
    prepared: PreparedData, recipe: Recipe, attempts: list[Attempt], leaks: Leaks, search: list[SearchTrial] | None
) -> Model:
    done, held = [attempt for attempt in attempts if attempt.is_complete], HeldOut(prepared) if prepared.folds else None
    assessment = assess(held, [attempt.for_assessment() for attempt in done]) if held else _blend_by_priors(done)
    # The members of a method are its own, such as trees. Those of a portfolio are its candidates, however few.
    fitted, trials = (done[0].fitted, None) if isinstance(recipe, Method) else _account_for(attempts, assessment, held)
    card = _card(prepared, recipe, fitted, leaks, assessment.metrics, trials).model_copy(update={"search": search})
    model = Model(
        card, prepared.encoder, assessment.predictor, prepared.typical_row, assessment.report, assessment.out_of_fold
    )
    can_choose = assessment.out_of_fold is not None or len(prepared.classes) == 2
    return with_threshold(model, prepared.request.rule) if can_choose else model


def _blend_by_priors(done: list[Attempt]) -> Assessment:
    """With no held-out rows there is nothing to learn weights from, or to measure."""
    priors = np.array([attempt.candidate.prior for attempt in done])
    weights = priors / priors.sum()
    return Assessment(average([attempt.fitted.predictor for attempt in done], weights), weights)


def _account_for(attempts: list[Attempt], blend: Assessment, held: HeldOut | None) -> tuple[Fitted, list[Trial]]:
    weights, trials, kept = iter(blend.blend_weights), [], []
    for attempt in attempts:
        weight, score = next(weights) if attempt.is_complete else 0.0, None
        if held and attempt.is_complete:
            alone = held.measure(attempt.for_assessment().measured)
            score = alone.average_precision if held.prepared.classes else alone.r2
        if weight:
            kept.append(attempt.fitted.class_counts)
        method = MethodRecord.of(attempt.candidate.method)
        skipped = OUTRUN if attempt.is_outrun else attempt.skipped
        trials.append(Trial(ensemble=method, weight=weight, score=score, seconds=attempt.seconds, skipped=skipped))
    stop_reason = next((attempt.skipped for attempt in attempts if attempt.skipped), COMPLETE)
    return Fitted(blend.predictor, len(attempts), len(kept), mean_counts(kept), stop_reason), trials


def _card(
    prepared: PreparedData,
    recipe: Recipe,
    fitted: Fitted,
    leaks: Leaks,
    metrics: Metrics | None,
    trials: list[Trial] | None,
) -> ModelCard:
    setup, classes = prepared.request, prepared.classes
    warnings = [*prepared.warnings, *leaks.warnings]
    if fitted.stop_reason != COMPLETE:
        warnings.append(notices.STOPPED_EARLY(kept=fitted.kept, asked=fitted.asked, reason=fitted.stop_reason))
    if prepared.monotonic and not recipe.obeys_monotonic():  # only a comparison's baseline gets this far
        warnings.append(notices.UNCONSTRAINED_BASELINE())
    if fitted.predictor.holds_rows:
        warnings.append(notices.HOLDS_ROWS())
    return ModelCard(
        task="classification" if classes else "regression",
        target=prepared.target,
        classes=classes or None,
        positive_label=classes[prepared.positive] if len(classes) == 2 else None,
        label_weights=[1.0] * len(classes) if len(classes) > 2 else None,
        calibrated=bool(classes and prepared.folds),
        base_rate=setup.base_rate,
        features=[
            FeatureInfo(name=f.column.name, type=f.column.type, parts=list(f.parts) or None)
            for f in prepared.encoder.features
        ],
        left_out=prepared.left_out,
        monotonic=prepared.monotonic if recipe.obeys_monotonic() else {},
        leaks=leaks.columns,
        without_leaks=leaks.figure_without,
        rows=prepared.rows,
        sampled_rows=len(prepared.samples) if prepared.is_sample else None,
        ensemble=MethodRecord.of(recipe),
        members=fitted.kept,
        members_asked=fitted.asked,
        stop_reason=fitted.stop_reason,
        member_class_counts=dict(zip(classes, fitted.class_counts.tolist(), strict=True)) or None,
        validation=prepared.plan.split,
        seed=setup.seed,
        warnings=warnings,
        metrics=metrics,
        trials=trials,
    )

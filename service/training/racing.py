"""Run the fits of a job's candidates, and spare those that are not needed.

In a large table a first fold shows which candidates the blend has a use for, and only those go on. And the folds'
models, served together, are as accurate as one more fit on all the rows would be.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from service.algorithms.fitting import Fitted, mean_counts
from service.algorithms.methods.base import Candidate
from service.algorithms.predictors.combined import average
from service.native.arrays import Floats
from service.training.assessment import FittedCandidate
from service.training.blending import learn_blender
from service.training.evaluation.importance import all_probed_rows
from service.training.evaluation.main_figure import main_figure
from service.training.preparation.prepared_data import PreparedData
from service.training.runner import FITTING_SHARE, Fit, FitResult, Runner

LEAST_GAIN = 0.002  # in the first fold's average precision or R², for a candidate to go on
LEAST_TELLING_ROWS = 40  # rare ones in that fold
HEAT_SHARE = 0.3  # of the progress


@dataclass
class Attempt:
    """A candidate, and the results of its fits by fold. That on all rows is under None."""

    candidate: Candidate
    unflattered: Floats | None = None  # if a search tuned it; see `FittedCandidate`
    results: dict[int | None, FitResult] = field(default_factory=dict)
    is_outrun: bool = False
    serves_folds: bool = False

    def serve_folds(self) -> None:
        """Where the candidate allows, its folds' models take the place of a fit on all rows."""
        if self.candidate.per_fold is not None:
            self.candidate, self.serves_folds = self.candidate._replace(method=self.candidate.per_fold), True

    def fit(self, index: int, fold: int | None, started: float) -> Fit:
        own = self.candidate
        deadline = own.budget_seconds and started + own.budget_seconds
        return Fit(index, own.method, fold, own.is_optional, deadline, own.is_for_large_tables, self.serves_folds)

    @property
    def skipped(self) -> str | None:
        return next((result.skipped for result in self.results.values() if result.skipped), None)

    @property
    def is_complete(self) -> bool:
        return not (self.skipped or self.is_outrun)

    @property
    def seconds(self) -> float:
        return sum(result.seconds for result in self.results.values())

    @property
    def fitted(self) -> Fitted:
        fitted = self.results[None].fitted
        assert fitted is not None
        return fitted

    def for_assessment(self) -> FittedCandidate:
        in_sample, by_fold = self.results[None].scores, [self.results[fold] for fold in range(len(self.results) - 1)]
        assert in_sample is not None
        scores = np.concatenate([result.scores for result in by_fold if result.scores is not None])
        probes = np.concatenate([result.probes for result in by_fold if result.probes is not None], axis=1)
        return FittedCandidate(self.fitted.predictor, self.candidate.prior, scores, probes, in_sample, self.unflattered)


def fit_all(prepared: PreparedData, by_recipe: Sequence[Sequence[Attempt]], runner: Runner, started: float) -> None:
    """The recipes share the folds, and their fits run together."""
    attempts, folds = [attempt for own in by_recipe for attempt in own], range(len(prepared.folds))
    if any(attempt.candidate.per_fold for attempt in attempts) and _folds_can_serve(prepared):
        for attempt in attempts:
            attempt.serve_folds()

    def run(wanted: list[tuple[int, int | None]], span: tuple[float, float]) -> None:
        def report(progress: float, stage: str) -> None:
            runner.report(float(np.interp(np.interp(progress, FITTING_SHARE, span), (0, 1), FITTING_SHARE)), stage)

        for result in runner.run(
            prepared, [attempts[index].fit(index, fold, started) for index, fold in wanted], report
        ):
            attempts[result.fit.candidate].results[result.fit.fold] = result

    # In time the last fold has the most to learn from.
    racing = [i for i, attempt in enumerate(attempts) if attempt.candidate.is_for_large_tables and len(folds) > 1]
    if racing:
        run([(index, folds[-1]) for index in racing], (0, HEAT_SHARE))
        for own in by_recipe:
            _drop_outrun(prepared, [each for each in own if each.results and not each.skipped], folds[-1])
    remaining = [
        (index, fold)
        for index, attempt in enumerate(attempts)
        for fold in (folds if attempt.serves_folds else (None, *folds))
        if attempt.is_complete and fold not in attempt.results
    ]
    run(remaining, (HEAT_SHARE * bool(racing), 1))
    for attempt in attempts:
        if attempt.serves_folds and attempt.is_complete:
            attempt.results[None] = _pool_folds(prepared, [attempt.results[fold] for fold in folds])


def _folds_can_serve(prepared: PreparedData) -> bool:
    """Not in time, where none has seen the latest rows, nor if one has missed a class."""
    samples = prepared.samples
    has_classes = (len(np.unique(samples.labels[fold.train])) == len(samples.sizes) for fold in prepared.folds)
    return len(prepared.folds) > 2 and samples.ties.times is None and all(has_classes)


def _drop_outrun(prepared: PreparedData, attempts: list[Attempt], fold: int) -> None:
    rows = prepared.folds[fold].test
    telling = len(rows) - np.bincount(prepared.samples.labels[rows]).max() if prepared.classes else len(rows)
    if len(attempts) < 2 or telling < LEAST_TELLING_ROWS:
        return
    y, weights = prepared.samples.y[rows], prepared.weights[rows]

    def blend(team: list[Attempt]) -> tuple[Floats, float]:
        scores = [own for attempt in team if (own := attempt.results[fold].scores) is not None]
        blender = learn_blender(scores, y, weights, np.array([attempt.candidate.prior for attempt in team]))
        return blender.weights, main_figure(blender.apply(scores), y, weights, prepared.positive)

    shares, figure = blend(attempts)
    leader, *others = (attempts[index] for index in np.argsort(-shares, kind="stable"))
    for attempt in reversed(others):
        rest = [other for other in attempts if other is not attempt and not other.is_outrun]
        attempt.is_outrun = attempt.unflattered is None and blend(rest)[1] > figure - LEAST_GAIN
    if any(attempt.is_outrun and not attempt.candidate.is_optional for attempt in attempts):
        # One candidate must outlast any time budget.
        leader.candidate = leader.candidate._replace(is_optional=False, budget_seconds=None)


def _pool_folds(prepared: PreparedData, results: list[FitResult]) -> FitResult:
    """The mean of the probabilities, which unlike that of the logits keeps the level that the calibrator learns."""
    parts = [result.fitted for result in results if result.fitted is not None]
    predictor = average([part.predictor for part in parts])
    asked, kept = sum(part.asked for part in parts), sum(part.kept for part in parts)
    fitted = Fitted(predictor, asked, kept, mean_counts([part.class_counts for part in parts]))
    scores = predictor.predict(prepared.samples.x_of(all_probed_rows(prepared)))
    return FitResult(results[0].fit._replace(fold=None), 0.0, fitted, scores)

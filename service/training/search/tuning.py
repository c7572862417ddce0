"""A search from start to end. The job then trains what it chose, as it would any other specification."""

import time
from typing import NamedTuple

from service.algorithms.methods.base import Candidate, Method, Recipe
from service.model.card import SearchTrial
from service.native.arrays import Floats
from service.training.preparation.prepared_data import PreparedData
from service.training.request import TrainingRequest
from service.training.runner import Runner
from service.training.search.parameters import parameters_of
from service.training.search.progress import SearchProgress
from service.training.search.scope import Scope, scope_of
from service.training.search.specification import MAX_TRIALS
from service.training.search.trials import Trials

BATCH = 4  # fixed, since what is proposed depends on which scores are known, and a seed must give one model
USUAL_TRIALS = 30  # for the progress of a search that has only a time limit


class Tuned(NamedTuple):
    recipe: Recipe  # for the card
    candidates: list[tuple[Candidate, Floats | None]]  # the tuned one with `Selection.cross_fitted`
    trials: list[SearchTrial]
    runner: Runner  # for the rest of the job


def tune(prepared: PreparedData, runner: Runner) -> Tuned | None:
    """None if the job does not search."""
    request, shape = prepared.request, prepared.samples.shape
    if not isinstance(request, TrainingRequest) or (search := request.search) is None:
        return None
    scope, recipe = scope_of(search, request.ensemble, shape), request.ensemble.resolved(shape)
    candidates, most, expected = recipe.candidates(shape), search.trials or MAX_TRIALS, search.trials or USUAL_TRIALS
    progress = SearchProgress(runner, most, search.seconds, expected / (expected + len(candidates)))
    trials = _search(prepared, scope, runner, progress, most, search.seconds and progress.started + search.seconds)

    chosen, spent = trials.attempts[trials.selection.chosen], time.time() - progress.started
    # A recipe's own time budget starts where the search ends.
    tuned: list[tuple[Candidate, Floats | None]] = [
        (each._replace(budget_seconds=each.budget_seconds and each.budget_seconds + spent), None) for each in candidates
    ]
    required = candidates[scope.candidate]._replace(
        method=chosen.method, is_optional=False, budget_seconds=None, per_fold=None
    )
    tuned[scope.candidate] = required, trials.selection.cross_fitted()
    listed = [
        SearchTrial(
            parameters=dict(each.parameters),
            score=each.score,
            seconds=each.seconds,
            chosen=each is chosen,
            skipped=each.skipped,
        )
        for each in trials.attempts
    ]
    return Tuned(chosen.method if isinstance(recipe, Method) else recipe, tuned, listed, progress.afterwards())


def _search(
    prepared: PreparedData, scope: Scope, runner: Runner, progress: SearchProgress, most: int, deadline: float | None
) -> Trials:
    from service.training.search.proposals import Proposer  # no other job should wait for Optuna to load

    proposer, trials = Proposer(scope.space, prepared.request.seed), Trials(prepared, runner, progress, deadline)
    # Optuna is not told of the specification as given, which may lie outside the space.
    given = parameters_of(scope.method)
    first = trials.add(scope.method, {name: given[name] for name in scope.space})
    for start in range(0, most, BATCH):
        if start and deadline is not None and time.time() > deadline:
            break
        proposed = [trials.add(scope.method, proposer.ask()) for _ in range(max(start, 1), min(start + BATCH, most))]
        trials.run(proposed if start else [first, *proposed])
        for attempt in proposed:
            proposer.tell((attempt.repeats or attempt).score)
    return trials

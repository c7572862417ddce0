"""Run trials on the job's folds, a batch at a time."""

from dataclasses import dataclass, field

import numpy as np
from pydantic import ValidationError

from service.algorithms.methods.base import Method
from service.client_json import invalid_input
from service.errors import InvalidInput
from service.native.arrays import Floats
from service.training.assessment import HeldOut
from service.training.preparation.prepared_data import PreparedData
from service.training.request_checks import check_method
from service.training.runner import Fit, Reporter, Runner
from service.training.search.parameters import Parameters, with_parameters
from service.training.search.progress import SearchProgress
from service.training.search.pruning import Pruner, first_folds
from service.training.search.selection import Selection

HOPELESS = "It was far behind after its first folds."


@dataclass
class Attempt:
    number: int  # from 0, which is the specification as given
    parameters: Parameters
    method: Method
    score: float | None = None
    seconds: float = 0.0
    skipped: str | None = None
    repeats: "Attempt | None" = None
    by_fold: dict[int, Floats] = field(default_factory=dict)  # only until its batch ends

    @property
    def out_of_fold(self) -> Floats:
        return np.concatenate([self.by_fold[fold] for fold in sorted(self.by_fold)])


class Trials:
    def __init__(
        self, prepared: PreparedData, runner: Runner, progress: SearchProgress, deadline: float | None
    ) -> None:
        self._prepared, self._runner, self._progress, self._deadline = prepared, runner, progress, deadline
        self._pruner, self.selection = Pruner(prepared), Selection(HeldOut(prepared))
        self._seen: dict[str, Attempt] = {}
        self.attempts: list[Attempt] = []

    def add(self, given: Method, parameters: Parameters) -> Attempt:
        attempt = Attempt(len(self.attempts), parameters, given)
        self.attempts.append(attempt)
        if attempt.number:
            try:
                attempt.method = with_parameters(given, parameters)
                check_method(attempt.method, self._prepared.samples.shape, len(self._prepared.folds) + 1)
            except (ValidationError, InvalidInput) as error:
                attempt.skipped = str(invalid_input(error.errors()) if isinstance(error, ValidationError) else error)
                return attempt
        if (earlier := self._seen.setdefault(attempt.method.model_dump_json(), attempt)) is not attempt:
            attempt.repeats, attempt.skipped = earlier, f"It repeats trial {earlier.number + 1}."
        return attempt

    def run(self, batch: list[Attempt]) -> None:
        first, folds = first_folds(self._prepared), len(self._prepared.folds)
        start, end = batch[0].number, batch[-1].number + 1
        middle, stage = start + len(batch) * first / folds, f"searching: trials {start + 1} to {end}"
        running = self._fit(batch, range(first), self._progress.between(start, middle, stage))
        if first < folds:
            verdicts = self._pruner.hopeless([attempt.out_of_fold for attempt in running])
            for attempt, is_hopeless in zip(running, verdicts, strict=True):
                if is_hopeless and attempt.number:
                    attempt.skipped = HOPELESS
            running = self._fit(batch, range(first, folds), self._progress.between(middle, end, stage))
        for attempt in running:
            attempt.score = self.selection.offer(attempt.number, attempt.out_of_fold)
        for attempt in batch:
            attempt.by_fold.clear()

    def _fit(self, batch: list[Attempt], folds: range, report: Reporter) -> list[Attempt]:
        """Give the trials that are still running. The first has no deadline, so that there is always a model."""
        fits = [
            Fit(each.number, each.method, fold, each.number > 0, self._deadline if each.number else None, probed=False)
            for each in batch
            if not each.skipped
            for fold in folds
        ]
        for result in self._runner.run(self._prepared, fits, report) if fits else ():
            attempt = self.attempts[result.fit.candidate]
            attempt.seconds += result.seconds
            if result.scores is None:
                attempt.skipped = result.skipped
            elif attempt.number and not np.isfinite(result.scores).all():
                attempt.skipped = "Its fit diverged."
            else:
                assert result.fit.fold is not None
                attempt.by_fold[result.fit.fold] = result.scores
        return [attempt for attempt in batch if not attempt.skipped]

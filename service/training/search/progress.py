"""One steady measure of progress over a search's many calls of the runner."""

import time
from collections.abc import Iterable, Sequence

from service.training.preparation.prepared_data import PreparedData
from service.training.runner import FITTING_SHARE, Fit, FitResult, Reporter, Runner

LOW, HIGH = FITTING_SHARE


class SearchProgress:
    """The share of the trials or of the time that is spent, whichever is greater."""

    def __init__(self, runner: Runner, trials: int, seconds: float | None, searching_share: float) -> None:
        self._runner, self._trials, self._seconds = runner, trials, seconds
        self.started, self._reached, self._end = time.time(), LOW, LOW + (HIGH - LOW) * searching_share

    def between(self, first: float, last: float, stage: str) -> Reporter:
        """For fits that take the search from so many trials to so many."""

        def report(progress: float, _stage: str) -> None:
            by_trials = (first + (last - first) * _share(progress)) / self._trials
            by_time = (time.time() - self.started) / self._seconds if self._seconds else 0.0
            self._reached = max(self._reached, LOW + (self._end - LOW) * min(max(by_trials, by_time), 1))
            self._runner.report(self._reached, stage)

        return report

    def afterwards(self) -> Runner:
        return _Remainder(self._runner, self._end)


class _Remainder:
    """A runner whose progress goes on from where the search's ended."""

    def __init__(self, runner: Runner, start: float) -> None:
        self._runner, self._start, self.threads = runner, start, runner.threads

    def report(self, progress: float, stage: str) -> None:
        self._runner.report(HIGH - (HIGH - self._start) * (1 - _share(progress)), stage)

    def run(self, prepared: PreparedData, fits: Sequence[Fit], report: Reporter | None = None) -> Iterable[FitResult]:
        return self._runner.run(prepared, fits, report or self.report)


def _share(progress: float) -> float:
    return (progress - LOW) / (HIGH - LOW)

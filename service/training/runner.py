"""The unit of work, one method on one fold, and the seam at which such work is spread over cores or machines."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.fold_fitting import FitFunction, fit_scorer
from service.algorithms.matrix import Matrix
from service.algorithms.methods.base import Method
from service.algorithms.sampling.importance_sampling import fit_on_sample
from service.algorithms.target_encoding import fit_with_target_encoding
from service.errors import Unavailable
from service.native.arrays import Floats
from service.native.threads import in_threads
from service.training.evaluation.importance import all_probed_rows, probe
from service.training.preparation.prepared_data import PreparedData

Reporter = Callable[[float, str], None]
FITTING_SHARE = (0.05, 0.95)  # of a job's progress


class Fit(NamedTuple):
    candidate: int
    method: Method
    fold: int | None  # None trains on all the rows
    optional: bool = False  # whether the job can do without it
    deadline: float | None = None  # in seconds since the epoch
    on_sample: bool = False  # whether a sample of the rows will do
    is_served: bool = False  # whether a fold's model is wanted too
    probed: bool = True  # whether a fold also gives the probes that rank the features


class FitResult(NamedTuple):
    fit: Fit
    seconds: float
    fitted: Fitted | None = None  # from all the rows, or from a fold whose model is served
    scores: Floats | None = None  # of a fold's held-out rows or, from all the rows, of the probed ones
    probes: Floats | None = None
    skipped: str | None = None


class Runner(Protocol):
    threads: int  # for the work that the job does itself

    def report(self, progress: float, stage: str) -> None: ...

    def run(self, prepared: PreparedData, fits: Sequence[Fit], report: Reporter | None = None) -> Iterable[FitResult]:
        """Start the fits in order, tell `report` or else the job how far they are, and give results in any order."""


class _OutOfTime(Exception):
    """The time budget ran out."""


def run_fit(
    prepared: PreparedData, fit: Fit, threads: int, progress: Callable[[float], None] = lambda _: None
) -> FitResult:
    def watch(share: float) -> None:
        if fit.deadline is not None and time.time() > fit.deadline:
            raise _OutOfTime("The time budget ran out.")
        progress(share)

    started, samples = time.perf_counter(), prepared.samples_for(fit.fold)
    context = FitContext(prepared.request.seed, threads, watch)
    train: FitFunction = partial(fit_with_target_encoding, fit.method.fit)
    if fit.on_sample and not prepared.is_sample:  # as in a comparison, where other methods need every row
        train = partial(fit_on_sample, train)
    try:
        watch(0.0)
        if fit.fold is None:
            fitted = train(samples, context)
            scores = fitted.predictor.predict(samples.x_of(all_probed_rows(prepared))) if prepared.folds else None
            return FitResult(fit, time.perf_counter() - started, fitted, scores)
        fold = prepared.folds[fit.fold]
        # Models that are served together each get a seed of their own, so that they err differently.
        served = train(samples.take(fold.train), context.reseeded(fit.fold)) if fit.is_served else None
        score = served.predictor.predict if served else fit_scorer(train, samples, fold.train, context)

        def watched(x: Matrix) -> Floats:
            watch(0.0)
            return score(x)

        chunks = np.array_split(fold.test, -(-len(fold.test) // prepared.encoder.chunk_rows))
        scores = np.concatenate([watched(samples.x_of(rows)) for rows in chunks])
        probes = probe(prepared, samples, fit.fold, watched) if fit.probed else None
        return FitResult(fit, time.perf_counter() - started, served, scores, probes)
    except (_OutOfTime, Unavailable) as error:
        if not fit.optional:
            raise
        return FitResult(fit, time.perf_counter() - started, skipped=str(error))


class FitProgress:
    """Adds up how far each fit has come."""

    def __init__(self, fits: Sequence[Fit], report: Reporter) -> None:
        self._fits, self._report, self._shares = fits, report, [0.0] * len(fits)

    def update(self, index: int, share: float) -> None:
        if share < 1 and share < self._shares[index] + 0.02:
            return
        self._shares[index] = share
        fit, (low, high) = self._fits[index], FITTING_SHARE
        rows = "all rows" if fit.fold is None else f"fold {fit.fold + 1}"
        self._report(
            low + (high - low) * sum(self._shares) / len(self._fits), f"training {fit.method.algorithm} on {rows}"
        )


class LocalRunner:
    """Fits side by side in threads, which share the matrix. Spare threads go to each fit's members."""

    def __init__(self, threads: int, report: Reporter = lambda progress, stage: None) -> None:
        self.threads, self._report = threads, report

    def report(self, progress: float, stage: str) -> None:
        self._report(progress, stage)

    def run(self, prepared: PreparedData, fits: Sequence[Fit], report: Reporter | None = None) -> Iterable[FitResult]:
        progress, at_once = FitProgress(fits, report or self.report), min(self.threads, len(fits))

        def run_one(index: int) -> FitResult:
            result = run_fit(prepared, fits[index], self.threads // at_once, partial(progress.update, index))
            progress.update(index, 1.0)
            return result

        return in_threads(run_one, range(len(fits)), at_once)

"""Spread one job's fits over a Dask cluster. Only the workers of a cluster import this module."""

from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from service.jobs.executors.dask.cluster import Cluster, SchedulerLost
from service.jobs.messages import JobMessage
from service.jobs.tasks import Task, TaskContext
from service.training.preparation.prepared_data import Plan, PreparedData, prepare
from service.training.request import Setup
from service.training.runner import Fit, FitProgress, FitResult, Reporter, run_fit

_prepared: dict[str, PreparedData] = {}  # for the one job whose fits this process last ran


@dataclass
class DaskRunner:
    """A fit travels with its table's key and not its rows. Each worker prepares the same data from its plan."""

    context: TaskContext
    message: JobMessage
    threads: int

    def report(self, progress: float, stage: str) -> None:
        self.context.report(progress, stage)

    def run(self, prepared: PreparedData, fits: Sequence[Fit], report: Reporter | None = None) -> Iterator[FitResult]:
        progress = FitProgress(fits, report or self.report)

        def follow(index: int, share: float, _stage: str) -> None:
            progress.update(index, share)

        with closing(self._connect()) as cluster:
            futures = {}
            for index, fit in enumerate(fits):
                task = Task(
                    fit_on_worker, (self.message, prepared.request, prepared.plan, fit), series=self.message.job_id
                )
                futures[cluster.submit(task, partial(follow, index))] = index
            for future in as_completed(futures):
                yield future.result().unwrap()
                progress.update(futures[future], 1.0)

    def _connect(self) -> Cluster:
        settings = self.context.settings
        assert settings.dask_scheduler is not None
        try:
            return Cluster(settings.dask_scheduler, settings.storage, reaches_workers=True)
        except OSError as error:
            raise SchedulerLost("The Dask scheduler is out of reach.") from error


def fit_on_worker(context: TaskContext, message: JobMessage, setup: Setup, plan: Plan, fit: Fit) -> FitResult:
    if message.job_id not in _prepared:
        _prepared.clear()
        with message.source(context) as source:
            _prepared[message.job_id] = prepare(source, setup, plan=plan)
    return run_fit(_prepared[message.job_id], fit, context.threads, lambda share: context.report(share, "fitting"))

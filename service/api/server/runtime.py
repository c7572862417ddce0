"""The long-lived parts of a serving process, wired together once."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from anyio import CapacityLimiter
from fastapi import Depends, Request

from service.api.inference.batching import Batcher
from service.api.server.job_changes import JobChanges
from service.errors import Unavailable
from service.jobs.dispatcher import Dispatcher
from service.jobs.executors.local import LocalExecutor
from service.jobs.queue import Queue
from service.jobs.tasks import Executor
from service.model import warm_up_prediction
from service.native.jit import announcing_compilation
from service.settings import MB, Settings
from service.store.garbage_collection import collect_garbage
from service.store.keys import KeyRing
from service.store.model_cache import ModelCache
from service.store.store import open_store
from service.tables import allow_long_cells

REFRESH_SECONDS = 0.25
SCRATCH_CLEANUP_SECONDS = 2
COMPILING = "Compiling the kernels, which only the first start does; it takes up to a minute"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Seat:
    """A process's place among those that serve one port. Only the first runs jobs, so that `workers` holds."""

    number: int = 0
    warm: Any = field(default_factory=lambda: [False])  # a flag for each process, in memory that they share


class Runtime:
    def __init__(self, settings: Settings, seat: Seat) -> None:
        self.settings = settings
        self._seat = seat
        self.store = open_store(settings)
        self.keys = KeyRing(self.store.database)
        self.models = ModelCache(self.store, settings.model_cache_mb * MB)
        self.batcher = Batcher()
        self.queue = Queue(self.store.database, settings)
        self.changes = JobChanges()
        self.executor = LocalExecutor(self.store.blobs, self.store.scratch, settings)
        self._cluster = _cluster_executor(settings) if seat.number == 0 else None
        self.dispatcher = Dispatcher(
            self.queue, self._cluster or self.executor, settings.workers, self.changes.announce
        )
        self.upload_slots = CapacityLimiter(settings.workers)  # apart from the jobs' slots
        self.predict_slots = CapacityLimiter(2 * settings.threads + 2)  # so that slow models starve no other route
        self.bulk_slots = CapacityLimiter(settings.workers)  # for large predict requests
        self.draining = threading.Event()

    @property
    def ready(self) -> bool:
        return self.executor.ready and all(self._seat.warm)

    def start(self) -> None:
        allow_long_cells()
        self.executor.start()
        if self._cluster:
            self._cluster.start()
        if self._seat.number == 0:
            self.dispatcher.start()
        threading.Thread(target=self._warm_up, name="warm-up", daemon=True).start()
        sweep_seconds = self.settings.sweep_seconds
        self.repeat(self.keys.refresh, REFRESH_SECONDS)
        self.repeat(self.models.refresh, REFRESH_SECONDS)
        self.repeat(self.store.scratch.delete_abandoned, SCRATCH_CLEANUP_SECONDS)
        self.repeat(partial(collect_garbage, self.store, sweep_seconds), sweep_seconds)

    def repeat(self, chore: Callable[[], None], seconds: float) -> None:
        """Do a chore now and at intervals, in a thread of its own, whether or not it last failed."""

        def loop() -> None:
            while True:
                try:
                    chore()
                except Exception as error:
                    log.error("A background chore failed: %s", error, exc_info=not isinstance(error, Unavailable))
                if self.draining.wait(seconds):
                    return

        threading.Thread(target=loop, name="chore", daemon=True).start()

    def drain(self) -> None:
        """The first half of a shutdown: hand jobs back, while requests in flight still finish."""
        self.draining.set()
        if self._seat.number == 0:
            self.dispatcher.close()

    def close(self) -> None:
        self.drain()
        if self._cluster:
            self._cluster.close()
        self.executor.close()
        self.store.database.close()

    def _warm_up(self) -> None:
        with announcing_compilation(partial(log.info, COMPILING)):
            warm_up_prediction()
        while not self.executor.ready and not self.draining.wait(0.02):
            pass
        self._seat.warm[self._seat.number] = True
        if self.executor.ready:
            log.info("Ready")


def _cluster_executor(settings: Settings) -> Executor | None:
    """Only jobs go to a cluster. An upload is read where it arrived, and predictions never wait for Dask."""
    if settings.dask_scheduler is None:
        return None
    from service.jobs.executors.dask.cluster import DaskExecutor  # an extra

    return DaskExecutor(settings.dask_scheduler, settings)


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


Parts = Annotated[Runtime, Depends(_runtime)]

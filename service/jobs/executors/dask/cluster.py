"""Send tasks to a Dask cluster. The API sends whole jobs, and a job sends its fits."""

import asyncio
import logging
import pickle
import socket
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing, suppress
from typing import Any

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError

from service.jobs.executors.child import Answer
from service.jobs.executors.dask.plugin import perform
from service.jobs.executors.local import CHECK_SECONDS
from service.jobs.tasks import Crashed, Handle, ReportProgress, Stopped, Task
from service.settings import Settings

CONNECT_SECONDS = 5
WATCH_SECONDS = 0.5
# The scheduler never forgets a topic, so a machine's clients share one for their tasks' progress.
TOPIC = f"rarefy-{socket.gethostname()}"

log = logging.getLogger(__name__)


class SchedulerLost(Crashed):
    """Dask's scheduler keeps no state, so its tasks are gone with it."""


class Cluster:
    """One connection. When it closes, or its process dies, Dask cancels its tasks, and their workers are killed."""

    def __init__(self, address: str, storage: str, reaches_workers: bool = False) -> None:
        self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=reaches_workers)
        self._storage = storage
        self._reports: dict[str, ReportProgress] = {}

    @property
    def connected(self) -> bool:
        return bool(self._client.status == "running")

    def count_workers(self) -> int:
        return len(self._client.nthreads())

    def submit(self, task: Task, report: ReportProgress) -> Future[Answer]:
        """Tasks start in the order in which they were sent. Cancelling the future stops the task."""
        loop: Any = self._client.loop
        return asyncio.run_coroutine_threadsafe(self._see_through(task, report), loop.asyncio_loop)

    def close(self) -> None:
        with suppress(ValueError, ClosedClientError):  # it never subscribed, or has lost its scheduler
            self._client.unsubscribe_topic(TOPIC)
        self._client.close()

    async def _see_through(self, task: Task, report: ReportProgress) -> Answer:
        if not self.connected:
            raise SchedulerLost("The Dask scheduler is out of reach.")
        key = f"{task.function.__name__}-{uuid.uuid4().hex}"
        self._client.subscribe_topic(TOPIC, self._pass_on)  # each time, since a restarted scheduler knows nobody
        self._reports[key] = report
        # As bytes, a task is not searched for keys, and the scheduler need not import what is in it.
        future = self._client.submit(
            perform, pickle.dumps(task), self._storage, TOPIC, key=key, priority=-time.time_ns()
        )
        try:
            answer: Answer = pickle.loads(await future)
        except KilledWorker:
            return Answer(error=Crashed("Several Dask workers died while they ran this job; see their logs."))
        except (CancelledError, OSError) as error:
            raise SchedulerLost("The Dask scheduler was lost.") from error
        finally:
            del self._reports[key]
            future.release()
        return answer

    def _pass_on(self, event: tuple[float, dict[str, Any]]) -> None:
        _, message = event
        if report := self._reports.get(message["task"]):
            report(message["progress"], message["stage"])


class DaskExecutor:
    """It is ready only while the cluster has a worker, so jobs wait in the queue, where nothing can lose them."""

    def __init__(self, address: str, settings: Settings) -> None:
        self._address = address
        self._storage = settings.storage
        self._cluster: Cluster | None = None
        self._has_workers = False
        self._closed = threading.Event()

    @property
    def ready(self) -> bool:
        return self._has_workers and self._cluster is not None and self._cluster.connected

    def start(self) -> None:
        threading.Thread(target=self._stay_connected, name="dask", daemon=True).start()

    def run(self, task: Task, handle: Handle) -> Any:
        def report(progress: float, stage: str) -> None:
            handle.progress, handle.stage = progress, stage

        cluster = self._cluster
        if cluster is None or not cluster.connected:
            raise Stopped
        report(0.0, "waiting for a worker")
        future = cluster.submit(task, report)
        try:
            while not wait([future], CHECK_SECONDS).done:
                if handle.stop.is_set() or not cluster.connected:
                    raise Stopped
            return future.result().unwrap()
        except (SchedulerLost, CancelledError):
            raise Stopped from None  # no fault of the job's, so it costs the job none of its attempts
        finally:
            future.cancel()

    def close(self) -> None:
        self._closed.set()
        if self._cluster:
            self._cluster.close()

    def _stay_connected(self) -> None:
        while not self._closed.is_set():
            try:
                with closing(Cluster(self._address, self._storage)) as self._cluster:
                    while self._cluster.connected:
                        self._has_workers = self._cluster.count_workers() > 0
                        if self._closed.wait(WATCH_SECONDS):
                            return
            except Exception as error:
                log.error("The Dask scheduler is out of reach, so jobs wait: %s", error)
            self._has_workers = False
            self._closed.wait(WATCH_SECONDS)

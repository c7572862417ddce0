"""Drain the queue: claim jobs, run each on the executor, keep their leases, and record how they end."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from service.errors import RarefyError, StorageAway, Unavailable
from service.jobs.messages import JobMessage, JobOutcome
from service.jobs.queue import Queue
from service.jobs.tasks import Crashed, Executor, Handle, Stopped, Task, TaskContext
from service.logs import fields, log_ids

TICK_SECONDS = 0.25

log = logging.getLogger(__name__)


def run_job(context: TaskContext, message: JobMessage) -> JobOutcome:
    from service.jobs.handlers import HANDLERS  # late, so that only workers load what training needs

    return HANDLERS[message.kind](context, message)


class Dispatcher:
    """Changes made in this process wake it at once. It finds other processes' changes at the next tick."""

    def __init__(self, queue: Queue, executor: Executor, slots: int, on_change: Callable[[str], None]) -> None:
        self._queue = queue
        self._executor = executor
        self._slots = slots
        self._on_change = on_change
        self._running: dict[tuple[str, int], tuple[JobMessage, Handle]] = {}
        self._wake = threading.Event()
        self._closing = threading.Event()
        self._attendants = ThreadPoolExecutor(slots, "job")
        self._thread = threading.Thread(target=self._loop, name="dispatcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def stop_job(self, job_id: str) -> None:
        for message, handle in self._running.copy().values():
            if message.job_id == job_id:
                handle.stop.set()

    def close(self) -> None:
        """Stop the running jobs, and hand them back to the queue."""
        self._closing.set()
        self._wake.set()
        self._thread.join()
        for _, handle in self._running.copy().values():
            handle.stop.set()
        self._attendants.shutdown()

    def _loop(self) -> None:
        next_tick = 0.0
        while not self._closing.is_set():
            self._wake.clear()
            try:
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + TICK_SECONDS
                    self._tick()
                self._fill_slots()
            except Exception as error:
                log.error("The queue is out of reach: %s", error, exc_info=not isinstance(error, Unavailable))
                self._closing.wait(1)
            if not self._closing.is_set():
                self._wake.wait(next_tick - time.monotonic())

    def _tick(self) -> None:
        # Renewing comes first, so that a pause of this process or the database does not cost it its own jobs.
        for message, handle in self._running.copy().values():
            if not self._queue.renew(message, handle.progress, handle.stage):
                handle.stop.set()
        self._queue.recover_lapsed()

    def _fill_slots(self) -> None:
        while self._executor.ready and len(self._running) < self._slots and (message := self._queue.claim()):
            handle = Handle()
            self._running[message.job_id, message.attempt] = message, handle
            self._attendants.submit(self._attend, message, handle)

    def _attend(self, message: JobMessage, handle: Handle) -> None:
        log_ids.set({"job_id": message.job_id})
        log.info("Job started", extra=fields(kind=message.kind, attempt=message.attempt))
        try:
            self._record(self._run(message, handle))
        except Exception:
            log.exception("Job %s could not be recorded; it runs again when its lease lapses", message.job_id)
        finally:
            del self._running[message.job_id, message.attempt]
            self._on_change(message.job_id)
            self._wake.set()

    def _run(self, message: JobMessage, handle: Handle) -> Callable[[], None]:
        """Do the work, and give the write that records its end."""
        try:
            task = Task(run_job, (message,), waits_for_tasks=message.kind in ("train", "compare"))
            outcome = self._executor.run(task, handle)
        except (Stopped, StorageAway):
            return partial(self._queue.hand_back, message)
        except Crashed as error:
            log.warning("Job %s, attempt %d: %s", message.job_id, message.attempt, error)
            return partial(self._queue.crash, message, str(error))
        except RarefyError as error:
            return partial(self._queue.fail, message, str(error))
        return partial(self._queue.succeed, message, outcome)

    def _record(self, write: Callable[[], None]) -> None:
        """Finished work is worth keeping while the database is away."""
        while True:
            try:
                return write()
            except Unavailable:
                if self._closing.wait(1):
                    raise

"""Drain the queue: claim jobs, run each on the executor, keep their leases, and record how they end."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from service.errors import RarefyError, StorageAway, Unavailable
from service.jobs.orders import Order, Outcome
from service.jobs.queue import Queue
from service.jobs.tasks import Context, Crashed, Executor, Handle, Stopped, Task
from service.logs import fields, log_ids

TICK_SECONDS = 0.25

log = logging.getLogger(__name__)


def run_job(context: Context, order: Order) -> Outcome:
    from service.jobs.work import HANDLERS  # late, so that only workers load what training needs

    return HANDLERS[order.kind](context, order)


class Dispatcher:
    """Changes made in this process wake it at once. It finds other processes' changes at the next tick."""

    def __init__(self, queue: Queue, executor: Executor, slots: int, on_change: Callable[[str], None]) -> None:
        self._queue = queue
        self._executor = executor
        self._slots = slots
        self._on_change = on_change
        self._running: dict[tuple[str, int], tuple[Order, Handle]] = {}
        self._wake = threading.Event()
        self._closing = threading.Event()
        self._attendants = ThreadPoolExecutor(slots, "job")
        self._thread = threading.Thread(target=self._loop, name="dispatcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def stop_job(self, job_id: str) -> None:
        for order, handle in self._running.copy().values():
            if order.job_id == job_id:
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
        for order, handle in self._running.copy().values():
            if not self._queue.renew(order, handle.progress, handle.stage):
                handle.stop.set()
        self._queue.recover_lapsed()

    def _fill_slots(self) -> None:
        while self._executor.ready and len(self._running) < self._slots and (order := self._queue.claim()):
            handle = Handle()
            self._running[order.job_id, order.attempt] = order, handle
            self._attendants.submit(self._attend, order, handle)

    def _attend(self, order: Order, handle: Handle) -> None:
        log_ids.set({"job_id": order.job_id})
        log.info("Job started", extra=fields(kind=order.kind, attempt=order.attempt))
        try:
            self._record(self._run(order, handle))
        except Exception:
            log.exception("Job %s could not be recorded; it runs again when its lease lapses", order.job_id)
        finally:
            del self._running[order.job_id, order.attempt]
            self._on_change(order.job_id)
            self._wake.set()

    def _run(self, order: Order, handle: Handle) -> Callable[[], None]:
        """Do the work, and give the write that records its end."""
        try:
            task = Task(run_job, (order,), waits_for_tasks=order.kind in ("train", "compare"))
            outcome = self._executor.run(task, handle)
        except (Stopped, StorageAway):
            return partial(self._queue.hand_back, order)
        except Crashed as error:
            log.warning("Job %s, attempt %d: %s", order.job_id, order.attempt, error)
            return partial(self._queue.crash, order, str(error))
        except RarefyError as error:
            return partial(self._queue.fail, order, str(error))
        return partial(self._queue.succeed, order, outcome)

    def _record(self, write: Callable[[], None]) -> None:
        """Finished work is worth keeping while the database is away."""
        while True:
            try:
                return write()
            except Unavailable:
                if self._closing.wait(1):
                    raise

"""Run tasks on this machine, each alone in a supervised child of a preloaded forkserver."""

import logging
import signal
import threading
import time
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

import psutil

from service.errors import InvalidInput
from service.jobs.executors.child import Answer, serve
from service.jobs.executors.forkserver import FORKSERVER, launch
from service.jobs.tasks import CouldNotStart, Crashed, Handle, OverLimit, Stopped, Task
from service.settings import MB, Settings
from service.store.blobs.blob_store import BlobStore
from service.store.scratch import Scratch

CHECK_SECONDS = 0.05
MAX_IDLE_MB = 256
SERIES_PAUSE_SECONDS = 10

log = logging.getLogger(__name__)


class Worker:
    """One child process, as its supervisor sees it."""

    def __init__(self, blobs: BlobStore, scratch: Scratch, settings: Settings) -> None:
        self._settings = settings
        self._pipe, far_end = FORKSERVER.Pipe()
        self._child = FORKSERVER.Process(target=serve, args=(far_end, blobs, scratch, settings), daemon=True)
        with far_end:
            self._child.start()
        # multiprocessing takes a child for dead once the forkserver is, so psutil does the watching and killing.
        self._process = psutil.Process(self._child.pid)
        self._memory_at_birth = self._memory()
        self.series: str | None = None
        self.idle_since = time.monotonic()

    @property
    def alive(self) -> bool:
        return not self._pipe.poll()  # between tasks, all that a child can send is the end of the pipe

    @property
    def reusable(self) -> bool:
        """Whether it holds so little memory that neither the machine nor the next task's limit will miss it."""
        return self._grown_mb() < min(MAX_IDLE_MB, self._settings.job_memory_mb / 4)

    def perform(self, task: Task, handle: Handle) -> Answer:
        deadline = time.monotonic() + self._settings.job_timeout_seconds
        try:
            self._pipe.send(task)
            while True:
                if self._pipe.poll(CHECK_SECONDS):
                    message = self._pipe.recv()
                    if isinstance(message, Answer):
                        return message
                    handle.progress, handle.stage = message.fraction, message.stage
                self._enforce(handle, deadline)
        except (EOFError, OSError):
            raise self._crash() from None

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self._pipe.close()

    def _enforce(self, handle: Handle, deadline: float) -> None:
        if handle.stop.is_set():
            raise Stopped
        if time.monotonic() > deadline:
            raise OverLimit(
                f"The work passed its deadline of {self._settings.job_timeout_seconds:g} seconds; "
                "use fewer rows, members or folds, or raise RAREFY_JOB_TIMEOUT_SECONDS."
            )
        if self._grown_mb() > self._settings.job_memory_mb:
            raise OverLimit(
                f"The work passed its memory limit of {self._settings.job_memory_mb} MB; "
                "use fewer rows, columns or members, or raise RAREFY_JOB_MEMORY_MB."
            )

    def _grown_mb(self) -> float:
        return (self._memory() - self._memory_at_birth) / MB

    def _memory(self) -> int:
        """Resident bytes. Linux tells which of them are mapped files, and those it can drop at will."""
        try:
            memory = self._process.memory_info()
        except psutil.NoSuchProcess:
            return 0
        return int(memory.rss - getattr(memory, "shared", 0))

    def _crash(self) -> Crashed:
        self._child.join(1)
        code = self._child.exitcode or 0
        if code == -signal.SIGKILL:
            return Crashed(
                "The worker was killed, as happens when the machine runs out of memory; "
                "use fewer rows, columns or members, or add memory."
            )
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return Crashed(f"The worker crashed ({cause}); try other settings, and see the server's log.")


class LocalExecutor:
    """A worker that ends a small task cleanly takes the next one: a fresh fork's page faults would slow a short job."""

    def __init__(self, blobs: BlobStore, scratch: Scratch, settings: Settings) -> None:
        self._new_worker = partial(Worker, blobs, scratch, settings)
        self._max_idle = settings.workers
        self._idle: list[Worker] = []
        self._lock = threading.Lock()
        self._forking = threading.Lock()
        self._closed = False
        self.ready = False

    def start(self, *more_modules: ModuleType) -> None:
        launch(*more_modules)
        self._stand_by()

    def run(self, task: Task, handle: Handle) -> Any:
        worker = self._take_idle(task.series) or self._fork()
        try:
            answer = worker.perform(task, handle)
        except BaseException:
            self._retire(worker)
            raise
        worker.series, worker.idle_since = task.series, time.monotonic()
        if (task.series or worker.reusable) and (answer.error is None or isinstance(answer.error, InvalidInput)):
            self._keep(worker)
        else:
            self._retire(worker)
        return answer.unwrap()

    def trim(self) -> None:
        """Let go of the large workers that were kept for a series that seems to be over."""
        with self._lock:
            for worker in self._idle.copy():
                if time.monotonic() - worker.idle_since > SERIES_PAUSE_SECONDS and not worker.reusable:
                    self._idle.remove(worker)
                    worker.kill()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().kill()

    def _take_idle(self, series: str | None) -> Worker | None:
        with self._lock:
            self._idle.sort(key=lambda worker: worker.series == series)
            while self._idle:
                worker = self._idle.pop()
                if worker.alive and (worker.series == series or worker.reusable):
                    return worker
                worker.kill()
        return None

    def _keep(self, worker: Worker) -> None:
        with self._lock:
            if self._closed or len(self._idle) >= self._max_idle:
                worker.kill()
            else:
                self._idle.append(worker)

    def _retire(self, worker: Worker) -> None:
        worker.kill()
        if not self._idle and not self._closed:
            self._stand_by()

    def _fork(self) -> Worker:
        try:
            with self._forking:
                return self._new_worker()
        except (EOFError, OSError, psutil.NoSuchProcess) as error:
            raise CouldNotStart("A worker process could not start; see the server's log.") from error

    def _stand_by(self) -> None:
        """Fork the next worker now, so that no task waits for it."""

        def fork_until_one_starts() -> None:
            while not self._closed:
                try:
                    self._keep(self._fork())
                except Crashed:
                    log.exception("A worker process could not start")
                    self.ready = False
                    time.sleep(1)
                else:
                    self.ready = True
                    return

        threading.Thread(target=fork_until_one_starts, name="stand-by", daemon=True).start()

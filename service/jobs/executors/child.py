"""The worker's side of the pipe: wait for a task, report its progress, send its value or its error."""

import logging
import multiprocessing
import os
import threading
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from service.errors import RarefyError
from service.jobs.tasks import OverLimit, Task, TaskContext
from service.logs import configure_logging, log_ids
from service.settings import Settings
from service.store.blobs.blob_store import BlobStore
from service.store.scratch import Scratch

REPORT_SECONDS = 0.1  # each report wakes the server, which takes a core from the task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    fraction: float
    stage: str


@dataclass(frozen=True)
class Answer:
    value: Any = None
    error: RarefyError | None = None

    def unwrap(self) -> Any:
        if self.error:
            raise self.error
        return self.value


def serve(pipe: Connection, blobs: BlobStore, scratch: Scratch, settings: Settings) -> None:
    configure_logging(settings.log_level)
    threading.Thread(target=die_with_parent, daemon=True).start()
    # Thread pools make semaphores. Under any other start method these have names, which a killed worker would leak.
    multiprocessing.set_start_method("fork", force=True)
    sending = threading.Lock()
    last_stage, last_sent = "", 0.0

    def report(fraction: float, stage: str) -> None:
        nonlocal last_stage, last_sent
        with sending:
            if stage != last_stage or time.monotonic() - last_sent > REPORT_SECONDS:
                last_stage, last_sent = stage, time.monotonic()
                pipe.send(Progress(min(max(float(fraction), 0.0), 1.0), stage))

    try:
        while True:
            task, last_stage = pipe.recv(), ""
            answer = _perform(task, TaskContext(blobs, scratch, settings, report))
            with sending:
                pipe.send(answer)
    except (EOFError, ConnectionError):
        os._exit(0)


def _perform(task: Task, context: TaskContext) -> Answer:
    log_ids.set(task.log_ids)
    try:
        return Answer(task.function(context, *task.arguments))
    except RarefyError as error:
        return Answer(error=error)
    except MemoryError:
        return Answer(error=OverLimit("The machine ran out of memory; use fewer rows, columns or members."))
    except Exception as error:
        log.exception("%s failed", task.function.__name__)
        cause = f"The work stopped on an unexpected {type(error).__name__}"
        return Answer(error=RarefyError(f"{cause}; the server's log has the details."))


def die_with_parent() -> None:
    """A killed server cannot stop its workers, so each one watches it."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)

"""What passes between the dispatcher and the process that does the work. All of it is small and picklable."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from service.errors import RarefyError, TooLarge
from service.logs import log_ids
from service.settings import Settings
from service.store.blobs.blob_store import BlobStore
from service.store.scratch import Scratch

ReportProgress = Callable[[float, str], None]


@dataclass(frozen=True)
class Task:
    """A call of `function(context, *arguments)`. Pickle sends the function by name, so it must be a module's own."""

    function: Callable[..., object]
    arguments: tuple[object, ...] = ()
    series: str | None = None  # tasks of one series reuse what their process holds, so it is kept for them
    waits_for_tasks: bool = False  # on a cluster it then gives up its slot, which those tasks need
    log_ids: dict[str, str] = field(default_factory=lambda: dict(log_ids.get()))


@dataclass(frozen=True)
class TaskContext:
    """What a task may use. It has no database: only the dispatcher records an outcome."""

    blobs: BlobStore
    scratch: Scratch
    settings: Settings
    report: ReportProgress

    @property
    def threads(self) -> int:
        return self.settings.threads


@dataclass
class Handle:
    """The caller's view of a running task: set `stop` to end it, and read how far it is."""

    stop: threading.Event = field(default_factory=threading.Event)
    progress: float = 0.0
    stage: str = "starting"


class Stopped(Exception):
    """The task ended because its handle said so."""


class Crashed(RarefyError):
    """The worker died without an answer. Another attempt may succeed."""


class CouldNotStart(Crashed):
    """No worker could be had, which is not the task's doing."""


class OverLimit(TooLarge):
    """The task needed more time or memory than the server allows."""


class Executor(Protocol):
    """Where tasks run. This is the only part of a job that differs between one machine and a cluster."""

    @property
    def ready(self) -> bool:
        """Whether a task would start without compiling."""

    def start(self) -> None: ...

    def run(self, task: Task, handle: Handle) -> Any:
        """Wait for the task's value. Raises Stopped, Crashed, OverLimit, or the RarefyError that the task raised."""

    def close(self) -> None: ...

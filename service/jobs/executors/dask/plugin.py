"""A task's life on a Dask worker. Dask cannot stop a running task, so each runs under the local supervisor."""

import pickle
from typing import Any

from dask.typing import Key
from distributed import Reschedule, Worker, WorkerPlugin, get_worker, secede

from service.errors import RarefyError
from service.jobs.executors.child import Answer
from service.jobs.executors.local import LocalExecutor
from service.jobs.tasks import Handle, Stopped, Task


def perform(task: bytes, storage: str, topic: str) -> bytes:
    """The one function that Dask runs."""
    plugin = get_worker().plugins.get(SupervisorPlugin.name)
    if not isinstance(plugin, SupervisorPlugin):
        return pickle.dumps(Answer(error=RarefyError("This Dask worker cannot run jobs; start it as `rarefy worker`.")))
    return pickle.dumps(plugin.perform(get_worker().get_current_task(), pickle.loads(task), storage, topic))


class SupervisorPlugin(WorkerPlugin):
    """Turns Dask's cancellations into kills, and tasks' progress into Dask's events."""

    name = "rarefy"

    def __init__(self, executor: LocalExecutor, storage: str) -> None:
        self._executor = executor
        self._storage = storage
        self._handles: dict[Key, Handle] = {}
        self._topics: dict[Key, str] = {}

    def setup(self, worker: Worker) -> None:
        self._worker = worker

    def transition(self, key: Key, start: str, finish: str, **_: Any) -> None:
        if finish == "executing":
            self._handles.setdefault(key, Handle())  # here, since a cancellation may come before the thread starts
        elif finish == "released" and (handle := self._handles.get(key)):
            handle.stop.set()  # nobody wants it any more, but Dask would let it run to its end

    def teardown(self, worker: Worker) -> None:
        for handle in self._handles.copy().values():
            handle.stop.set()

    def perform(self, key: Key, task: Task, storage: str, topic: str) -> Answer:
        self._topics[key] = topic
        try:
            if storage != self._storage:
                raise RarefyError(
                    "A Dask worker keeps its files elsewhere than the API does; "
                    "give both the same RAREFY_STORAGE_URL, or the same RAREFY_DATA_DIR."
                )
            if task.waits_for_tasks:
                secede()
            return Answer(self._executor.run(task, self._handles[key]))
        except RarefyError as error:
            return Answer(error=error)
        except Stopped:
            raise Reschedule from None  # if the task is still wanted, it is this worker that is leaving
        finally:
            del self._topics[key], self._handles[key]

    def publish_progress(self) -> None:
        for key, topic in self._topics.copy().items():
            if handle := self._handles.get(key):
                self._worker.log_event(topic, {"task": key, "progress": handle.progress, "stage": handle.stage})

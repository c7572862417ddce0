"""The supervisor, on tasks that misbehave in known ways."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from benchmarks.harness import eventually, is_running
from service.errors import InvalidInput, RarefyError
from service.jobs.executors.local import LocalExecutor
from service.jobs.tasks import Crashed, Handle, OverLimit, Stopped, Task
from service.settings import MB


def own_pid(context):
    return os.getpid()


def hang(context):
    context.report(0.5, str(os.getpid()))
    time.sleep(600)


def hoard(context, megabytes, seconds):
    context.report(0.0, str(os.getpid()))
    threading.main_thread().hoard = np.ones(megabytes * MB, np.uint8)
    time.sleep(seconds)


def abort(context):
    os._exit(3)


def throw(context, error):
    raise error


@pytest.fixture
def run(store, settings):
    executors = []

    def run(function, *arguments, handle=None, series=None, **limits):
        if not executors:
            executors.append(LocalExecutor(store.blobs, store.scratch, settings.model_copy(update=limits)))
            executors[0].start()
        task = Task(function, arguments, series)
        return executors[0].run(task, handle or Handle())

    run.trim = lambda: executors[0].trim()
    yield run
    executors[0].close()


def test_a_task_runs_in_another_process(run):
    assert run(own_pid) != os.getpid()


def test_a_worker_is_reused_until_it_holds_too_much(run):
    first = run(own_pid, job_memory_mb=400)
    assert run(own_pid) == first
    run(hoard, 150, 0)
    assert run(own_pid) != first


def test_a_large_worker_is_kept_for_its_series_and_for_no_other(run):
    run(hoard, 150, 0, series="first", job_memory_mb=400)
    first = run(own_pid, series="first")
    assert psutil.Process(first).memory_info().rss > 150 * MB
    assert run(own_pid, series="first") == first
    assert run(own_pid, series="second") != first


def test_a_large_worker_goes_once_its_series_is_over(run, monkeypatch):
    run(hoard, 150, 0, series="first", job_memory_mb=400)
    worker = psutil.Process(run(own_pid, series="first"))
    run.trim()
    assert run(own_pid, series="first") == worker.pid
    monkeypatch.setattr("service.jobs.executors.local.SERIES_PAUSE_SECONDS", 0)
    run.trim()
    eventually(lambda: not is_running(worker), 10)


def test_progress_arrives_and_stopping_kills_the_worker(run):
    handle = Handle()
    with ThreadPoolExecutor() as pool:
        future = pool.submit(run, hang, handle=handle)
        eventually(lambda: handle.progress == 0.5 and handle.stage.isdigit(), 600)
        worker = psutil.Process(int(handle.stage))
        handle.stop.set()
        with pytest.raises(Stopped):
            future.result()
    eventually(lambda: not is_running(worker), 10)


def test_a_deadline_is_enforced_and_named(run):
    with pytest.raises(OverLimit, match=r"deadline of 0\.2 seconds.*RAREFY_JOB_TIMEOUT_SECONDS"):
        run(hang, job_timeout_seconds=0.2)


def test_a_memory_limit_is_enforced_and_named(run):
    with pytest.raises(OverLimit, match=r"memory limit of 100 MB.*RAREFY_JOB_MEMORY_MB"):
        run(hoard, 200, 600, job_memory_mb=100)
    assert run(own_pid)


def test_a_crash_is_reported_and_the_next_task_runs(run):
    with pytest.raises(Crashed, match="exit code 3"):
        run(abort)
    assert run(own_pid)


def test_a_task_s_own_error_arrives_as_it_is(run):
    with pytest.raises(InvalidInput, match="one class"):
        run(throw, InvalidInput("one class"))


def test_an_unexpected_error_does_not_show_its_text(run):
    with pytest.raises(RarefyError, match="KeyError") as caught:
        run(throw, KeyError("a cell value"))
    assert "cell" not in str(caught.value)

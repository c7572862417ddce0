"""Real processes, really killed. The tests share one server and each leaves it working."""

import signal
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from benchmarks.harness import PAYMENTS, eventually, is_running, ok, running
from service.jobs.queue import Queue, Submission
from service.store.database.transactions import SQLITE_FILE, Database
from tests.helpers import QUICK, RISKY, SLOW, assert_problem, busy_worker, noise_csv, paused_workers, wait_until_running


@pytest.fixture(scope="module")
def victim():
    with running(lease_seconds=1, sweep_seconds=1, max_crashes=2, log_level="error") as started:
        yield started


@pytest.fixture(scope="module")
def small(victim):
    return victim.upload(PAYMENTS)


@pytest.fixture(scope="module")
def noise(victim):
    return victim.upload(noise_csv())


def models_of(server, job_id):
    return server.get("/v1/models", job_id=job_id)["items"]


def cancel(server, job_id):
    return ok(server.http.post(f"/v1/jobs/{job_id}/cancel"))


@contextmanager
def half_sent_upload(server):
    """An upload that has begun. Calling the result sends the rest and gives the status line."""
    request = server.http.build_request("POST", "/v1/datasets", files={"file": ("late.csv", PAYMENTS.read_bytes())})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    message = f"POST /v1/datasets HTTP/1.1\r\n{head}\r\n".encode() + request.read()
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(message[:-1000])
        eventually(lambda: list(server.data_dir.glob("scratch/*/upload")))

        def send_the_rest():
            connection.sendall(message[-1000:])
            return connection.recv(12)

        yield send_the_rest


def test_cancel_kills_the_worker_and_a_quick_job_does_not_wait_meanwhile(victim, small, noise):
    job_id = victim.submit(noise, "fraud", **SLOW)
    worker = busy_worker(victim, job_id)
    assert worker.nice() > victim.process.nice()
    assert victim.train(small, "fraud", **QUICK)
    assert cancel(victim, job_id)["status"] == "cancelled"
    eventually(lambda: not is_running(worker), 10)
    assert victim.finish(job_id)["status"] == "cancelled"
    assert models_of(victim, job_id) == []


def test_another_process_can_submit_and_cancel_through_the_database(victim, noise, settings):
    with closing(Database.in_folder(victim.data_dir)) as database:
        queue = Queue(database, settings)
        job = queue.submit(Submission("train", noise, {"target": "fraud"} | SLOW))
        worker = busy_worker(victim, job.id)
        queue.cancel(job.id)
    eventually(lambda: not is_running(worker), 10)
    assert victim.finish(job.id)["status"] == "cancelled"


def test_a_job_whose_worker_is_killed_runs_again(victim, small):
    with paused_workers(victim) as workers:
        job_id = victim.submit(small, "fraud", **QUICK)
        wait_until_running(victim, job_id)
        time.sleep(0.1)
        for worker in workers:
            worker.kill()
    job = victim.finish(job_id)
    assert (job["status"], job["attempt"], len(models_of(victim, job_id))) == ("succeeded", 2, 1)


def test_a_job_that_keeps_crashing_fails_alone(victim, small, noise):
    job_id = victim.submit(noise, "fraud", **SLOW)
    for attempt in (1, 2):
        wait_until_running(victim, job_id, attempt)
        busy_worker(victim, job_id).send_signal(signal.SIGUSR1)  # as fatal as a segmentation fault, and dumps no core
    job = victim.finish(job_id)
    assert job["status"] == "failed"
    assert "crashed" in job["error"]
    assert victim.train(small, "fraud", **QUICK)


def test_a_killed_forkserver_is_replaced(victim, small):
    workers = eventually(victim.workers)
    for process in (workers[0].parent(), *workers):
        process.kill()
    assert victim.train(small, "fraud", **QUICK)


def test_a_killed_server_loses_nothing_and_leaves_nothing(victim, small, noise):
    model_id = victim.train(small, "fraud", **QUICK)
    before = victim.predict(model_id, [RISKY])
    slow = victim.submit(noise, "fraud", **SLOW)
    busy_worker(victim, slow)
    with half_sent_upload(victim):
        quick = victim.submit(small, "fraud", ensemble=QUICK["ensemble"])
        family = victim.family()
        victim.process.kill()
        victim.process.wait()
    eventually(lambda: not any(map(is_running, family)), 10)

    victim.start()
    wait_until_running(victim, slow, attempt=2)
    cancel(victim, slow)
    assert victim.finish(quick)["status"] == "succeeded"
    assert len(models_of(victim, quick)) == 1
    assert victim.predict(model_id, [RISKY]) == before
    eventually(lambda: not list(victim.data_dir.glob("scratch/*")), 15)
    stored = len(victim.get("/v1/models")["items"]) + 2 * len(victim.get("/v1/datasets")["items"])
    eventually(lambda: len(list(victim.data_dir.glob("blobs/*"))) == stored, 15)


def test_sigterm_finishes_requests_and_hands_jobs_back(victim, noise):
    job_id = victim.submit(noise, "fraud", **SLOW)
    wait_until_running(victim, job_id)
    with ThreadPoolExecutor() as pool, half_sent_upload(victim) as send_the_rest:
        waiting = pool.submit(victim.get, f"/v1/jobs/{job_id}", wait=60)
        time.sleep(0.3)
        family = victim.family()
        victim.process.terminate()
        assert waiting.result(10)["id"] == job_id
        assert send_the_rest() == b"HTTP/1.1 201"
    victim.process.wait(20)
    eventually(lambda: not any(map(is_running, family)), 10)
    with closing(sqlite3.connect(victim.data_dir / SQLITE_FILE)) as database:
        row = database.execute("SELECT status, crashes, lapses FROM jobs WHERE id = ?", [job_id]).fetchone()
    assert row == ("queued", 0, 0)

    victim.start()
    cancel(victim, job_id)
    assert len(victim.get("/v1/datasets", name="late.csv")["items"]) == 1


def test_a_database_that_is_away_gives_503_and_finished_work_waits_for_it(victim, small):
    model_id = victim.train(small, "fraud", **QUICK)
    before = victim.predict(model_id, [RISKY])
    with closing(sqlite3.connect(victim.data_dir / SQLITE_FILE)) as database:
        with paused_workers(victim):
            job_id = victim.submit(small, "fraud", **QUICK)
            wait_until_running(victim, job_id)
            database.execute("BEGIN EXCLUSIVE")
        reply = victim.http.post("/v1/jobs", json={"dataset_id": small, "target": "fraud"} | QUICK)
        assert_problem(reply, 503, "database")
        assert reply.headers["retry-after"]
        assert victim.predict(model_id, [RISKY]) == before
    job = victim.finish(job_id)
    assert (job["status"], job["attempt"]) == ("succeeded", 1)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can change a running process's limits")
def test_a_disk_without_room_is_named_and_leaves_nothing_behind(victim, small):
    @contextmanager
    def no_room_past(size, processes):
        limits = processes[0].rlimit(psutil.RLIMIT_FSIZE)
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, (size, limits[1]))
        yield
        # A worker that is being forked has inherited the limit but cannot be seen yet, so keep lifting it for a while.
        for _ in range(20):
            for process in victim.family():
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(psutil.RLIMIT_FSIZE, limits)
            time.sleep(0.1)

    with no_room_past(10_000, [victim.process]):
        assert_problem(victim.http.post("/v1/datasets", files={"file": ("t.csv", PAYMENTS.read_bytes())}), 507, "disk")
    with no_room_past(100, [*eventually(victim.workers), victim.workers()[0].parent()]):
        assert "disk is full" in victim.finish(victim.submit(small, "fraud", **QUICK))["error"]
    assert victim.train(victim.upload(PAYMENTS), "fraud", **QUICK)
    eventually(lambda: not list(victim.data_dir.glob("scratch/*")), 15)


def test_damaged_files_are_named_and_work_again_once_restored(victim, small):
    model_id = victim.train(small, "fraud", **QUICK)
    originals = {path: path.read_bytes() for path in victim.data_dir.glob("blobs/*")}
    for path, content in originals.items():
        path.write_bytes(content[:99] + bytes([content[99] ^ 1]) + content[100:])
    assert_problem(victim.http.post(f"/v1/models/{model_id}/predict", json={"rows": [RISKY]}), 500, "model is damaged")
    assert "dataset is damaged" in victim.finish(victim.submit(small, "fraud", **QUICK))["error"]
    for path, content in originals.items():
        path.write_bytes(content)
    assert victim.predict(model_id, [RISKY])["labels"] == ["yes"]

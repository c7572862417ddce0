"""Dask by itself, over TLS: one API on SQLite, and one worker with one slot that shares its data folder."""

import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from benchmarks.harness import PAYMENTS, eventually, is_running, ok
from benchmarks.stack import Container, let_in, up
from service.jobs.executors.dask.cluster import CONNECT_SECONDS, Cluster
from service.jobs.tasks import Task
from tests.helpers import FOREST, QUICK, RISKY, SLOW, noise_csv

MEMORY_MB = 150
# Its trees are small, so it would run for minutes without reaching the memory limit.
ENDLESS = {"algorithm": "random_forest", "n_estimators": 5000, "max_depth": 6, "max_features": 1.0}


def self_signed(folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=rarefy"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    files = {"CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        files |= {f"{role}__KEY": key, f"{role}__CERT": certificate}
    return {f"DASK_DISTRIBUTED__COMM__TLS__{name}": path for name, path in files.items()}


@pytest.fixture(scope="module")
def cluster(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    tls = self_signed(folder) | {"DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True"}
    address = f"tls://127.0.0.1:{stack.ports['8786']}"
    own = {"DATABASE_URL": "", "STORAGE_URL": "", "DATA_DIR": folder / "data", "DASK_SCHEDULER": address}
    variables = tls | {f"RAREFY_{name}": value for name, value in own.items()}
    scheduler, api = Container(stack, "scheduler", **tls), Container(stack, "api", **variables)
    worker = Container(stack, "worker", RAREFY_JOB_MEMORY_MB=MEMORY_MB, **variables)
    scheduler.command.append("--protocol=tls")
    with up(scheduler, api, worker):
        let_in(api)
        yield SimpleNamespace(
            api=api, worker=worker, scheduler=scheduler, address=address, payments=api.upload(PAYMENTS)
        )


def send(address):
    with closing(Cluster(address, "s3://elsewhere")) as connection:
        connection.submit(Task(id), print).result().unwrap()


def start_slow_job(cluster):
    job_id = cluster.api.submit(cluster.api.upload(noise_csv(100_000)), "fraud", ensemble=ENDLESS)
    return job_id, first_fit(cluster, job_id)


def first_fit(cluster, job_id):
    """The process that runs it, once it has made progress."""
    eventually(lambda: cluster.api.get(f"/v1/jobs/{job_id}")["stage"].startswith("training random_forest on all rows"))
    return max(cluster.worker.workers(), key=lambda process: process.cpu_percent(0.1))


def test_the_same_seed_gives_the_same_model_as_on_one_machine(cluster, server, payments):
    here, there = server.train(payments, "fraud"), cluster.api.train(cluster.payments, "fraud")
    rows = PAYMENTS.read_bytes()
    assert cluster.api.predict(there, rows)["probabilities"] == server.predict(here, rows)["probabilities"]


def test_a_job_with_no_fits_runs_there_too(cluster):
    model_id = cluster.api.train(cluster.payments, "fraud", ensemble=FOREST)
    job = ok(cluster.api.http.post(f"/v1/models/{model_id}/scorings", json={"dataset_id": cluster.payments}))
    assert cluster.api.finish(job["id"], 60)["result"]["rows"] == 4000


def test_a_fit_s_progress_arrives_and_a_cancel_kills_it(cluster):
    job_id, fitting = start_slow_job(cluster)
    assert 0.05 < cluster.api.get(f"/v1/jobs/{job_id}")["progress"] < 0.2
    ok(cluster.api.http.post(f"/v1/jobs/{job_id}/cancel"))
    eventually(lambda: not is_running(fitting), 5)
    job_id = cluster.api.submit(cluster.payments, "fraud", **QUICK)  # for the slot that the other fits would hold
    assert cluster.api.finish(job_id, 20)["status"] == "succeeded"


def test_a_fit_that_crashes_costs_its_job_one_attempt(cluster):
    job_id, fitting = start_slow_job(cluster)
    fitting.kill()
    eventually(lambda: cluster.api.get(f"/v1/jobs/{job_id}")["attempt"] == 2)
    ok(cluster.api.http.post(f"/v1/jobs/{job_id}/cancel"))


def test_a_fit_is_held_to_the_worker_s_memory_limit(cluster):
    job = cluster.api.finish(cluster.api.submit(cluster.api.upload(noise_csv()), "fraud", **SLOW), 120)
    assert (job["status"], job["attempt"]) == ("failed", 1)
    assert f"memory limit of {MEMORY_MB} MB" in job["error"]


def test_a_worker_with_other_storage_says_so(cluster):
    script = "import sys; from tests.jobs.executors.test_dask import send; send(sys.argv[1])"
    assert "same RAREFY_STORAGE_URL" in cluster.api.run(sys.executable, "-c", script, cluster.address).stderr


def test_a_client_without_a_certificate_is_refused(cluster):
    with pytest.raises((OSError, TypeError), match=r"(?i)tls|ssl"):
        send(cluster.address)


def test_without_a_worker_jobs_wait_and_predictions_go_on(cluster):
    model_id = cluster.api.train(cluster.payments, "fraud", ensemble=FOREST)
    family = cluster.worker.family()
    cluster.worker.process.terminate()
    assert cluster.worker.process.wait(30) == 0
    eventually(lambda: not any(map(is_running, family)), 10)
    job_id = cluster.api.submit(cluster.payments, "fraud", **QUICK)
    assert cluster.api.predict(model_id, [RISKY])["labels"] == ["yes"]
    cluster.worker.start()
    assert cluster.api.finish(job_id, 60)["status"] == "succeeded"


def test_a_scheduler_that_is_long_gone_costs_a_job_nothing_and_a_stopped_api_ends_its_fits(cluster):
    job_id, fitting = start_slow_job(cluster)
    cluster.scheduler.kill()
    eventually(lambda: not is_running(fitting) and cluster.api.get(f"/v1/jobs/{job_id}")["status"] == "queued", 10)
    time.sleep(CONNECT_SECONDS + 1)  # until Dask's own reconnection has given up
    cluster.scheduler.start()
    fitting = first_fit(cluster, job_id)
    cluster.api.process.terminate()
    cluster.api.process.wait(10)
    eventually(lambda: not is_running(fitting), 5)

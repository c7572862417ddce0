"""The compose files. No Docker engine is needed: the services run as processes."""

import json
from types import SimpleNamespace

import pytest

from benchmarks.harness import PAYMENTS, eventually
from benchmarks.stack import Container, let_in, read_compose, up
from tests.helpers import FOREST, QUICK, RISKY, assert_problem

JOBS = 30


def test_only_the_api_can_be_reached_from_outside(stack):
    assert [name for name, service in stack.services.items() if service.get("ports")] == ["api"]
    assert [name for name, service in stack.services.items() if "public" in service["networks"]] == ["api"]


def test_no_password_is_built_in(stack):
    for given, other in (("POSTGRES_PASSWORD", "S3_SECRET_KEY"), ("S3_SECRET_KEY", "POSTGRES_PASSWORD")):
        config = read_compose("docker-compose.yml", **{given: "chosen"})
        assert config.returncode
        assert other in config.stderr


def test_the_single_file_has_one_service_and_needs_no_variable(stack):
    assert list(json.loads(read_compose("docker-compose.single.yml").stdout)["services"]) == ["rarefy"]


@pytest.fixture(scope="module")
def deployment(stack, server, fraud_model):
    """Two replicas and two workers, which begin with what the shared server holds."""
    shared = stack.new_deployment()
    replicas = [Container(stack, "api", RAREFY_WORKERS=2, **shared) for _ in range(2)]
    workers, scheduler = [Container(stack, "worker", **shared) for _ in range(2)], Container(stack, "scheduler")
    carried = replicas[0].run("rarefy", "transfer", server.data_dir)
    assert carried.returncode == 0, carried.stderr
    with up(scheduler, *replicas, *workers):
        let_in(*replicas)
        yield SimpleNamespace(replicas=replicas, workers=workers, scheduler=scheduler)


def test_a_transferred_model_is_served_as_before(deployment, server, fraud_model):
    assert deployment.replicas[1].predict(fraud_model, [RISKY]) == server.predict(fraud_model, [RISKY])


def test_a_backup_of_the_folder_alone_is_refused(deployment, tmp_path):
    assert "their own tools" in deployment.replicas[0].run("rarefy", "backup", tmp_path).stderr


def test_no_job_is_lost_with_a_worker_a_replica_or_the_scheduler(deployment, server, payments, fraud_model):
    replicas = first, second = deployment.replicas
    ids = [replicas[number % 2].submit(payments, "fraud", ensemble=FOREST) for number in range(JOBS)]

    def count(status):
        return sum(job["id"] in ids for job in second.get("/v1/jobs", status=status, limit=JOBS)["items"])

    for victim in (deployment.workers[0], first, deployment.scheduler):
        before = count("succeeded")
        eventually(lambda before=before: count("succeeded") > before)
        assert count("queued"), "the jobs ended before the faults did"
        victim.kill()
        victim.launch()
    jobs = [second.finish(job_id, 120) for job_id in ids]
    first.wait_until_healthy()

    assert [job["status"] for job in jobs] == ["succeeded"] * JOBS
    assert any(job["attempt"] > 1 for job in jobs)
    expected = server.predict(fraud_model, [RISKY])["probabilities"]
    for job in jobs:
        assert [model["id"] for model in second.get("/v1/models", job_id=job["id"])["items"]] == [job["model_id"]]
        assert [each.predict(job["model_id"], [RISKY])["probabilities"] for each in replicas] == [expected] * 2


def has_a_table(worker):
    return any(worker.data_dir.glob("cache/dataset_*"))


def test_jobs_outlast_the_storage(stack, deployment, payments):
    api = deployment.replicas[1]
    unfetched = api.upload(PAYMENTS)
    eventually(lambda: api.train(payments, "fraud", ensemble=FOREST) and all(map(has_a_table, deployment.workers)))
    stack.s3.kill()
    try:
        trained, unread = (api.submit(dataset_id, "fraud", **QUICK) for dataset_id in (payments, unfetched))
        assert_problem(api.http.post("/v1/datasets", files={"file": PAYMENTS.read_bytes()}), 503, "S3")
        eventually(lambda: api.get(f"/v1/jobs/{trained}")["stage"] == "waiting for the storage")
        eventually(lambda: api.get(f"/v1/jobs/{unread}")["attempt"] > 1)
    finally:
        stack.s3.start()
    assert [api.finish(job_id, 120)["status"] for job_id in (trained, unread)] == ["succeeded"] * 2
    assert api.get(f"/v1/jobs/{trained}")["attempt"] == 1

"""The compose files. No Docker engine is needed: the services run as processes."""

import json

from benchmarks.harness import eventually
from benchmarks.stack import Container, let_in, read_compose, up
from tests.helpers import FOREST, RISKY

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


def test_a_folder_moves_over_and_no_job_is_lost_with_a_worker_a_replica_or_the_scheduler(
    stack, server, payments, fraud_model, tmp_path
):
    shared = stack.new_deployment()
    replicas = first, second = [Container(stack, "api", RAREFY_WORKERS=2, **shared) for _ in range(2)]
    workers, scheduler = [Container(stack, "worker", **shared) for _ in range(2)], Container(stack, "scheduler")
    carried = first.run("rarefy", "transfer", server.data_dir)
    assert carried.returncode == 0, carried.stderr
    assert "own tools" in first.run("rarefy", "backup", tmp_path / "backup").stderr

    def jobs(status):
        return [job for job in second.get("/v1/jobs", status=status, limit=500)["items"] if job["id"] in ids]

    with up(scheduler, *replicas, *workers):
        let_in(*replicas)
        expected = server.predict(fraud_model, [RISKY])["probabilities"]
        assert second.predict(fraud_model, [RISKY])["probabilities"] == expected
        ids = [replicas[number % 2].submit(payments, "fraud", ensemble=FOREST) for number in range(JOBS)]
        for victim in (workers[0], first, scheduler):
            ended = len(jobs("succeeded"))
            eventually(lambda ended=ended: len(jobs("succeeded")) > ended)
            assert jobs("queued"), "the jobs ended before the faults did"
            victim.kill()
            victim.launch()
        ended = [second.finish(job_id, 120) for job_id in ids]
        first.wait_until_healthy()

        assert [job["status"] for job in ended] == ["succeeded"] * JOBS
        assert any(job["attempt"] > 1 for job in ended)
        for job in ended:
            assert [model["id"] for model in second.get("/v1/models", job_id=job["id"])["items"]] == [job["model_id"]]
            assert [each.predict(job["model_id"], [RISKY])["probabilities"] for each in replicas] == [expected] * 2

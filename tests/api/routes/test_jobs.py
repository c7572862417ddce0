import pytest

from benchmarks.harness import PAYMENTS, ok
from tests.helpers import FOREST, QUICK, assert_problem, paused_workers, wait_until_running


def post(server, payments, headers=None, **fields):
    return server.http.post(
        "/v1/jobs", json={"dataset_id": payments, "target": "fraud"} | QUICK | fields, headers=headers
    )


def test_a_job_is_accepted_and_ends_with_a_model(server, payments):
    reply = post(server, payments)
    assert (reply.status_code, reply.json()["status"]) == (202, "queued")
    job = server.get(f"/v1/jobs/{reply.json()['id']}", wait=60)
    assert (job["status"], job["progress"], job["error"], job["kind"]) == ("succeeded", 1, None, "train")
    assert server.get(f"/v1/models/{job['model_id']}")["job_id"] == job["id"]
    assert job in server.get("/v1/jobs", status="succeeded", dataset_id=payments, kind="train")["items"]
    assert job not in server.get("/v1/jobs", status="failed")["items"]


@pytest.mark.parametrize(
    ("fields", "status", "naming"),
    [
        ({"dataset_id": "ds_gone"}, 404, "ds_gone"),
        ({"target": "frod"}, 422, "frod"),
        ({"sead": 1}, 422, "sead"),
        ({"ensemble": FOREST | {"n_estimater": 5}}, 422, "n_estimater"),
        ({"ensemble": {"algorithm": "magic"}}, 422, "balanced_random_forest"),
        ({"ensemble": FOREST | {"n_estimators": 10**9}}, 422, "n_estimators"),
        ({"ensemble": FOREST | {"max_depth": 10**9}}, 422, "max_depth"),
        ({"validation": {"method": "cross_validation", "folds": 10**6}}, 422, "folds"),
        ({"seed": 10**30}, 422, "seed"),
        ({"exclude": ["x" * 2**20]}, 413, "1 MB"),
    ],
)
def test_a_mistake_is_named_at_submission(server, payments, fields, status, naming):
    assert_problem(post(server, payments, **fields), status, naming)


@pytest.mark.parametrize("depth", [10, 300])
def test_ensembles_cannot_nest_without_end(server, payments, depth):
    ensemble = FOREST
    for _ in range(depth):
        ensemble = {"algorithm": "voting", "members": [ensemble, FOREST]}
    assert_problem(post(server, payments, ensemble=ensemble), 422, "members")


@pytest.mark.parametrize("body", [b"", b"{", b'{"base_rate": NaN}', b'{"target": "\\ud800"}', b"[" * 100_000])
def test_a_body_that_is_not_json_is_refused(server, body):
    reply = server.http.post("/v1/jobs", content=body, headers={"content-type": "application/json"})
    assert_problem(reply, 422, "not valid JSON")


def test_a_missing_content_type_is_named(server):
    assert_problem(server.http.post("/v1/jobs", data={"target": "fraud"}), 415, "Content-Type")


def test_a_repeat_with_the_same_key_returns_the_first_job_even_after_its_dataset_is_gone(server):
    dataset_id, key = server.upload(PAYMENTS), {"Idempotency-Key": "nightly-1"}
    job = server.finish(ok(post(server, dataset_id, key))["id"])
    server.http.delete(f"/v1/datasets/{dataset_id}").raise_for_status()
    assert ok(post(server, dataset_id, key)) == job
    assert_problem(post(server, dataset_id, key, seed=1), 422, "Idempotency-Key")


def test_a_running_job_holds_itself_and_its_dataset_until_it_is_cancelled(server):
    dataset_id = server.upload(PAYMENTS)
    with paused_workers(server):
        path = f"/v1/jobs/{(job_id := server.submit(dataset_id, 'fraud', **QUICK))}"
        wait_until_running(server, job_id)
        assert server.get(path, wait=0.1)["status"] == "running"
        assert_problem(server.http.delete(f"/v1/datasets/{dataset_id}"), 409, job_id)
        assert_problem(server.http.delete(path), 409, "cancel")
        assert ok(server.http.post(f"{path}/cancel"))["status"] == "cancelled"
    assert server.http.delete(f"/v1/datasets/{dataset_id}").status_code == 204
    assert server.http.delete(path).status_code == 204
    assert_problem(server.http.get(path), 404, job_id)


def test_cancelling_a_finished_job_changes_nothing(server, payments):
    job = server.finish(server.submit(payments, "fraud", **QUICK))
    assert ok(server.http.post(f"/v1/jobs/{job['id']}/cancel")) == job


def test_a_wait_is_at_most_a_minute(server):
    assert_problem(server.http.get("/v1/jobs/any", params={"wait": 61}), 422, "wait")


def test_a_comparison_stores_a_model_for_each_entry(server, payments):
    body = {"dataset_id": payments, "target": "fraud", "ensembles": [FOREST, FOREST | {"algorithm": "under_bagging"}]}
    job = server.finish(ok(server.http.post("/v1/comparisons", json=body))["id"])
    ranked = [entry["model_id"] for entry in job["result"]["entries"]]
    stored = server.get("/v1/models", job_id=job["id"])["items"]
    assert sorted(ranked) == sorted(model["id"] for model in stored)
    assert {"balanced_random_forest", "under_bagging"} < {model["ensemble"]["algorithm"] for model in stored}
    assert job["model_id"] == ranked[0]

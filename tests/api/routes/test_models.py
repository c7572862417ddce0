from benchmarks.harness import ok
from tests.helpers import QUICK, RISKY, SAFE, assert_problem, paused_workers


def test_a_model_is_described_and_listed(server, payments, fraud_model):
    model = server.get(f"/v1/models/{fraud_model}")
    assert (model["classes"], model["positive_label"], model["members"]) == (["no", "yes"], "yes", 20)
    assert model["metrics"]["roc_auc"] > 0.8
    assert (
        model in server.get("/v1/models", dataset_id=payments, algorithm="balanced_random_forest", limit=500)["items"]
    )
    assert model not in server.get("/v1/models", algorithm="bagging")["items"]


def test_only_a_validated_model_has_a_report(server, payments, fraud_model):
    assert "amount" in str(server.get(f"/v1/models/{fraud_model}/report"))
    assert_problem(server.http.get(f"/v1/models/{server.train(payments, 'fraud', **QUICK)}/report"), 404, "validation")


def test_a_new_threshold_makes_a_new_model_and_leaves_the_old(server, fraud_model):
    before = server.predict(fraud_model, [RISKY, SAFE])
    reply = server.http.post(f"/v1/models/{fraud_model}/threshold", json={"rule": "alert_rate", "rate": 0.3})
    derived = reply.json()
    assert (reply.status_code, derived["parent_id"]) == (201, fraud_model)
    assert derived["threshold"] < server.get(f"/v1/models/{fraud_model}")["threshold"]
    assert server.predict(derived["id"], [RISKY, SAFE])["probabilities"] == before["probabilities"]
    assert server.predict(fraud_model, [RISKY, SAFE]) == before


def test_a_model_can_be_deleted_once_no_job_reads_it(server, payments):
    path = f"/v1/models/{(model_id := server.train(payments, 'fraud', **QUICK))}"
    server.predict(model_id, [RISKY])
    with paused_workers(server):
        job_id = ok(server.http.post(f"{path}/scorings", json={"dataset_id": payments}))["id"]
        assert_problem(server.http.delete(path), 409, job_id)
    server.finish(job_id)
    assert server.http.delete(path).status_code == 204
    assert_problem(server.http.post(f"{path}/predict", json={"rows": [RISKY]}), 404, model_id)


def test_the_catalogue_is_listed(server):
    assert "balanced_random_forest" in str(server.get("/v1/algorithms")["items"])

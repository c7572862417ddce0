import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from benchmarks.harness import PAYMENTS, ok
from tests.helpers import QUICK, RISKY, assert_problem


@pytest.fixture
def three(server, payments):
    return [server.train(payments, "fraud", **QUICK, seed=seed) for seed in range(3)]


def point(server, name, model_id, **fields):
    return ok(server.http.put(f"/v1/aliases/{name}", json={"model_id": model_id} | fields))


def test_an_alias_works_wherever_an_id_does(server, new_payments, fraud_model):
    point(server, "everywhere", fraud_model)
    assert server.predict("everywhere", [RISKY]) == server.predict(fraud_model, [RISKY])
    for route in ("", "/report", "/file"):
        by_alias, by_id = (server.http.get(f"/v1/models/{name}{route}") for name in ("everywhere", fraud_model))
        assert (by_alias.status_code, by_alias.content) == (200, by_id.content)
    for route in ("evaluations", "scorings"):
        job = ok(server.http.post(f"/v1/models/everywhere/{route}", json={"dataset_id": new_payments}))
        assert (job["input_model_id"], server.finish(job["id"])["error"]) == (fraud_model, None)
    copy = ok(server.http.post("/v1/models/everywhere/threshold", json={"rule": "alert_rate", "rate": 0.02}))
    assert copy["parent_id"] == fraud_model
    assert point(server, "copied", "everywhere")["model_id"] == fraud_model


def test_each_rollback_goes_one_move_further_back(server, three):
    for model_id in [*three, three[-1]]:
        point(server, "stepped", model_id)
    for expected in (three[1], three[0]):
        alias = ok(server.http.post("/v1/aliases/stepped/rollback"))
        assert alias["model_id"] == server.predict("stepped", [RISKY])["model_id"] == expected
    moves = [(move["model_id"], bool(move["rolled_back_at"])) for move in server.get("/v1/aliases/stepped")["history"]]
    assert moves == [(three[2], True), (three[1], True), (three[0], False)]
    assert_problem(server.http.post("/v1/aliases/stepped/rollback"), 409, "no earlier model")


def test_a_move_that_would_break_callers_needs_force_and_a_rollback_does_not(server, payments, fraud_model):
    narrow = server.train(payments, "fraud", **QUICK, exclude=["hour"])
    point(server, "checked", fraud_model)
    before = point(server, "checked", narrow)
    assert_problem(server.http.put("/v1/aliases/checked", json={"model_id": fraud_model}), 409, "column 'hour'")
    assert server.get("/v1/aliases/checked") == before
    assert ok(server.http.post("/v1/aliases/checked/rollback"))["model_id"] == fraud_model
    point(server, "checked", narrow)
    assert point(server, "checked", fraud_model, force=True)["model_id"] == fraud_model


def test_callers_keep_working_after_an_accepted_change_of_spelling_and_type(server, fraud_model):
    respelled = server.upload(
        PAYMENTS.read_bytes().replace(b"account_days", b"Account Days"), types='{"hour": "category"}'
    )
    point(server, "respelled", fraud_model)
    point(server, "respelled", server.train(respelled, "fraud", **QUICK))
    assert server.predict("respelled", [RISKY])["warnings"] == []


def test_a_rollback_to_a_deleted_model_changes_nothing(server, three):
    for model_id in three[:2]:
        point(server, "orphan", model_id)
    server.http.delete(f"/v1/models/{three[0]}").raise_for_status()
    assert_problem(server.http.post("/v1/aliases/orphan/rollback"), 409, three[0])
    assert server.get("/v1/aliases/orphan")["model_id"] == three[1]


def test_a_named_model_cannot_be_deleted_until_its_alias_is(server, three):
    point(server, "guarded", three[0])
    server.predict("guarded", [RISKY])
    assert [alias["name"] for alias in server.get("/v1/aliases", model_id=three[0])["items"]] == ["guarded"]
    for name in (three[0], "guarded"):
        assert_problem(server.http.delete(f"/v1/models/{name}"), 409, "guarded")
    server.http.delete("/v1/aliases/guarded").raise_for_status()
    assert_problem(server.http.post("/v1/models/guarded/predict", json={"rows": [RISKY]}), 404, "guarded")
    assert server.http.delete(f"/v1/models/{three[0]}").status_code == 204


@pytest.mark.parametrize("name", ["mdl_1", "two words", "-x", "x" * 65])
def test_an_unfit_name_is_refused(server, fraud_model, name):
    assert_problem(server.http.put(f"/v1/aliases/{name}", json={"model_id": fraud_model}), 422, "name")


def test_an_alias_needs_a_model_that_exists(server):
    assert_problem(server.http.put("/v1/aliases/dangling", json={"model_id": "mdl_0"}), 404, "mdl_0")
    assert_problem(server.http.get("/v1/aliases/dangling"), 404, "dangling")


def test_moving_an_alias_and_deleting_its_old_model_fails_no_request(server, three):
    expected = {model_id: server.predict(model_id, [RISKY]) for model_id in three}
    point(server, "busy", three[0])
    done = threading.Event()

    def keep_asking():
        replies = [server.predict("busy", [RISKY])]
        while not done.is_set():
            replies.append(server.predict("busy", [RISKY]))
        return replies

    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(keep_asking) for _ in range(4)]
        try:
            for old, new in pairwise(three):
                point(server, "busy", new)
                assert server.predict("busy", [RISKY])["model_id"] == new
                server.http.delete(f"/v1/models/{old}").raise_for_status()
        finally:
            done.set()
    assert all(reply == expected[reply["model_id"]] for caller in callers for reply in caller.result())

import pytest

from benchmarks.harness import ok
from tests.helpers import QUICK, RISKY, SAFE, assert_problem

CSV = b"hour,amount,country,channel,account_days,note\n3,950,US,web,12,x\n14,9.5,DE,shop,,y\n"


def test_json_and_csv_give_the_same_answer(server, fraud_model):
    reply = server.predict(fraud_model, [RISKY, SAFE])
    assert (reply["model_id"], reply["labels"], reply["calibrated"]) == (fraud_model, ["yes", "no"], True)
    assert server.predict(fraud_model, CSV) == reply


def test_a_large_batch_gives_each_row_the_same_numbers(server, fraud_model):
    alone = server.predict(fraud_model, [RISKY])["probabilities"]
    assert server.predict(fraud_model, [RISKY] * 500)["probabilities"] == alone * 500


def test_a_cell_may_be_longer_than_python_s_csv_allows_by_default(server, fraud_model):
    table = CSV.replace(b",x", b"," + b"x" * 200_000).replace(b",", b";")
    assert server.predict(fraud_model, table) == server.predict(fraud_model, CSV)
    assert server.get(f"/v1/datasets/{server.upload(table)}")["rows"] == 2


def test_no_rows_give_no_predictions(server, fraud_model):
    assert server.predict(fraud_model, [])["probabilities"] == []


def test_a_regression_model_answers_with_numbers(server, payments):
    model_id = server.train(payments, "amount", ensemble={"algorithm": "random_forest", "n_estimators": 5})
    reply = server.predict(model_id, [SAFE | {"fraud": "no"}])
    assert reply.keys() == {"model_id", "predictions", "warnings"}
    assert reply["predictions"][0] > 0


@pytest.mark.parametrize(
    ("body", "naming"),
    [([RISKY], "rows"), ({"rows": [1]}, "rows"), ({"rows": [{}]}, "amount"), ({"rows": [SAFE | {"hour": []}]}, "hour")],
)
def test_a_wrong_body_is_named(server, fraud_model, body, naming):
    assert_problem(server.http.post(f"/v1/models/{fraud_model}/predict", json=body), 422, naming)


def test_an_unknown_content_type_is_named(server, fraud_model):
    assert_problem(server.http.post(f"/v1/models/{fraud_model}/predict", data={"a": "1"}), 415, "text/csv")


def test_a_body_large_enough_for_a_worker_gets_the_same_numbers_and_errors(server, fraud_model):
    rows = [RISKY | {"note": "x" * 1000}] * 1100
    assert (
        server.predict(fraud_model, rows)["probabilities"]
        == server.predict(fraud_model, [RISKY])["probabilities"] * 1100
    )
    reply = server.http.post(f"/v1/models/{fraud_model}/predict", json={"rows": [*rows, RISKY | {"hour": "late"}]})
    assert_problem(reply, 422, "'hour', row 1101")


def test_a_large_body_is_still_answered_if_the_file_of_its_loaded_model_goes(server, payments):
    before = set(server.data_dir.glob("blobs/model_*"))
    model_id = server.train(payments, "fraud", **QUICK)
    expected = server.predict(model_id, [RISKY])
    (file,) = set(server.data_dir.glob("blobs/model_*")) - before
    file.unlink()
    assert server.predict(model_id, [RISKY | {"note": "x" * 2**21}]) == expected
    server.http.delete(f"/v1/models/{model_id}").raise_for_status()


@pytest.mark.parametrize("body", [{"rows": [RISKY]}, {"rows": [{}]}])
def test_the_fast_path_and_the_framework_answer_alike(server, fraud_model, body):
    lean, full = (
        server.http.post(f"/v1/models/{fraud_model}/predict{query}", json=body) for query in ("", "?reasons=0")
    )
    assert (lean.status_code, lean.content) == (full.status_code, full.content)
    assert set(lean.headers) == set(full.headers)


@pytest.mark.parametrize("count", [1, 100])
def test_reasons_add_up_to_the_probability_however_many_are_listed(server, fraud_model, count):
    reply = ok(server.http.post(f"/v1/models/{fraud_model}/predict?reasons={count}", json={"rows": [RISKY, SAFE]}))
    assert reply["probabilities"] == server.predict(fraud_model, [RISKY, SAFE])["probabilities"]
    for reason, (_, chance) in zip(reply["reasons"], reply["probabilities"], strict=True):
        listed = [column["contribution"] for column in reason["columns"]]
        assert (reason["explains"], reason["rest"] == 0) == ("yes", count == 100)
        assert 0 < len(listed) <= count
        assert reason["baseline"] + sum(listed) + reason["rest"] == pytest.approx(chance)
    assert reply["reasons"][0]["columns"][0]["contribution"] > 0


def test_reasons_have_a_stated_limit_and_one_place(server, fraud_model):
    path = f"/v1/models/{fraud_model}/predict"
    assert ok(server.http.post(f"{path}?reasons=1", json={"rows": []}))["reasons"] == []
    assert_problem(server.http.post(f"{path}?reasons=1", json={"rows": [SAFE] * 10_001}), 413, "scoring job")
    assert_problem(server.http.post(f"{path}?reasons=-1", json={"rows": [SAFE]}), 422, "reasons")
    assert_problem(server.http.post(path, json={"rows": [SAFE], "reasons": 2}), 422, "query")

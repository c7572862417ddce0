import pytest

from tests.helpers import RISKY, SAFE, assert_problem

CSV = b"hour,amount,country,channel,account_days,note\n3,950,US,web,12,x\n14,9.5,DE,shop,,y\n"


def test_json_and_csv_give_the_same_answer(server, fraud_model):
    reply = server.predict(fraud_model, [RISKY, SAFE])
    assert (reply["model_id"], reply["labels"], reply["calibrated"]) == (fraud_model, ["yes", "no"], True)
    assert server.predict(fraud_model, CSV) == reply


def test_a_large_batch_gives_each_row_the_same_numbers(server, fraud_model):
    alone = server.predict(fraud_model, [RISKY])["probabilities"]
    assert server.predict(fraud_model, [RISKY] * 500)["probabilities"] == alone * 500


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

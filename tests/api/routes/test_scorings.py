import csv
import io

import pyarrow.parquet as pq
import pytest

from benchmarks.harness import PAYMENTS, ok
from tests.helpers import QUICK, assert_problem

NOTES = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "-7", 'plain, "quoted"', "naïve"]


def start(server, model_id, dataset_id, **fields):
    return server.http.post(f"/v1/models/{model_id}/scorings", json={"dataset_id": dataset_id} | fields)


def score(server, model_id, dataset_id, **fields):
    job = server.finish(ok(start(server, model_id, dataset_id, **fields))["id"])
    assert job["error"] is None
    return job


def as_parquet(server, job):
    return pq.read_table(io.BytesIO(server.http.get(f"/v1/jobs/{job['id']}/file?format=parquet").content))


def as_rows(server, job):
    return list(csv.DictReader(io.StringIO(server.http.get(f"/v1/jobs/{job['id']}/file").text)))


@pytest.fixture(scope="module")
def annotated(server):
    text = io.StringIO()
    header = ["card", "day", "=note", "predicted_label", "amount", "country", "channel", "hour", "account_days"]
    rows = [[4_000_000_000_000 + i, "2026-03-01", note, "no", 9.5, "JP", "web", i, ""] for i, note in enumerate(NOTES)]
    csv.writer(text).writerows([header, *rows])
    return server.upload(text.getvalue().encode())


def test_both_files_hold_the_numbers_of_the_predict_route(server, fraud_model, payments):
    job, expected = score(server, fraud_model, payments), server.predict(fraud_model, PAYMENTS.read_bytes())
    table, rows = as_parquet(server, job), as_rows(server, job)
    assert job["result"] == {"rows": len(rows), "columns": table.column_names, "calibrated": True}
    probabilities = [chance for _, chance in expected["probabilities"]]
    assert table["probability_yes"].to_pylist() == [float(row["probability_yes"]) for row in rows] == probabilities
    assert table["predicted_label"].to_pylist() == [row["predicted_label"] for row in rows] == expected["labels"]


def test_kept_columns_come_out_as_they_went_in(server, fraud_model, annotated):
    job = score(server, fraud_model, annotated, keep=["card", "day", "=note"])
    table, first = as_parquet(server, job), as_rows(server, job)[0]
    assert (table["=note"].to_pylist(), table["day"][0].as_py()) == (NOTES, "2026-03-01")
    assert (first["card"], first["day"]) == ("4000000000000", "2026-03-01")
    assert "country" in job["warnings"][0]


def test_no_text_in_the_csv_is_a_formula(server, fraud_model, annotated):
    rows = as_rows(server, score(server, fraud_model, annotated, keep=["=note"]))
    assert [row["'=note"] for row in rows] == [f"'{note}" for note in NOTES[:4]] + NOTES[4:]


def test_reasons_match_the_predict_route_across_batches(server, fraud_model, payments):
    last = as_parquet(server, score(server, fraud_model, payments, reasons=2, keep=["amount"])).to_pylist()[-1]
    header, *_, line = PAYMENTS.read_bytes().splitlines(keepends=True)
    path = f"/v1/models/{fraud_model}/predict?reasons=2"
    reply = ok(server.http.post(path, content=header + line, headers={"content-type": "text/csv"}))
    listed = [{"name": last[f"reason_{rank}"], "contribution": last[f"contribution_{rank}"]} for rank in (1, 2)]
    assert listed == reply["reasons"][0]["columns"]
    assert last["amount"] == line.decode().split(",")[0]


def test_a_regression_has_one_column_and_raw_scores_are_marked(server, payments):
    forest = {"ensemble": {"algorithm": "random_forest", "n_estimators": 3}}
    numbers = score(server, server.train(payments, "amount", **QUICK | forest), payments)
    assert (numbers["result"]["columns"], numbers["warnings"]) == (["prediction"], [])
    scores = score(server, server.train(payments, "fraud", **QUICK), payments)
    assert not scores["result"]["calibrated"]
    assert "only scores" in scores["warnings"][0]


def test_what_cannot_be_scored_is_refused_at_submission(server, fraud_model, annotated):
    assert_problem(start(server, fraud_model, annotated, keep=["cart"]), 422, "card")
    assert_problem(start(server, fraud_model, annotated, keep=["predicted_label"]), 422, "predicted_label")
    assert_problem(start(server, fraud_model, server.upload(b"a,b\n1,2\n3,4\n")), 422, "amount")


def test_a_failed_job_names_the_cell_and_has_no_file(server, fraud_model):
    dataset_id = server.upload(b"amount,country,channel,hour,account_days\nlots,DE,web,1,2\nfew,DE,web,1,2\n")
    job = server.finish(ok(start(server, fraud_model, dataset_id))["id"])
    assert "'amount', row 1" in job["error"]
    assert_problem(server.http.get(f"/v1/jobs/{job['id']}/file"), 409, "failed")


def test_the_file_goes_with_its_job(server, fraud_model, annotated):
    before = set(server.data_dir.glob("blobs/job_*"))
    job = score(server, fraud_model, annotated)
    (made,) = set(server.data_dir.glob("blobs/job_*")) - before
    server.http.delete(f"/v1/jobs/{job['id']}").raise_for_status()
    assert not made.exists()


def test_a_repeat_returns_the_first_job_though_its_alias_has_moved(server, fraud_model, payments):
    def score_through_alias(model_id):
        ok(server.http.put("/v1/aliases/nightly", json={"model_id": model_id}))
        headers = {"Idempotency-Key": "scores-1"}
        return ok(server.http.post("/v1/models/nightly/scorings", json={"dataset_id": payments}, headers=headers))

    assert score_through_alias(fraud_model)["id"] == score_through_alias(server.train(payments, "fraud", **QUICK))["id"]

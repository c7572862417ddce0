import io

import pandas as pd
import pytest

from benchmarks.harness import PAYMENTS, ok
from service.store.database.orm import JobRow
from service.store.database.transactions import Database
from tests.helpers import FOREST, assert_problem, paused_workers, wait_until_running

TABLE = pd.read_csv(PAYMENTS)


def upload(server, table):
    return server.upload(table.to_csv(index=False).encode())


def start(server, model_id, dataset_id, **fields):
    return server.http.post(f"/v1/models/{model_id}/evaluations", json={"dataset_id": dataset_id} | fields)


def evaluate(server, model_id, dataset_id):
    return server.finish(ok(start(server, model_id, dataset_id))["id"])


def assert_unchecked(job):
    assert (job["error"], job["result"]["seen_rows"], job["result"]["metrics"]["rows"]) == (None, None, len(TABLE))
    assert "could not be checked" in job["warnings"][0]


@pytest.fixture
def first_half(server):
    return upload(server, TABLE[:2000])


@pytest.fixture
def model_id(server, first_half):
    return server.train(first_half, "fraud", ensemble=FOREST)


def test_an_evaluation_scores_a_stored_model_on_another_table(server, model_id):
    job = evaluate(server, model_id, dataset_id := upload(server, TABLE[2000:]))
    assert (job["status"], job["input_model_id"], job["model_id"]) == ("succeeded", model_id, None)
    assert (job["result"]["seen_rows"], job["warnings"]) == (0, [])
    assert job["result"]["metrics"]["roc_auc"] > 0.85
    assert_problem(start(server, model_id, dataset_id, target="frod"), 422, "frod")
    assert_problem(start(server, "gone", dataset_id), 404, "gone")


@pytest.mark.parametrize("writer", ["to_csv", "to_excel", "to_parquet"])
def test_rows_that_trained_the_model_are_left_out_in_any_format(server, model_id, writer):
    file = io.BytesIO()
    getattr(TABLE[1000:].iloc[::-1, ::-1].reset_index(drop=True).assign(exported_by="me"), writer)(file)
    job = evaluate(server, model_id, server.upload(file.getvalue(), "table"))
    honest = evaluate(server, model_id, upload(server, TABLE[2000:]))["result"]["metrics"]
    assert (job["result"]["seen_rows"], job["result"]["metrics"]["rows"]) == (1000, 2000)
    assert job["result"]["metrics"]["average_precision"] == pytest.approx(honest["average_precision"])
    assert "1,000 of 3,000" in job["warnings"][0]


def test_a_model_with_a_new_threshold_has_seen_what_its_parent_saw(server, model_id, payments):
    derived = ok(server.http.post(f"/v1/models/{model_id}/threshold", json={"rule": "fixed", "value": 0.1}))["id"]
    assert evaluate(server, derived, payments)["result"]["seen_rows"] == 2000


def test_an_evaluation_on_the_training_table_fails_and_says_why(server, fraud_model, payments):
    for dataset_id in (payments, server.upload(PAYMENTS)):
        job = evaluate(server, fraud_model, dataset_id)
        assert (job["status"], job["result"]) == ("failed", None)
        assert "trained on every labelled row" in job["error"]


def test_an_imported_model_cannot_be_checked(server, fraud_model, payments):
    file = server.http.get(f"/v1/models/{fraud_model}/file").content
    assert_unchecked(evaluate(server, ok(server.http.post("/v1/models", files={"file": file}))["id"], payments))


def test_deleting_the_training_dataset_fails_neither_a_running_evaluation_nor_a_later_one(
    server, model_id, first_half, payments
):
    with paused_workers(server):
        job_id = ok(start(server, model_id, payments))["id"]
        wait_until_running(server, job_id)
        server.http.delete(f"/v1/datasets/{first_half}").raise_for_status()
    assert_unchecked(server.finish(job_id))
    assert_unchecked(evaluate(server, model_id, payments))


def test_a_result_that_was_stored_without_seen_rows_is_readable(server, fraud_model, new_payments):
    job = evaluate(server, fraud_model, new_payments)
    database = Database.in_folder(server.data_dir)
    with database.write() as session:
        row = session.get(JobRow, job["id"])
        row.result = {name: value for name, value in row.result.items() if name != "seen_rows"}
    database.close()
    assert server.get(f"/v1/jobs/{job['id']}")["result"] == job["result"] | {"seen_rows": None}

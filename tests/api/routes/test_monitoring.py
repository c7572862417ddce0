import logging
import signal

import orjson
import pytest

from benchmarks.harness import PAYMENTS, eventually, running
from service.logs import JsonLines
from tests.helpers import QUICK, RISKY, paused_workers, samples

PREDICT = "/v1/models/{model_id}/predict"


def test_predictions_and_their_latency_are_counted_by_model_and_route(server, fraud_model):
    def counts():
        rows = samples(server.http, "rarefy_predictions_total", model_id=fraud_model)
        timed = "rarefy_request_duration_seconds_count"
        return [rows, *(samples(server.http, timed, route=PREDICT, status=status) for status in ("200", "422"))]

    before = counts()
    for query, rows in [("", [RISKY] * 3), ("?reasons=1", [RISKY]), ("", [{}])]:
        server.http.post(f"/v1/models/{fraud_model}/predict{query}", json={"rows": rows})
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [4, 2, 1]


def test_made_up_paths_and_methods_add_no_series(server):
    server.http.request("PURGE", "/v1/made-up")
    assert samples(server.http, "rarefy_request_duration_seconds_count", route="other", method="other") >= 1
    assert "made-up" not in server.http.get("/metrics").text


def test_the_queue_and_the_outcomes_of_jobs_are_counted(server, payments):
    before = samples(server.http, "rarefy_jobs_ended_total", kind="train", status="cancelled")
    with paused_workers(server):
        job_id = server.submit(payments, "fraud", **QUICK)
        eventually(lambda: samples(server.http, "rarefy_jobs_running") == 1)
        assert "rarefy_queue_depth 0.0" in server.http.get("/metrics").text
        server.http.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()
    assert samples(server.http, "rarefy_jobs_ended_total", kind="train", status="cancelled") == before + 1


def test_a_reply_carries_the_clients_request_id_or_a_new_one(server):
    sent = [{"x-request-id": "trace-1"}, {"x-request-id": 'two "words"'}, {}]
    kept, *made = (server.http.get("/v1/nothing", headers=headers).headers["x-request-id"] for headers in sent)
    assert kept == "trace-1"
    assert len(set(made)) == 2
    assert all(request_id.startswith("req_") for request_id in made)


def test_the_log_is_json_that_ties_a_job_to_its_request_and_holds_no_cells(capfd):
    with running(log_level="info", workers=1) as server:
        server.http.headers["x-request-id"] = "trace-2"
        job = server.finish(server.submit(server.upload(PAYMENTS), "fraud", **QUICK))
        server.predict(job["model_id"], [RISKY | {"country": "Atlantis"}])
        server.http.post(f"/v1/models/{job['model_id']}/predict", json={"rows": [RISKY | {"amount": "Atlantis"}]})
        server.process.send_signal(signal.SIGTERM)
        server.process.wait()
    text = capfd.readouterr().err
    lines = [orjson.loads(line) for line in text.splitlines()]
    story = {line["message"]: line.get("request_id") for line in lines if line.get("job_id") == job["id"]}
    assert story == {"Job queued": "trace-2", "Job started": None, "Job ended": None}
    assert [line["status"] for line in lines if line.get("path", "").endswith("/predict")] == [422]
    assert "Atlantis" not in text


@pytest.mark.parametrize("debugging", [False, True])
def test_an_exceptions_text_is_logged_only_when_debugging(debugging):
    cell = "Atlantis"
    with pytest.raises(ValueError, match=cell) as raised:
        float(cell)
    record = logging.makeLogRecord(
        {"msg": "Failed", "levelname": "ERROR", "exc_info": (raised.type, raised.value, raised.tb)}
    )
    line = JsonLines(debugging).format(record)
    assert (cell in line, "ValueError" in line, "float(cell)" in line) == (debugging, True, True)

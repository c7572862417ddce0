"""Who gets in, and how much they may send. Every request goes to the test's own server; only its headers vary."""

import pytest

from benchmarks.harness import PAYMENTS, eventually, ok, running
from service.settings import MB
from tests.helpers import QUICK, RISKY, assert_problem, paused_workers, rarefy, wait_until_running

DASHBOARD = "https://dashboard.example"
LIMITS = {"max_upload_mb": 1, "max_predict_mb": 1, "max_predict_rows": 3, "max_queued_jobs": 1, "max_table_rows": 5000}
NO_KEY = {"authorization": ""}


def new_key(server, name, *options):
    key = rarefy("keys", "create", name, *options, "--data-dir", server.data_dir).stdout.strip()
    header = {"authorization": f"Bearer {key}"}
    eventually(lambda: server.http.get("/v1/jobs", headers=header).status_code != 401, 5)
    return header


@pytest.fixture(scope="module")
def locked():
    with running(require_key=True, cors_origins=DASHBOARD, workers=1, **LIMITS) as started:
        started.http.headers.update(new_key(started, "admin"))
        yield started


@pytest.fixture(scope="module")
def dataset_id(locked):
    return locked.upload(PAYMENTS)


@pytest.fixture(scope="module")
def model_id(locked, dataset_id):
    return locked.train(dataset_id, "fraud", **QUICK)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"])
def test_without_keys_a_loopback_name_and_its_own_pages_are_served(server, host):
    assert server.http.get("/v1/jobs", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize(
    ("headers", "naming"),
    [
        ({"host": "other.example"}, "Host"),
        ({"host": "127.0.0.1.other.example"}, "Host"),
        ({"host": "localhost:80@other.example"}, "Host"),
        ({"x-forwarded-for": "127.0.0.1"}, "proxy"),
        ({"origin": "https://other.example"}, "Origin"),
        ({"origin": "http://127.0.0.1:1"}, "Origin"),
        ({"origin": "null"}, "Origin"),
    ],
)
def test_without_keys_another_site_is_refused(server, headers, naming):
    reply = server.http.post("/v1/datasets", files={"file": ("t.csv", b"a,b\n1,2\n")}, headers=headers)
    assert_problem(reply, 403, naming)
    assert "access-control-allow-origin" not in reply.headers


def test_every_route_but_health_needs_a_key(locked):
    for path, operations in ok(locked.http.get("/openapi.json", headers=NO_KEY))["paths"].items():
        for method in operations:
            for header in (NO_KEY, {"authorization": "Bearer rfy_wrong"}):
                reply = locked.http.request(method, path, headers=header)
                assert reply.status_code == (200 if "/health/" in path else 401), (method, path)
    assert locked.http.get("/v2/models/any", headers=NO_KEY).headers["www-authenticate"] == "Bearer"
    assert locked.http.get("/docs", headers=NO_KEY).status_code == 200


def test_a_predict_key_only_predicts_and_stops_when_revoked(locked, model_id):
    header, path = new_key(locked, "wall", "--scope", "predict"), f"/v1/models/{model_id}"

    def predict():
        return locked.http.post(f"{path}/predict", json={"rows": [RISKY]}, headers=header).status_code

    assert predict() == locked.http.get(path, headers=header).status_code == 200
    for method, other in [
        ("DELETE", path),
        ("POST", f"{path}/threshold"),
        ("GET", "/v1/datasets"),
        ("POST", "/v1/jobs"),
    ]:
        assert_problem(locked.http.request(method, other, headers=header), 403, "scope")
    assert "predict  wall" in rarefy("keys", "list", "--data-dir", locked.data_dir).stdout
    assert rarefy("keys", "revoke", "wall", "--data-dir", locked.data_dir).returncode == 0
    eventually(lambda: predict() == 401, 5)


def test_a_key_is_not_stored(locked):
    secret = locked.http.headers["authorization"].split("_", 1)[1].encode()
    assert not any(secret in path.read_bytes() for path in locked.data_dir.glob("rarefy.db*"))


def test_only_listed_origins_pass_a_preflight_and_can_read_a_refusal(locked):
    def preflight(origin):
        asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
        return locked.http.options("/v1/jobs", headers=NO_KEY | asking | {"origin": origin})

    assert preflight(DASHBOARD).headers["access-control-allow-origin"] == DASHBOARD
    assert "access-control-allow-origin" not in preflight("https://other.example").headers
    refusal = locked.http.get("/v1/jobs", headers=NO_KEY | {"origin": DASHBOARD})
    assert (refusal.status_code, refusal.headers["access-control-allow-origin"]) == (401, DASHBOARD)


def test_sizes_past_their_limits_are_refused(locked, model_id):
    path, csv = f"/v1/models/{model_id}/predict", {"content-type": "text/csv"}
    assert_problem(locked.http.post("/v1/datasets", files={"file": ("t.csv", b"1\n" * MB)}), 413, "1 MB")
    assert_problem(locked.http.post(path, content=iter([b"1\n" * MB]), headers=csv), 413, "1 MB")  # of unstated length
    assert_problem(locked.http.post(path, json={"rows": [RISKY] * 4}), 413, "limit of 3")
    assert_problem(locked.http.post(path, content=PAYMENTS.read_bytes(), headers=csv), 413, "limit of 3")
    assert_problem(
        locked.http.post("/v1/datasets", files={"file": ("t.csv", b"a,b\n" + b"1,2\n" * 5001)}), 413, "5,000"
    )


def test_a_full_queue_says_when_to_retry_and_uploads_do_not_wait_for_it(locked, dataset_id):
    with paused_workers(locked):
        wait_until_running(locked, locked.submit(dataset_id, "fraud", **QUICK))
        queued = locked.submit(dataset_id, "fraud", **QUICK)
        reply = locked.http.post("/v1/jobs", json={"dataset_id": dataset_id, "target": "fraud"} | QUICK)
        assert_problem(reply, 429, "limit of 1")
        assert int(reply.headers["retry-after"]) > 0
        assert locked.upload(PAYMENTS)
    assert locked.finish(queued)["status"] == "succeeded"

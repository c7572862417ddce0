"""A server with two serving processes."""

import time
from contextlib import contextmanager

import httpx
import pytest

from benchmarks.harness import PAYMENTS, eventually, is_running, ok, running
from tests.helpers import QUICK, RISKY, samples


def serving(server):
    def listens(process):
        return is_running(process) and any(item.status == "LISTEN" for item in process.net_connections())

    return [process for process in server.process.children() if listens(process)]


@contextmanager
def connected(server, process):
    """A client whose one connection this process holds."""

    def took_it():
        client = httpx.Client(base_url=server.url, trust_env=False)
        mine = client.get("/health/live").extensions["network_stream"].get_extra_info("client_addr")
        return client if any(item.raddr == mine for item in process.net_connections()) else client.close()

    client = eventually(took_it)
    yield client
    client.close()


@pytest.fixture(scope="module")
def pair():
    with running(http_workers=2, workers=1) as started:
        yield started


@pytest.fixture(scope="module")
def clients(pair):
    with connected(pair, serving(pair)[0]) as first, connected(pair, serving(pair)[1]) as second:
        yield first, second


@pytest.fixture(scope="module")
def models(pair, clients):
    """One uploaded and trained through each process."""
    made = []
    for client in clients:
        dataset = ok(client.post("/v1/datasets", files={"file": ("payments.csv", PAYMENTS.read_bytes())}))
        job = ok(client.post("/v1/jobs", json={"dataset_id": dataset["id"], "target": "fraud"} | QUICK))
        made.append(pair.finish(job["id"])["model_id"])
    return made


def ask(client, name):
    return client.post(f"/v1/models/{name}/predict", json={"rows": [RISKY]})


def test_each_process_reports_the_counts_of_all(clients, models):
    for client in clients:
        ok(ask(client, models[1]))
    for client in clients:
        assert samples(client, "rarefy_predictions_total", model_id=models[1]) == 2
        assert samples(client, "rarefy_jobs_ended_total", status="succeeded") == 2


def test_a_move_and_a_delete_reach_the_other_process_within_a_second(clients, models):
    here, there = clients
    ok(here.put("/v1/aliases/live", json={"model_id": models[0]}))
    assert ok(ask(there, "live"))["model_id"] == models[0]
    ok(here.put("/v1/aliases/live", json={"model_id": models[1]}))
    here.delete(f"/v1/models/{models[0]}").raise_for_status()
    time.sleep(1)
    assert ok(ask(there, "live"))["model_id"] == models[1]
    assert ask(there, models[0]).status_code == 404


def test_a_process_that_dies_is_replaced(pair, models):
    lost, kept = serving(pair)
    lost.kill()
    (replacement,) = eventually(lambda: set(serving(pair)) - {lost, kept})
    with connected(pair, replacement) as client:
        assert ok(ask(client, models[1]))["labels"]


def test_nothing_outlives_a_killed_supervisor(pair):
    family = pair.family()
    pair.process.kill()
    assert eventually(lambda: not any(map(is_running, family)), 10)

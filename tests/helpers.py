"""Values and checks that several test modules share."""

import io
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.harness import RAREFY, eventually
from service.store.datasets import SavedTable, add_dataset

ROOT = Path(__file__).parent.parent
FOREST = {"algorithm": "balanced_random_forest", "n_estimators": 20}
QUICK = {"ensemble": FOREST, "validation": {"method": "none"}}
SLOW = {"ensemble": {"algorithm": "random_forest", "n_estimators": 5000}}
RISKY = {"amount": 950, "country": "US", "channel": "web", "hour": 3, "account_days": 12}
SAFE = {"amount": 9.5, "country": "DE", "channel": "shop", "hour": 14, "account_days": None}


def assert_problem(reply, status, naming):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert naming in reply.json()["detail"]


def examples(page, language):
    blocks = re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    return blocks


def noise_csv(rows=30_000):
    """A table with nothing to learn, on which trees grow deep: with SLOW, a job of many minutes."""
    values = np.random.default_rng(0).integers(0, [1000] * 8 + [2], (rows, 9))
    text = io.BytesIO()
    np.savetxt(text, values, "%d", ",", header="a,b,c,d,e,f,g,h,fraud", comments="")
    return text.getvalue()


def wait_until_running(server, job_id, attempt=1):
    def started():
        job = server.get(f"/v1/jobs/{job_id}")
        return job["status"] == "running" and job["attempt"] == attempt

    eventually(started)


def busy_worker(server, job_id):
    """The worker of the only running job, once it is computing."""
    eventually(lambda: server.get(f"/v1/jobs/{job_id}")["stage"] not in ("queued", "starting"))

    def computing():
        with suppress(psutil.NoSuchProcess):
            return next((worker for worker in server.workers() if worker.cpu_percent(0.1) > 0), None)

    return eventually(computing)


@contextmanager
def paused_workers(server):
    """Hold the workers that stand by, so that the next job stays `running` at no cost in CPU."""

    def settled():
        before = server.workers()
        time.sleep(0.2)
        return before == server.workers() and before

    workers = eventually(settled)
    for worker in workers:
        worker.suspend()
    try:
        yield workers
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.resume()


def rarefy(*arguments, **options):
    return subprocess.run([RAREFY, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)


def fetch_bytes(blobs, key):
    with blobs.fetch(key) as path:
        return path.read_bytes()


def put_bytes(store, content=b"content"):
    with store.scratch.folder() as folder:
        (folder / "file").write_bytes(content)
        return store.blobs.put("dataset", folder / "file")


def store_dataset(store, content=b"content"):
    return add_dataset(store, "table.csv", SavedTable(put_bytes(store, content), None, len(content), {}))


def samples(client, name, **labels):
    """The sum of the samples on /metrics that have this name and these labels."""
    found = (
        sample for family in text_string_to_metric_families(client.get("/metrics").text) for sample in family.samples
    )
    return sum(sample.value for sample in found if sample.name == name and sample.labels.items() >= labels.items())

"""Run jobs from concurrent clients, with predictions flowing, while the server and its workers are killed at random.

Exits with 1 if anything acknowledged is lost, a job has two models, a prediction is wrong or memory grows.
"""

import argparse
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import median
from typing import Any

import httpx
import psutil

from benchmarks.harness import PAYMENTS, Json, Server, eventually, is_running, ok, running

CLIENTS = 4
SEEDS = 5
JOBS_FOR_EACH_UPLOAD = 10
MAX_GROWTH = 1.1
ROWS = b"\n".join(PAYMENTS.read_bytes().splitlines()[:21])


def specification(dataset_id: str, seed: int) -> Json:
    ensemble = {"algorithm": "random_forest", "n_estimators": 20}
    return {"dataset_id": dataset_id, "target": "fraud", "ensemble": ensemble, "seed": seed}


class Soak:
    def __init__(self, server: Server, seed: int) -> None:
        self.server = server
        self.random = random.Random(seed)
        self.datasets = [server.upload(PAYMENTS)]
        # The same seed must give the same model, so undisturbed runs tell what every later prediction should be.
        references = [server.train(**specification(self.datasets[0], seed)) for seed in range(SEEDS)]
        self.expected = [server.predict(model_id, ROWS)["probabilities"] for model_id in references]
        self.models = list(zip(references, range(SEEDS), strict=True))
        self.jobs: list[str] = []
        self.counts = Counter[str]()
        self.done = threading.Event()

    def ask(self, method: str, path: str, **request: Any) -> Json:
        """Repeat a request until a server is there to answer it. Any error reply ends the soak."""

        def attempt() -> Json | None:
            with suppress(httpx.TransportError):
                return ok(self.server.http.request(method, path, **request))
            time.sleep(0.2)
            return None

        return eventually(attempt, 120)

    def run_job(self, number: int) -> None:
        if number % JOBS_FOR_EACH_UPLOAD == 0:
            self.datasets.append(self.ask("POST", "/v1/datasets", files={"file": PAYMENTS.read_bytes()})["id"])
        body = specification(self.datasets[-1], number % SEEDS)
        job = self.ask("POST", "/v1/jobs", json=body, headers={"Idempotency-Key": f"soak-{number}"})
        self.jobs.append(job["id"])
        while not job["finished_at"]:
            job = self.ask("GET", f"/v1/jobs/{job['id']}", params={"wait": 30})
        if job["model_id"]:
            self.models.append((job["model_id"], body["seed"]))

    def check_prediction(self, model_id: str, seed: int) -> None:
        reply = self.ask("POST", f"/v1/models/{model_id}/predict", content=ROWS, headers={"content-type": "text/csv"})
        self.counts["predictions"] += 1
        self.counts["wrong predictions"] += reply["probabilities"] != self.expected[seed]

    def keep_predicting(self) -> None:
        while not self.done.wait(0.01):
            self.check_prediction(*random.choice(self.models))

    def kill_now_and_then(self, kills: int, before_job: int) -> None:
        for moment in sorted(self.random.sample(range(1, before_job), kills)):
            while len(self.jobs) < moment and not self.done.wait(0.01):
                pass
            time.sleep(self.random.uniform(0, 0.2))
            if self.random.random() < 0.5:
                self.kill_server()
            else:
                with suppress(psutil.NoSuchProcess):
                    self.random.choice(eventually(self.server.workers)).kill()
                self.counts["workers killed"] += 1

    def kill_server(self) -> None:
        family = self.server.family()
        self.server.process.kill()
        self.server.process.wait()
        self.server.start()
        self.counts["servers killed"] += 1
        self.counts["processes left behind"] += sum(map(is_running, family))

    def everything(self, things: str) -> list[Json]:
        page = self.server.get(f"/v1/{things}")
        items: list[Json] = page["items"]
        while page["next_cursor"]:
            page = self.server.get(f"/v1/{things}", cursor=page["next_cursor"])
            items += page["items"]
        return items

    def audit(self) -> dict[str, int]:
        for model in self.models:
            self.check_prediction(*model)
        datasets, jobs, models = map(self.everything, ("datasets", "jobs", "models"))
        acknowledged = {*self.datasets, *self.jobs, *(model_id for model_id, _ in self.models)}
        models_of = Counter(model["job_id"] for model in models)
        self.counts["jobs that ran again"] = sum(job["attempt"] > 1 for job in jobs)
        time.sleep(5)  # for the sweeps
        files = [*self.server.data_dir.glob("blobs/*"), *self.server.data_dir.glob("scratch/*")]
        return {
            "acknowledged and lost": len(acknowledged - {thing["id"] for thing in datasets + jobs + models}),
            "jobs submitted twice": len(jobs) - SEEDS - len(self.jobs),
            "jobs without exactly one model": sum(models_of[job["id"]] != 1 for job in jobs),
            "wrong predictions": self.counts.pop("wrong predictions", 0),
            "processes left behind": self.counts.pop("processes left behind", 0),
            "files left behind": len(files) - len(datasets) - len(models),
        }


def megabytes(server: Server) -> float:
    """The resident memory of the server and of everything under it."""
    total = 0
    for process in server.family():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200, help="the jobs among the kills; as many follow without any")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    start = time.monotonic()
    with running(sweep_seconds=2, model_cache_mb=16, log_level="error") as server, ThreadPoolExecutor(2) as background:
        soak = Soak(server, options.seed)
        predicting = background.submit(soak.keep_predicting)
        killing = background.submit(soak.kill_now_and_then, options.kills, options.jobs)
        try:
            with ThreadPoolExecutor(CLIENTS) as clients:
                list(clients.map(soak.run_job, range(options.jobs)))
                killing.result()
                # A restart hides a leak, so memory is watched over a second round that one server sees through.
                memory = [megabytes(server) for _ in clients.map(soak.run_job, range(options.jobs, 2 * options.jobs))]
        finally:
            soak.done.set()
        predicting.result()
        faults = soak.audit()
    quarter = len(memory) // 4
    early, late = median(memory[quarter : 2 * quarter]), median(memory[-quarter:])
    for name, count in {"jobs": len(soak.jobs), **soak.counts, **faults}.items():
        print(f"{name:32}{count:8,}")
    print(f"memory: {early:.0f} MB early, {late:.0f} MB late; {time.monotonic() - start:.0f} s in all")
    return not any(faults.values()) and late <= early * MAX_GROWTH


if __name__ == "__main__":
    sys.exit(not main())

"""Prediction speed beside FastAPI with ONNX Runtime, and latency while the server does other work."""

import json
import multiprocessing
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.harness import Json, Server, eventually, free_port

FOREST = {"algorithm": "balanced_random_forest", "n_estimators": 100}
JSON, CSV = {"content-type": "application/json"}, {"content-type": "text/csv"}
ROUNDS = 3
PROBE_SECONDS, PROBE_MISSING = 6, 0.002
WRK_SCRIPT = """
local requests, turn = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  turn = turn + 1
  return requests[1 + turn % #requests]
end
"""


def make_tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    """72,000 rows to learn from, at 1:99, and 100,000 more to score."""
    x, y = make_classification(172_000, 20, n_informative=10, weights=[0.99], flip_y=0, random_state=0)
    table = pd.DataFrame(x.round(5)).add_prefix("x")
    return table[:72_000].assign(target=y[:72_000]), table[72_000:]


def with_categories(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{f"x{i}": "band " + table[f"x{i}"].round().astype(str) for i in range(10)})


def as_csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False).encode()


def as_requests(table: pd.DataFrame, size: int) -> list[Json]:
    rows = table[:5000].to_dict("records")
    return [{"rows": rows[start : start + size]} for start in range(0, len(rows), size)]


def as_tensors(table: pd.DataFrame) -> list[Json]:
    matrix = {"name": "x", "datatype": "FP64", "shape": [1, table.shape[1]]}
    return [{"inputs": [matrix | {"data": row}]} for row in table[:5000].to_numpy().tolist()]


def train(server: Server, table: pd.DataFrame, **fields: object) -> str:
    return server.train(server.upload(as_csv(table)), "target", **fields)


def requests_a_second(url: str, bodies: list[Json], folder: Path) -> float:
    (folder / "bodies").write_text("\n".join(map(json.dumps, bodies)))
    (folder / "load.lua").write_text(WRK_SCRIPT)
    command = ["wrk", "-t1", "-c16", "-d1s", "-s", "load.lua", url, "--", "bodies"]
    report = subprocess.check_output(command, text=True, cwd=folder)
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return float(re.findall(r"Requests/sec:\s+(\S+)", report)[0])


def post(url: str, **request: object) -> float:
    """Give the seconds until the whole reply had come."""
    with httpx.Client(trust_env=False, timeout=600) as client:
        return client.post(url, **request).raise_for_status().elapsed.total_seconds()


@contextmanager
def peer_of(table: pd.DataFrame, folder: Path) -> Iterator[str]:
    def listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    port = free_port()
    (folder / "train.csv").write_bytes(as_csv(table))
    with subprocess.Popen([sys.executable, "-m", "benchmarks.serving_peer", folder / "train.csv", str(port)]) as peer:
        try:
            eventually(listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            peer.kill()


def compare(case: str, ours: Callable[[], float], theirs: Callable[[], float]) -> None:
    rarefy, peer = map(median, zip(*((ours(), theirs()) for _ in range(ROUNDS)), strict=True))
    print(f"| {case} | {rarefy:,.1f} | {peer:,.1f} | {rarefy / peer:.1f}x |", flush=True)


def throughput(server: Server, options: Namespace) -> None:
    table, fresh = make_tables()
    forest, mixed = train(server, table, ensemble=FOREST), train(server, with_categories(table), ensemble=FOREST)
    auto = train(server, table[:20_000])
    url = f"{server.url}/v1/models/{{}}/predict".format
    cases = [
        ("1 row", url(forest), as_requests(fresh, 1), 1),
        ("10 rows", url(forest), as_requests(fresh, 10), 10),
        ("1,000 rows", url(forest), as_requests(fresh, 1000), 1000),
        ("1 row, 10 of its columns categories", url(mixed), as_requests(with_categories(fresh), 1), 1),
        ("1 row, an `auto` model", url(auto), as_requests(fresh, 1), 1),
        ("1 row over V2", f"{server.url}/v2/models/{forest}/infer", as_tensors(fresh), 1),
    ]
    print("\n| Request | Rarefy, requests/s | Peer, requests/s | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary, peer_of(table, folder := Path(temporary)) as peer:
        for case, address, bodies, size in cases:
            compare(
                case,
                partial(requests_a_second, address, bodies, folder),
                partial(requests_a_second, f"{peer}/json", as_requests(fresh, size), folder),
            )
        batch = {"content": as_csv(fresh), "headers": CSV}
        compare("100,000 rows of CSV", lambda: 1 / post(url(forest), **batch), lambda: 1 / post(f"{peer}/csv", **batch))


@contextmanager
def repeating(url: str, **request: object) -> Iterator[None]:
    """Send a request over and over, from a process that yields the cores as a client on another machine would."""

    def repeat() -> None:
        os.nice(19)
        while True:
            post(url, **request)

    sender = multiprocessing.get_context("fork").Process(target=repeat)
    sender.start()
    try:
        yield
        if not sender.is_alive():
            raise RuntimeError("a background request failed")
    finally:
        sender.kill()
        sender.join()


def probe(case: str, server: Server, path: str, bodies: list[Json]) -> None:
    """Each wait counts from when the request was due, so a stall also shows in the requests that it held back."""
    connection, waits, start = HTTPConnection("127.0.0.1", server.port), [], time.perf_counter()
    for turn in range(int(PROBE_SECONDS / PROBE_MISSING)):
        due = start + turn * PROBE_MISSING
        time.sleep(max(due - time.perf_counter(), 0))
        connection.request("POST", path, json.dumps(bodies[turn % len(bodies)]).encode(), JSON)
        reply = connection.getresponse()
        if b"probabilities" not in reply.read():
            raise RuntimeError(f"status {reply.status}")
        waits.append(1000 * (time.perf_counter() - due))
    print(f"| {case} |", *(f"{wait:.1f} |" for wait in np.percentile(waits, [50, 99, 100])), flush=True)


def latency(server: Server, options: Namespace) -> None:
    table, fresh = make_tables()
    dataset_id = server.upload(as_csv(table))
    path = f"/v1/models/{server.train(dataset_id, 'target', ensemble=FOREST)}/predict"
    rows, batch = as_requests(fresh, 1), as_csv(fresh)
    server.http.post(path, json=rows[0]).raise_for_status()
    print("\n| Meanwhile | Median, ms | 99th percentile, ms | Longest, ms |\n|---|--:|--:|--:|")
    probe("Nothing", server, path, rows)
    with repeating(server.url + path, content=batch, headers=CSV):
        probe("100,000 rows of CSV are scored", server, path, rows)
    with repeating(server.url + path, content=json.dumps({"rows": fresh.to_dict("records")}), headers=JSON):
        probe("100,000 rows of JSON are scored", server, path, rows)
    large = batch + batch.partition(b"\n")[2] * 11
    job_id = server.submit(dataset_id, "target", ensemble={"algorithm": "random_forest", "n_estimators": 5000})
    with repeating(f"{server.url}/v1/datasets", files={"file": ("large.csv", large)}):
        probe(f"A job trains and {len(large) / 2**20:.0f} MB files upload", server, path, rows)
    if server.get(f"/v1/jobs/{job_id}")["status"] != "running":
        raise RuntimeError("the job ended before the measurement did")

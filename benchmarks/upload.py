"""Upload a large CSV beside `pandas.read_csv`, then five times the rows. Run as `python -m benchmarks.upload`."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Server, running

COLUMNS = 30
ROWS_AT_ONCE = 200_000
KINDS = ("numbers", "mixed")


def random_table(kind: str, rows: int, rng: np.random.Generator) -> pa.Table:
    """`numbers` is five-decimal floats. `mixed` adds integers, gaps, categories, an identifier and a time."""
    columns = {}
    if kind == "mixed":
        columns["id"] = pa.array(np.char.add("T", rng.integers(10**11, 10**12, rows).astype(str)))
        columns["time"] = pa.array(rng.integers(1_600_000_000, 1_700_000_000, rows), pa.timestamp("s"))
        for size in (3, 12, 200, 20_000):
            columns[f"kind{size}"] = pa.array([f"kind {i}" for i in range(size)]).take(rng.integers(size, size=rows))
        for top in (2, 24, 100, 10_000, 10**9):
            columns[f"count{top}"] = pa.array(rng.integers(top, size=rows))
        for i in range(4):
            columns[f"amount{i}"] = pa.array(rng.lognormal(3, 1, rows).round(2), mask=rng.random(rows) < 0.05)
    while len(columns) < COLUMNS - 1:
        columns[f"x{len(columns)}"] = pa.array(rng.normal(size=rows).round(5))
    return pa.table(columns | {"fraud": (rng.random(rows) < 0.01).astype(int)})


def write_csv(path: Path, kind: str, rows: int) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, ROWS_AT_ONCE):
            options = pyarrow.csv.WriteOptions(include_header=not start, quoting_style="none", quoting_header="none")
            pyarrow.csv.write_csv(random_table(kind, min(ROWS_AT_ONCE, rows - start), rng), file, options)
        os.fsync(file.fileno())  # or writing it out would compete with the timings


def upload(server: Server, path: Path, rows: int) -> float:
    """Seconds until the profile arrives. The client shares the cores, so it leaves the sending to the kernel."""
    head = b'--frontier\r\nContent-Disposition: form-data; name="file"; filename="table.csv"\r\n\r\n'
    tail = b"\r\n--frontier--\r\n"
    headers = {
        "Content-Type": "multipart/form-data; boundary=frontier",
        "Content-Length": str(len(head) + path.stat().st_size + len(tail)),
    }
    start = time.perf_counter()
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection, path.open("rb") as file:
        connection.request("POST", "/v1/datasets", head, headers)
        connection.sock.sendfile(file)
        connection.send(tail)
        dataset = json.load(connection.getresponse())
    seconds = time.perf_counter() - start
    if (dataset.get("rows"), dataset.get("warnings")) != (rows, []):
        raise RuntimeError(f"the table was misread: {str(dataset)[:500]}")
    server.http.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()
    return seconds


def read_with_pandas(path: Path) -> float:
    start = time.perf_counter()
    frame = pd.read_csv(path)
    seconds = time.perf_counter() - start
    del frame  # freed outside the timing
    return seconds


def extra_megabytes(server: Server, action: Callable[[], object]) -> float:
    """The most that any one of the server's processes grows by."""
    lowest: dict[int, int] = {}
    growth, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.01):
            for process in server.family():
                with suppress(psutil.NoSuchProcess):
                    if size := process.memory_info().rss:
                        growth.append(size - lowest.setdefault(process.pid, size))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        action()
    finally:
        done.set()
        watcher.join()
    return max(growth) / 2**20


def measure(server: Server, path: Path, rows: int, repeats: int) -> tuple[float, float, float]:
    """The median seconds of ours and of pandas, taking turns, and our memory in a run of its own."""
    megabytes = extra_megabytes(server, lambda: upload(server, path, rows))
    times = [(upload(server, path, rows), read_with_pandas(path)) for _ in range(repeats)]
    ours, theirs = (statistics.median(column) for column in zip(*times, strict=True))
    return ours, theirs, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=KINDS, default=KINDS[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows in (arguments.rows, 5 * arguments.rows):
            write_csv(path, arguments.kind, rows)
            with running() as server:  # a new one, whose workers hold no memory from the last file
                ours, theirs, megabytes = measure(server, path, rows, arguments.repeats)
            results.append((ours, theirs, megabytes))
            print(
                f"{rows:>10,} x {COLUMNS} {arguments.kind}, {path.stat().st_size / 1e6:,.0f} MB: upload {ours:.2f} s, "
                f"pandas {pd.__version__} {theirs:.2f} s, ratio {ours / theirs:.2f}, memory +{megabytes:.0f} MiB"
            )
    (ours, theirs, memory), (ours_large, _, memory_large) = results
    print(f"five times the rows: {ours_large / ours:.1f}x the time, {memory_large / memory:.1f}x the memory")
    return int(ours > theirs or ours_large > 5.5 * ours or memory_large > 5.5 * memory)


if __name__ == "__main__":
    sys.exit(main())

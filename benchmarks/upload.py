"""Upload a large CSV beside `pandas.read_csv`, and then one with five times the rows."""

import json
import os
import tempfile
from argparse import Namespace
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Server
from benchmarks.measure import cost_of, print_heading, print_row, served_cost

ROWS, COLUMNS = 1_000_000, 30
ROWS_AT_ONCE = 200_000


def random_table(kind: str, rows: int, rng: np.random.Generator) -> pa.Table:
    """`numbers` is five-decimal floats. `mixed` adds integers, missing values, categories, an identifier and a time."""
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


def upload(server: Server, path: Path, rows: int) -> None:
    """Until the profile arrives. The client shares the cores, so it leaves the sending to the kernel."""
    head = b'--frontier\r\nContent-Disposition: form-data; name="file"; filename="table.csv"\r\n\r\n'
    tail = b"\r\n--frontier--\r\n"
    headers = {
        "Content-Type": "multipart/form-data; boundary=frontier",
        "Content-Length": str(len(head) + path.stat().st_size + len(tail)),
    }
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection, path.open("rb") as file:
        connection.request("POST", "/v1/datasets", head, headers)
        connection.sock.sendfile(file)
        connection.send(tail)
        dataset = json.load(connection.getresponse())
    if (dataset.get("rows"), dataset.get("warnings")) != (rows, []):
        raise RuntimeError(f"the table was misread: {str(dataset)[:500]}")


def large_upload(server: Server, options: Namespace) -> None:
    rows = options.rows or ROWS
    print_heading(f"Upload of a CSV with {COLUMNS} columns")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for kind, size in (("numbers", rows), ("numbers", 5 * rows), ("mixed", rows)):
            write_csv(path, kind, size)
            ours, theirs = served_cost(server, partial(upload, server, path, size)), cost_of(partial(pd.read_csv, path))
            print_row(f"{size:,} rows ({kind}), {path.stat().st_size / 1e6:,.0f} MB", ours, theirs)

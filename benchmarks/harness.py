"""A real server on 127.0.0.1, and a client for it. The benchmarks and the tests both use this."""

import os
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx
import psutil

Json = dict[str, Any]
T = TypeVar("T")

RAREFY = Path(sys.executable).with_name("rarefy")
PAYMENTS = Path(__file__).parent.parent / "examples" / "payments.csv"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def eventually(check: Callable[[], T | None], seconds: float = 60) -> T:
    """The first true value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.02)
    return value


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def ok(reply: httpx.Response) -> Json:
    if not reply.is_success:
        raise AssertionError(f"{reply.request.method} {reply.url.path}: {reply.status_code} {reply.text[:500]}")
    body: Json = reply.json()
    return body


class Server:
    """`rarefy serve` as a child process. Keyword arguments become RAREFY_* settings."""

    def __init__(self, data_dir: Path, program: Path = RAREFY, **settings: object) -> None:
        self.data_dir = data_dir
        self.program = program
        self.settings = settings
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=600, trust_env=False)

    def start(self) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAREFY_")}
        chosen = {"log_level": "warning"} | self.settings | {"data_dir": self.data_dir.absolute()}
        self.process = psutil.Popen(
            [self.program, "serve", "--host", "127.0.0.1", "--port", str(self.port)],
            env=inherited | {f"RAREFY_{name.upper()}": str(value) for name, value in chosen.items()},
        )
        eventually(self._is_ready, 600)

    def kill(self) -> None:
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def family(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def workers(self) -> list[psutil.Process]:
        """The forkserver's children, busy or standing by."""
        with suppress(psutil.NoSuchProcess):
            return [worker for child in self.process.children() for worker in child.children() if is_running(worker)]
        return []

    def get(self, path: str, **query: Any) -> Json:
        return ok(self.http.get(path, params=query))

    def upload(self, table: bytes | Path, name: str = "table.csv", **options: str) -> str:
        """Give the new dataset's id."""
        if isinstance(table, Path):
            with table.open("rb") as file:
                return str(ok(self.http.post("/v1/datasets", files={"file": (table.name, file)}, data=options))["id"])
        return str(ok(self.http.post("/v1/datasets", files={"file": (name, table)}, data=options))["id"])

    def submit(self, dataset_id: str, target: str, **fields: Any) -> str:
        """Give the new training job's id."""
        return str(ok(self.http.post("/v1/jobs", json={"dataset_id": dataset_id, "target": target} | fields))["id"])

    def finish(self, job_id: str, seconds: float = 1800) -> Json:
        """Give the job once it has ended, in whatever way."""

        def ended() -> Json | None:
            job = self.get(f"/v1/jobs/{job_id}", wait=30)
            return job if job["finished_at"] else None

        return eventually(ended, seconds)

    def train(self, dataset_id: str, target: str, **fields: Any) -> str:
        """Give the new model's id."""
        job = self.finish(self.submit(dataset_id, target, **fields))
        if job["status"] != "succeeded":
            raise AssertionError(f"job {job['status']}: {job['error']}")
        return str(job["model_id"])

    def predict(self, model_id: str, rows: list[Json] | bytes) -> Json:
        """Score JSON rows, or the bytes of a CSV file."""
        path = f"/v1/models/{model_id}/predict"
        if isinstance(rows, bytes):
            return ok(self.http.post(path, content=rows, headers={"content-type": "text/csv"}))
        return ok(self.http.post(path, json={"rows": rows}))

    def _is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server exited with code {self.process.returncode}")
        time.sleep(0.1)  # asking more often would slow the start
        with suppress(httpx.TransportError):
            return self.http.get("/health/ready").is_success
        return False


@contextmanager
def running(data_dir: Path | None = None, program: Path = RAREFY, **settings: object) -> Iterator[Server]:
    """A server that is ready, on a temporary data folder unless one is given."""
    with tempfile.TemporaryDirectory() as temporary:
        server = Server(data_dir or Path(temporary), program, **settings)
        try:
            server.start()
            yield server
        finally:
            server.kill()
            server.http.close()

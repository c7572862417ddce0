"""From the command to a server that is ready to train, beside the time that the peers take to import."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from unittest.mock import patch

import psutil

from benchmarks.harness import Server
from benchmarks.measure import Cost, print_heading, print_row, seconds_of

PEER_IMPORTS = "import fastapi, imblearn.ensemble, onnxruntime, pandas, uvicorn"


def _megabytes(processes: list[psutil.Process]) -> float:
    """Forked processes share pages, which the proportional size counts once."""
    return sum(process.memory_full_info().pss for process in processes) / 2**20


def _start(data_dir: Path) -> Cost:
    server = Server(data_dir)
    try:
        return Cost(seconds_of(server.start), _megabytes(server.family()))
    finally:
        server.kill()


def _start_peer() -> Cost:
    command = [sys.executable, "-c", f"{PEER_IMPORTS}; print(flush=True); open(0).read()"]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        return Cost(seconds_of(process.stdout.readline), _megabytes([process]))


def startup(_: Server, options: Namespace) -> None:
    print_heading("Start")
    _start_peer()  # fills the page cache
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=f"{folder}/kernels"):
        for name in ("The first, which compiles", "A later one"):
            print_row(name, _start(Path(folder, "data")), _start_peer())

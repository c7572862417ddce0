"""The whole service inside one command. It listens on a socket in a private folder, so no port is opened."""

import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import uvicorn

from service.api.app import create_app
from service.api.server.runtime import Runtime, Seat
from service.cli.client import FIRST_START
from service.cli.terminal import progress_bar
from service.settings import Settings

READY_CHECK_SECONDS = 0.02


@contextmanager
def serving(settings: Settings, runs_jobs: bool) -> Iterator[str]:
    """Give the socket's path."""
    runtime = Runtime(settings.model_copy(update={"host": "127.0.0.1", "require_key": False}), Seat())
    config = uvicorn.Config(create_app(runtime), lifespan="off", ws="none", log_config=None, access_log=False)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/api")
        listener.listen()
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        with closing(runtime if runs_jobs else runtime.store.database):
            try:
                if runs_jobs:
                    _start_workers(runtime)
                yield listener.getsockname()
            finally:
                server.should_exit = server.force_exit = True
                thread.join()


def _start_workers(runtime: Runtime) -> None:
    runtime.start()
    with progress_bar(f"Loading ({FIRST_START})"):
        while not runtime.ready:
            time.sleep(READY_CHECK_SECONDS)

"""Several serving processes on one socket. They share nothing else but the data folder."""

import logging
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from service.api.server.runtime import Seat
from service.errors import RarefyError
from service.jobs.executors.child import die_with_parent
from service.logs import fields
from service.settings import Settings
from service.store.store import open_store
from service.telemetry import SHARED_FOLDER

SPAWN = multiprocessing.get_context("spawn")
Serve = Callable[[Settings, Seat, list[socket.socket]], None]

log = logging.getLogger(__name__)


def supervise(serve: Serve, settings: Settings) -> None:
    """Keep `http_workers` processes running until a signal comes. Uvicorn's supervisor would let them outlive it."""
    store = open_store(settings)  # migrates once, before they all would
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.create_server((settings.host, settings.port), family=family)
    warm = SPAWN.RawArray("b", settings.http_workers)
    signals: list[int] = []
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda received, _: signals.append(received))

    def start(number: int) -> BaseProcess:
        process = SPAWN.Process(target=_serve_as_child, args=(serve, settings, Seat(number, warm), listener))
        process.start()
        return process

    with closing(store.database), listener, store.scratch.folder() as counts:
        os.environ[SHARED_FOLDER] = str(counts)
        processes = [start(number) for number in range(settings.http_workers)]
        log.info("Listening", extra=fields(host=settings.host, port=settings.port, processes=len(processes)))
        try:
            while not signals:
                for number, process in enumerate(processes):
                    if process.is_alive() or signals:
                        continue
                    if not warm[number]:
                        raise RarefyError("A serving process could not start; the log above has the cause.")
                    log.error("A serving process died, and is replaced", extra=fields(exit_code=process.exitcode))
                    processes[number] = start(number)
                wait([process.sentinel for process in processes], 0.25)
        finally:
            listener.close()  # or new connections would wait for an answer that never comes
            for process in processes:
                process.terminate()
            for process in processes:
                process.join()


def _serve_as_child(serve: Serve, settings: Settings, seat: Seat, listener: socket.socket) -> None:
    threading.Thread(target=die_with_parent, daemon=True).start()
    with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has shut down
        serve(settings, seat, [listener])

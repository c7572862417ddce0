"""Run the application under uvicorn."""

import asyncio
import gc
import logging
import socket
import sys

import uvicorn

from service.api.app import create_app
from service.api.server.runtime import Runtime, Seat
from service.api.server.supervisor import supervise
from service.logs import configure_logging
from service.settings import Settings

SHUTDOWN_SECONDS = 30
SWITCH_SECONDS = 0.0005  # the event loop waits this long for a busy thread, several times in each request

log = logging.getLogger(__name__)


class Server(uvicorn.Server):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        super().__init__(
            uvicorn.Config(
                create_app(runtime),
                host=runtime.settings.host,
                port=runtime.settings.port,
                lifespan="on",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
                timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn tells the application only after the last request, and a `?wait=` would hold that up.
        await asyncio.gather(asyncio.to_thread(self._runtime.drain), super().shutdown(sockets))


def serve(settings: Settings) -> None:
    if settings.http_workers > 1:
        configure_logging(settings.log_level)
        supervise(_serve_here, settings)
    else:
        _serve_here(settings, Seat())


def _serve_here(settings: Settings, seat: Seat, sockets: list[socket.socket] | None = None) -> None:
    configure_logging(settings.log_level)
    runtime = Runtime(settings, seat)
    if settings.needs_key and not runtime.keys:
        log.warning("Every request needs a key, and there is none yet. Make one with: rarefy keys create NAME")
    server = Server(runtime)
    gc.freeze()  # a full collection of everything imported would pause requests
    sys.setswitchinterval(SWITCH_SECONDS)
    server.run(sockets)

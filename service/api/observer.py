"""Give each request an id, time it, and log it. Like the guard, this is bare ASGI."""

import itertools
import logging
import re
import secrets
from collections.abc import Awaitable
from functools import cache
from http import HTTPMethod
from time import perf_counter

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api.bodies import header
from service.logs import fields, log_ids
from service.telemetry import REQUEST_SECONDS

CLIENT_ID = re.compile(rb"[\w.:=/+-]{1,128}")
METHODS = frozenset(HTTPMethod)
UNROUTED = "other"  # so that made-up paths and methods cannot multiply the series

log = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._new_ids = map(f"req_{secrets.token_hex(6)}%08x".encode().__mod__, itertools.count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = perf_counter(), 500
        request_id = header(scope, b"x-request-id")
        if not request_id or not CLIENT_ID.fullmatch(request_id):
            request_id = next(self._new_ids)
        log_ids.set({"request_id": request_id.decode()})

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if "status" in message:
                status, message["headers"] = message["status"], [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            _record(scope, status, perf_counter() - start)


def _record(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in METHODS else UNROUTED
    route = getattr(scope.get("route"), "path", UNROUTED)
    series, level = _treatment(method, route, status)
    series.observe(seconds)
    if log.isEnabledFor(level):
        # Never the query or the body. A path that no route took may be anything, so that stays out too.
        path = UNROUTED if route == UNROUTED else scope["path"][:200]
        log.log(level, "Request", extra=fields(method=method, path=path, status=status, ms=round(seconds * 1000, 2)))


@cache
def _treatment(method: str, route: str, status: int) -> tuple[Histogram, int]:
    """A line for every prediction or poll would cost as much as the prediction, and bury the lines that matter."""
    routine = status < 400 and (method == "GET" or route.endswith(("/predict", "/infer")))
    level = logging.ERROR if status == 500 else logging.DEBUG if routine or "/health/" in route else logging.INFO
    return REQUEST_SECONDS.labels(method, route, status), level

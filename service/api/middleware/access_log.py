"""Give each request an id, time it, and log it."""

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

from service.api.http.bodies import header
from service.logs import fields, log_ids
from service.telemetry import REQUEST_SECONDS

ID_HEADER = b"x-request-id"
CLIENT_ID = re.compile(rb"[\w.:=/+-]{1,128}")  # a client's own id is kept if it is safe to log and to send back
MAX_LOGGED_PATH = 200
METHODS = frozenset(HTTPMethod)
UNROUTED = "other"  # so that made-up paths and methods cannot multiply the series

log = logging.getLogger(__name__)


class AccessLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # Random once for each process and then counted, which spares every request a call to the system.
        self._id_prefix = b"req_" + secrets.token_hex(6).encode()
        self._id_numbers = itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start = perf_counter()
        status = 500  # unless a reply starts
        request_id = header(scope, ID_HEADER)
        if not request_id or not CLIENT_ID.fullmatch(request_id):
            request_id = b"%s%08x" % (self._id_prefix, next(self._id_numbers))
        log_ids.set({"request_id": request_id.decode()})

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (ID_HEADER, request_id)]
            return send(message)  # for the caller to await, which saves a coroutine for each message

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            _record(scope, status, perf_counter() - start)


def _record(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in METHODS else UNROUTED
    route = getattr(scope.get("route"), "path", UNROUTED)  # the template, such as /v1/jobs/{job_id}
    series, level = _series_and_level(method, route, status)
    series.observe(seconds)
    if log.isEnabledFor(level):
        # Never the query or the body. A path that no route took may be anything, so that stays out too.
        path = UNROUTED if route == UNROUTED else scope["path"][:MAX_LOGGED_PATH]
        log.log(level, "Request", extra=fields(method=method, path=path, status=status, ms=round(seconds * 1000, 2)))


@cache
def _series_and_level(method: str, route: str, status: int) -> tuple[Histogram, int]:
    """Cached, because Prometheus takes a lock to find a series."""
    return REQUEST_SECONDS.labels(method, route, status), _log_level(method, route, status)


def _log_level(method: str, route: str, status: int) -> int:
    """A line for every prediction or poll would cost as much as the prediction, and bury the lines that matter."""
    if status == 500:
        return logging.ERROR
    is_probe = "/health/" in route
    is_routine = status < 400 and (method == "GET" or route.endswith(("/predict", "/infer")))
    return logging.DEBUG if is_probe or is_routine else logging.INFO

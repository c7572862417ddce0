"""Request bodies, never read past their limit. These take bare ASGI arguments, so that a lean route can use them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope

from service.api.parsing import parse_json
from service.errors import InvalidInput, TooLarge, UnsupportedType
from service.settings import MB

MAX_SPECIFICATION_MB = 1


def header(scope: Scope, name: bytes) -> bytes:
    for key, value in scope["headers"]:
        if key == name:
            return value  # type: ignore[no-any-return]
    return b""


def media_type(scope: Scope) -> bytes:
    return header(scope, b"content-type").partition(b";")[0].strip().lower()


async def stream_body(scope: Scope, receive: Receive, limit_mb: int) -> AsyncIterator[bytes]:
    declared, received, more = int(header(scope, b"content-length") or 0), 0, True
    while max(declared, received) <= limit_mb * MB:
        if not more:
            return
        message = await receive()
        if message["type"] == "http.disconnect":
            raise InvalidInput("The connection closed before the body ended; send it again.")
        chunk, more = message.get("body", b""), message.get("more_body", False)
        received += len(chunk)
        yield chunk
    raise TooLarge(f"The body is larger than this route's limit of {limit_mb} MB; send less at a time.")


async def read_body(scope: Scope, receive: Receive, limit_mb: int) -> bytes:
    return b"".join([chunk async for chunk in stream_body(scope, receive, limit_mb)])


class _ParsedRequest(Request):
    def __init__(self, request: Request, body: bytes) -> None:
        super().__init__(request.scope, request.receive)
        self._raw, self._parsed = body, parse_json(body)

    async def body(self) -> bytes:
        return self._raw

    async def json(self) -> Any:
        return self._parsed


class JsonRoute(APIRoute):
    """FastAPI would read a body of any size, and let NaN through. This route reads a specification first."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()
        if self.body_field is None:
            return handle

        async def read_then_handle(request: Request) -> Response:
            if media_type(request.scope) != b"application/json":
                raise UnsupportedType("The body must be JSON, sent with the header Content-Type: application/json.")
            body = await read_body(request.scope, request.receive, MAX_SPECIFICATION_MB)
            return await handle(_ParsedRequest(request, body))

        return read_then_handle

"""Request bodies, never read past their limit. These take bare ASGI arguments, so that a lean route can use them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from io import BytesIO
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from python_multipart.multipart import parse_options_header
from starlette.types import Receive, Scope

from service.client_json import parse_json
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


def declared_charset(scope: Scope) -> str:
    content_type = header(scope, b"content-type")
    parameters = parse_options_header(content_type.lower())[1] if b";" in content_type else {}
    return parameters.get(b"charset", b"").decode("latin-1")


async def stream_body(scope: Scope, receive: Receive, limit_mb: int) -> AsyncIterator[bytes]:
    received, more = 0, True
    while more:
        chunk, more = await _next_chunk(scope, receive, received, limit_mb)
        received += len(chunk)
        yield chunk


async def read_body(scope: Scope, receive: Receive, limit_mb: int) -> bytes:
    body, more = await _next_chunk(scope, receive, 0, limit_mb)
    if not more:
        return body
    whole = BytesIO()  # grows as chunks come, where one join at the end would hold up the event loop
    whole.write(body)
    while more:
        chunk, more = await _next_chunk(scope, receive, whole.tell(), limit_mb)
        whole.write(chunk)
    return whole.getvalue()


async def _next_chunk(scope: Scope, receive: Receive, received: int, limit_mb: int) -> tuple[bytes, bool]:
    """The next part of the body, and whether more follow."""
    if int(header(scope, b"content-length") or 0) <= limit_mb * MB:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise InvalidInput("The connection closed before the body ended; send it again.")
        if received + len(chunk := message.get("body", b"")) <= limit_mb * MB:
            return chunk, message.get("more_body", False)
    raise TooLarge(f"The body is larger than this route's limit of {limit_mb} MB; send less at a time.")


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

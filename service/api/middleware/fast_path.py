"""Take plain predictions past the framework, which would cost several times what the model does.

The routes stay declared in FastAPI, which documents them and serves any request with a query. Both ways end in the same
function.
"""

import logging
from collections.abc import Awaitable, Callable

from fastapi import APIRouter
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.http.problems import FAULT, problem_response
from service.api.routes import open_inference, predict
from service.api.server.runtime import Runtime
from service.errors import RarefyError
from service.protocols.codec import Reply

Handler = Callable[[Runtime, str, Scope, Receive], Awaitable[Reply]]

log = logging.getLogger(__name__)


class FastPath:
    def __init__(self, app: ASGIApp, parts: Runtime) -> None:
        self._app = app
        self._parts = parts
        self._routes: list[tuple[APIRoute, Handler]] = [
            (_route(predict.router, "predict"), predict.answer_rows),
            (_route(open_inference.router, "infer"), open_inference.answer_tensors),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and not scope["query_string"]:
            for route, handle in self._routes:
                if match := route.path_regex.match(scope["path"]):
                    scope["route"] = route
                    return await _respond(handle(self._parts, match["model_id"], scope, receive), scope, receive, send)
        return await self._app(scope, receive, send)


async def _respond(answering: Awaitable[Reply], scope: Scope, receive: Receive, send: Send) -> None:
    try:
        reply = await answering
    except RarefyError as error:
        await problem_response(error, scope)(scope, receive, send)
    except Exception:
        log.exception("A prediction failed")
        await problem_response(RarefyError(FAULT), scope)(scope, receive, send)
    else:
        headers = [*reply.headers, (b"content-length", b"%d" % len(reply.body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": reply.body})


def _route(router: APIRouter, name: str) -> APIRoute:
    return next(route for route in router.routes if isinstance(route, APIRoute) and route.name == name)

"""Errors as RFC 9457 problem documents, in replies and in the OpenAPI document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.types import Scope

from service.client_json import invalid_input
from service.errors import Damaged, RarefyError

MEDIA_TYPE = "application/problem+json"
FAULT = "The request met a fault in the server; its log has the details."

log = logging.getLogger(__name__)


class Problem(BaseModel):
    """Why a request failed."""

    title: str = Field(description="The kind of failure.", examples=["Invalid input"])
    status: int = Field(description="The HTTP status, repeated.", examples=[422])
    detail: str = Field(description="The cause and the remedy.", examples=["The table has no column 'frod'."])


def problem_response(error: RarefyError, scope: Scope) -> Response:
    if error.status >= 500 and (error.__cause__ or isinstance(error, Damaged)):
        log.error("%s Cause: %r", error, error.__cause__)
    return _response(scope, error.status, error.title, str(error), dict(error.headers))


def problems(*errors: type[RarefyError]) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, from the errors that it can raise."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {error.status: {"description": error.title, "content": content} for error in errors}


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(RarefyError)
    async def known(request: Request, error: RarefyError) -> Response:
        return problem_response(error, request.scope)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        # FastAPI starts each place with the part of the request that holds it, such as `body`.
        mistakes = [mistake | {"loc": mistake["loc"][1:]} for mistake in error.errors()]
        return problem_response(invalid_input(mistakes), request.scope)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        detail = f"There is no {request.method} {request.scope['path'][:200]}; /docs lists the routes."
        return _response(request.scope, error.status_code, HTTPStatus(error.status_code).phrase, detail, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        return _response(request.scope, 500, RarefyError.title, FAULT)


def _response(scope: Scope, status: int, title: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail = detail.encode(errors="replace").decode()  # it may quote a name that is not valid Unicode
    if scope["path"] == "/v2" or scope["path"].startswith("/v2/"):  # the Open Inference Protocol has its own form
        return Response(orjson.dumps({"error": detail}), 400 if status == 422 else status, headers, "application/json")
    return Response(orjson.dumps({"title": title, "status": status, "detail": detail}), status, headers, MEDIA_TYPE)

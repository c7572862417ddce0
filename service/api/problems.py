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

from service.errors import Damaged, InvalidInput, RarefyError

MEDIA_TYPE = "application/problem+json"
MISTAKES_SHOWN = 3

log = logging.getLogger(__name__)


class Problem(BaseModel):
    """Why a request failed."""

    title: str = Field(description="The kind of failure.", examples=["Invalid input"])
    status: int = Field(description="The HTTP status, repeated.", examples=[422])
    detail: str = Field(description="The cause and the remedy.", examples=["The table has no column 'frod'."])


def problem_response(error: RarefyError) -> Response:
    if error.status >= 500 and (error.__cause__ or isinstance(error, Damaged)):
        log.error("%s Cause: %r", error, error.__cause__)
    return _response(error.status, error.title, str(error), dict(error.headers))


def problems(*errors: type[RarefyError]) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, from the errors that it can raise."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {error.status: {"description": error.title, "content": content} for error in errors}


def invalid_input(mistakes: list[Any]) -> InvalidInput:
    """One sentence from pydantic's list of errors, without the values that it would echo."""
    named = list(dict.fromkeys(map(_describe, mistakes)))
    more = f" (and {len(named) - MISTAKES_SHOWN} more)" if len(named) > MISTAKES_SHOWN else ""
    return InvalidInput(f"{'; '.join(named[:MISTAKES_SHOWN])}{more}.")


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(RarefyError)
    async def known(_: Request, error: RarefyError) -> Response:
        return problem_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return problem_response(invalid_input(list(error.errors())))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        detail = f"There is no {request.method} {request.scope['path'][:200]}; /docs lists the routes."
        return _response(error.status_code, HTTPStatus(error.status_code).phrase, detail, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> Response:
        return _response(500, RarefyError.title, "The request met a fault in the server; its log has the details.")


def _describe(mistake: Mapping[str, Any]) -> str:
    steps = mistake["loc"][1:] if mistake["loc"][:1] in (("body",), ("query",), ("header",)) else mistake["loc"]
    # Steps such as `constrained-int` or `list[str]` are pydantic's names for the arms of a union.
    fields = [str(step)[:80] for step in steps if "[" not in str(step) and not str(step).startswith("constrained-")]
    place = f"`{'.'.join(fields)}`" if fields else "The body"
    if mistake["type"] == "extra_forbidden":
        return f"{place} is not a known field (/docs lists them)"
    if mistake["type"] == "missing":
        return f"{place} is required"
    message = mistake["msg"].removeprefix("Value error, ").rstrip(".")[:600]
    return f"{place}: {message[:1].lower()}{message[1:]}" if fields or mistake["type"] != "value_error" else message


def _response(status: int, title: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail = detail.encode(errors="replace").decode()  # it may quote a name that is not valid Unicode
    return Response(orjson.dumps({"title": title, "status": status, "detail": detail}), status, headers, MEDIA_TYPE)

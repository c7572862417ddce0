"""The console: static files that call the public API."""

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

HEADERS = {
    # Trusted types make the browser refuse any string as markup, so a column's name can only ever be text.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # or an upgrade could mix old modules with new ones
}


class ConsoleFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def add_console(api: FastAPI) -> None:
    files = ConsoleFiles(packages=[("service.api", "console")])

    async def index(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    api.add_route("/", index, include_in_schema=False)
    api.mount("/console", files)

"""Who may ask. This runs before every request, predictions included, so it is bare ASGI and makes no query."""

import re
from functools import lru_cache

from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.http.problems import problem_response
from service.errors import Forbidden, RarefyError, Unauthorized
from service.settings import Settings, is_loopback
from service.store.keys import KeyRing

# These hold no data. The console and the docs are among them because that is where a key is typed in.
OPEN_PATHS = re.compile(r"/|/console/.*|/(v2/)?health/\w+|/docs(/.*)?|/openapi\.json")
PREDICT_SCOPE = re.compile(r"POST /v1/models/[^/]+/predict|GET /v1/models/[^/]+|(GET|POST) /v2(/.*)?|GET /metrics")
HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)]|(?P<name>[^:]+))(:\d+)?")


class Authentication:
    """Anything that the two patterns above do not name needs a full key, so a new route starts out closed."""

    def __init__(self, app: ASGIApp, settings: Settings, keys: KeyRing) -> None:
        self._app = app
        self._keys = keys
        self._origins = {origin.encode() for origin in settings.cors_origins}
        self._refusal = self._without_the_key if settings.needs_key else self._from_another_site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (error := self._refusal(scope, dict(scope["headers"]))):
            await problem_response(error, scope)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _from_another_site(self, scope: Scope, headers: dict[bytes, bytes]) -> RarefyError | None:
        """With no key to ask for, all that tells this machine's user from a web page is what the browser admits."""
        host = headers.get(b"host", b"")
        if not _names_loopback(host) or b"x-forwarded-for" in headers or b"forwarded" in headers:
            return Forbidden(
                "Without keys this server answers only direct requests whose Host is localhost or 127.0.0.1; "
                "to serve under another name or behind a proxy, set RAREFY_REQUIRE_KEY."
            )
        origin = headers.get(b"origin")
        if origin is not None and origin != b"http://" + host and origin not in self._origins:
            return Forbidden("A page from another Origin may not use this server unless RAREFY_CORS_ORIGINS lists it.")
        return None

    def _without_the_key(self, scope: Scope, headers: dict[bytes, bytes]) -> RarefyError | None:
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        granted = self._keys.scope_of(secret.strip()) if scheme.lower() == b"bearer" else None
        if granted == "full" or (granted and PREDICT_SCOPE.fullmatch(f"{scope['method']} {scope['path']}")):
            return None
        if OPEN_PATHS.fullmatch(scope["path"]):
            return None
        if granted:
            return Forbidden("This key has the scope `predict`; use one with the scope `full` for this route.")
        cause = "The key is unknown or revoked" if secret else "This server needs the header Authorization: Bearer KEY"
        return Unauthorized(f"{cause}; `rarefy keys create` makes a key.")


@lru_cache(maxsize=64)
def _names_loopback(host: bytes) -> bool:
    match = HOST.fullmatch(host.decode("latin-1"))
    return match is not None and is_loopback(match["ipv6"] or match["name"])

"""The API, as the commands use it."""

import json
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn
from urllib.parse import quote

import httpx

from service.cli.failure import EXITS, Exit, fail
from service.cli.terminal import progress_bar

Json = dict[str, Any]

POLL_SECONDS = 0.25
PATIENCE_SECONDS = 60  # with a server that has stopped answering about a job
PAGE_ITEMS = 500
FIRST_START = "the very first start compiles for about a minute"
ACTIVE = ("queued", "running")
HINTS = {401: "Give it as RAREFY_KEY or --key."}  # by HTTP status: the remedy, in the command line's own terms


def path_of(collection: str, name: str, *rest: str) -> str:
    return "/".join(("/v1", collection, quote(name, safe=""), *rest))


class Client:
    """A refusal ends the command, with the server's own sentence."""

    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def get(self, path: str, **query: Any) -> Json:
        return self.send("GET", path, params=query)

    def send(self, method: str, path: str, **request: Any) -> Json:
        with self._reply(method, path, **request) as reply:
            return self._document(reply)

    def newest(self, collection: str, limit: int) -> list[Json]:
        page = self.get(f"/v1/{collection}", limit=min(limit, PAGE_ITEMS))
        items: list[Json] = page["items"]
        while page["next_cursor"] and len(items) < limit:
            page = self.get(f"/v1/{collection}", limit=PAGE_ITEMS, cursor=page["next_cursor"])
            items += page["items"]
        return items[:limit]

    def upload(self, path: Path, options: dict[str, str]) -> Json:
        with self._reply("GET", "/health/ready", tolerated=503) as health:
            title = f"Reading {path.name}" if health.is_success else f"Waiting for the server ({FIRST_START})"
        with path.open("rb") as file, progress_bar(title):
            return self.send("POST", "/v1/datasets", files={"file": (path.name, file)}, data=options)

    def set_alias(self, name: str, model: str, force: bool) -> Json:
        forced = shlex.join(["rarefy", "alias", name, model, "--force"])
        hints = HINTS | {409: f"To move it anyway: {forced}"}
        return self.send("PUT", path_of("aliases", name), hints=hints, json={"model_id": model, "force": force})

    def download(self, path: str, destination: BinaryIO, **query: str) -> None:
        with self._reply("GET", path, params=query) as reply:
            destination.writelines(reply.iter_bytes())

    def finish(self, job: Json) -> Json:
        """Give the job once it has succeeded. Ctrl-C cancels it."""
        path = path_of("jobs", job["id"])
        try:
            with progress_bar("Starting") as update:
                while job["status"] in ACTIVE:
                    update(job["stage"].capitalize(), job["progress"])
                    job = self._poll(path, job["id"])
        except KeyboardInterrupt:
            self.send("POST", f"{path}/cancel")
            fail(f"Job {job['id']} was cancelled.", Exit.INTERRUPTED)
        if job["status"] != "succeeded":
            fail(job["error"] or f"Job {job['id']} was cancelled.")
        return job

    def _poll(self, path: str, job_id: str) -> Json:
        """A job outlives a restart of the server, and so does the wait for it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with suppress(httpx.TransportError):
                reply = self._http.get(path, params={"wait": POLL_SECONDS})
                if reply.is_success:
                    return self._document(reply)
                if EXITS.get(reply.status_code) != Exit.UNAVAILABLE:
                    self._refused(reply)
            if time.monotonic() > deadline:
                fail(f"No answer from {self._address}; job {job_id} goes on once it is back.", Exit.UNAVAILABLE)
            time.sleep(1)

    def discard(self, collection: str, item: Json) -> None:
        """Tidy up if the server allows it, without hiding whatever went wrong before."""
        with suppress(httpx.TransportError):
            self._http.delete(path_of(collection, item["id"]))

    @property
    def _address(self) -> str:
        return self._http.base_url.netloc.decode()

    @contextmanager
    def _reply(
        self, method: str, path: str, tolerated: int = 0, hints: Mapping[int, str] = HINTS, **request: Any
    ) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **request) as reply:
                if not reply.is_success and reply.status_code != tolerated:
                    self._refused(reply, hints)
                yield reply
        except httpx.TransportError as error:
            fail(f"No answer from {self._address} ({error}); check that the server is running.", Exit.UNAVAILABLE)

    def _document(self, reply: httpx.Response) -> Json:
        try:
            document: Json = json.loads(reply.read() or "{}")
        except ValueError:
            fail(f"{self._address} does not answer as Rarefy does; check --url.", Exit.UNAVAILABLE)
        return document

    def _refused(self, reply: httpx.Response, hints: Mapping[int, str] = HINTS) -> NoReturn:
        if reply.headers.get("content-type") != "application/problem+json":
            fail(
                f"{self._address} answered {reply.status_code}, and not as Rarefy does; check --url.", Exit.UNAVAILABLE
            )
        hint = f" {hints[reply.status_code]}" if reply.status_code in hints else ""
        fail(json.loads(reply.read())["detail"] + hint, EXITS.get(reply.status_code, Exit.FAILED))

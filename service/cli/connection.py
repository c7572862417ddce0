"""Choose who answers: the server at --url, one that is running on this machine, or the data folder by itself."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from service.cli.client import Client
from service.cli.configuration import read_settings
from service.cli.failure import Exit, fail, plain_errors
from service.settings import is_loopback

TIMEOUT = httpx.Timeout(None, connect=10)  # reading a large upload takes as long as it takes
PROBE_SECONDS = 5


@contextmanager
def open_client(
    url: str | None, key: str | None, data_dir: Path | None, runs_jobs: bool, may_be_first: bool
) -> Iterator[Client]:
    with plain_errors(), ExitStack() as stack:
        if url:
            http = _remote(url, key)
        else:
            settings = read_settings(data_dir=data_dir)
            nearby = f"http://127.0.0.1:{settings.port}"
            if data_dir is None and _is_rarefy(nearby):
                http = _remote(nearby, key)
            else:
                if settings.is_embedded and not (may_be_first or settings.data_dir.exists()):
                    fail(
                        f"There is no data folder {settings.data_dir}; "
                        "train a model first, start a server, or give --url or --data-dir.",
                        Exit.NOT_FOUND,
                    )
                from service.cli.embedded import serving

                transport = httpx.HTTPTransport(uds=stack.enter_context(serving(settings, runs_jobs)))
                http = httpx.Client(base_url="http://localhost", transport=transport, timeout=TIMEOUT)
        yield Client(stack.enter_context(http))


def _remote(url: str, key: str | None) -> httpx.Client:
    key = (key or "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        fail("The key holds a space or an unusual character; paste it again.", Exit.BAD_INPUT)
    address = httpx.URL()
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
    if address.scheme not in ("http", "https") or not address.host:
        fail("--url must be a full address, such as http://127.0.0.1:8000.", Exit.BAD_INPUT)
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    # A proxy from the environment has no business with this machine's own traffic.
    return httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT, trust_env=not is_loopback(address.host))


def _is_rarefy(url: str) -> bool:
    """Many programs like port 8000, and none of the others should be sent a table or a key."""
    with suppress(httpx.HTTPError, ValueError, LookupError, TypeError):
        document = httpx.get(f"{url}/openapi.json", timeout=PROBE_SECONDS, trust_env=False).json()
        return bool(document["info"]["title"] == "Rarefy")
    return False

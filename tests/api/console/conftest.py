import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
]
PATIENCE_MILLISECONDS = 60_000


@pytest.fixture(scope="module")  # and no wider, since Playwright holds this thread's event loop while it lives
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("the browser tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=OFFLINE) as started:
        yield started


@pytest.fixture
def complaints():
    """What the browser objected to. A test removes those that it provokes, and any other fails it."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, server, complaints):
    def stop_outside_request(route):
        complaints.append(f"a request for {route.request.url}")
        route.abort()

    with browser.new_context(base_url=server.url, permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        context.route(
            lambda url: url.startswith("http") and urlsplit(url).hostname != "127.0.0.1", stop_outside_request
        )
        opened = context.new_page()
        opened.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        opened.on("pageerror", lambda error: complaints.append(error.stack))
        opened.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else complaints.append("alert"))
        yield opened

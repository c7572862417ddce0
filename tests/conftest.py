import os
import signal
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.harness import PAYMENTS, RAREFY, running
from benchmarks.stack import missing_programs, running_stack
from service.settings import Settings
from service.store.store import open_store
from tests.helpers import FOREST

# A shell starts a background command with Ctrl-C ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def server():
    """A server with default settings. It is shared, so a test must not harm it or assume that it is empty."""
    with running(program=Path(os.environ.get("PROGRAM_UNDER_TEST", RAREFY))) as started:
        yield started


@pytest.fixture(scope="session")
def payments(server):
    """The id of examples/payments.csv on the shared server."""
    return server.upload(PAYMENTS)


@pytest.fixture(scope="session")
def new_payments(server):
    """The id of a table like `payments` that has none of its rows, since each amount is a tenth of a cent higher."""
    table = pd.read_csv(PAYMENTS)
    return server.upload(table.assign(amount=table.amount + 0.001).to_csv(index=False).encode())


@pytest.fixture(scope="session")
def fraud_model(server, payments):
    """The id of a validated model of `payments`."""
    return server.train(payments, "fraud", ensemble=FOREST)


@pytest.fixture(scope="session")
def stack():
    """A real PostgreSQL and a real S3 server."""
    if missing := missing_programs():
        reason = f"the PostgreSQL, S3 and Dask tests need {', '.join(missing)}; see docs/deployment.md"
        (pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip)(reason)
    with running_stack() as started:
        yield started


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_stores") and "settings" in metafunc.fixturenames:
        metafunc.parametrize("settings", ["embedded", "shared"], indirect=True)


@pytest.fixture
def settings(request, tmp_path, monkeypatch):
    """An empty data folder. With the parameter "shared", also an empty PostgreSQL database and place in S3."""
    if getattr(request, "param", None) != "shared":
        return Settings(data_dir=tmp_path / "data")
    variables = request.getfixturevalue("stack").new_deployment()
    urls = {name: variables.pop(f"RAREFY_{name.upper()}") for name in ("database_url", "storage_url")}
    for name in list(os.environ):
        if name.startswith(("AWS_", "PG")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return Settings(data_dir=tmp_path / "data", **urls)


@pytest.fixture
def store(settings):
    opened = open_store(settings)
    yield opened
    opened.database.close()

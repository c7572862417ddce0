import os
from pathlib import Path

import pytest

from benchmarks.harness import PAYMENTS, RAREFY, running
from service.settings import Settings
from service.store.store import open_store
from tests.helpers import FOREST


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
def fraud_model(server, payments):
    """The id of a validated model of `payments`."""
    return server.train(payments, "fraud", ensemble=FOREST)


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path / "data")


@pytest.fixture
def store(settings):
    opened = open_store(settings)
    yield opened
    opened.database.close()

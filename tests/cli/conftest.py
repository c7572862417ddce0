import os

import pytest

from benchmarks.harness import free_port
from tests.helpers import rarefy


@pytest.fixture
def environment():
    """One in which a command cannot find a server that the developer happens to be running."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAREFY_")}
    return inherited | {"RAREFY_PORT": str(free_port())}


@pytest.fixture
def run(environment, tmp_path):
    """Run a command in an empty folder. Keyword arguments become RAREFY_* variables."""

    def command(*arguments, **variables):
        chosen = {f"RAREFY_{name.upper()}": str(value) for name, value in variables.items()}
        return rarefy(*arguments, cwd=tmp_path, env=environment | chosen)

    return command


@pytest.fixture
def ask(run, server):
    """Run a command against the shared server."""
    return lambda *arguments: run(*arguments, url=server.url)

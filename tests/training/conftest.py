import pytest

from tests.training.tables import Workbench, payments


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    return Workbench(tmp_path_factory.mktemp("tables"))


@pytest.fixture(scope="session")
def model(bench):
    return bench.train(payments(6000))


@pytest.fixture(scope="session")
def fresh():
    return payments(30_000, seed=1)

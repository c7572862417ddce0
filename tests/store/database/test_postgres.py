import os
import subprocess

import pytest

from benchmarks.harness import RAREFY
from service.errors import Unavailable
from service.store.database.orm import DatasetRow
from service.store.database.queries import get
from service.store.datasets import SavedTable, add_dataset
from service.store.store import open_store
from tests.helpers import store_dataset

pytestmark = pytest.mark.parametrize("settings", ["shared"], indirect=True)


def test_replicas_may_all_find_the_database_empty(settings):
    urls = {"RAREFY_DATABASE_URL": settings.database_url.get_secret_value(), "RAREFY_STORAGE_URL": settings.storage}
    command = [RAREFY, "keys", "list", "--data-dir", settings.data_dir]
    replicas = [subprocess.Popen(command, env=os.environ | urls) for _ in range(3)]
    assert [replica.wait(120) for replica in replicas] == [0, 0, 0]


def test_a_wrong_password_is_named_but_not_shown(settings, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "mistyped")
    with pytest.raises(Unavailable, match="password authentication failed") as caught:
        open_store(settings)
    assert "mistyped" not in str(caught.value)


def test_any_file_name_can_be_stored(store):
    dataset = add_dataset(store, "a\0ü" + os.urandom(5000).hex(), SavedTable("blob", None, 0, {"cell": "\0"}))
    stored = get(store.database, DatasetRow, dataset.id)
    assert (stored.name[:3], stored.profile) == ("a\N{REPLACEMENT CHARACTER}ü", {"cell": "\0"})


def test_a_restart_of_the_database_is_outlasted(stack, store):
    dataset = store_dataset(store)
    stack.postgres.stop()
    try:
        with pytest.raises(Unavailable):
            get(store.database, DatasetRow, dataset.id)
    finally:
        stack.postgres.start()
    assert get(store.database, DatasetRow, dataset.id).blob == dataset.blob

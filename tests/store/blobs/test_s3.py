import os

import pytest

from benchmarks.harness import free_port
from service.errors import Conflict, Damaged, StorageAway
from service.settings import MB
from service.store.blobs.s3 import _connect
from service.store.garbage_collection import collect_garbage
from service.store.store import open_blobs, open_store
from tests.helpers import fetch_bytes, put_bytes, rarefy, store_dataset

pytestmark = pytest.mark.parametrize("settings", ["shared"], indirect=True)


def test_another_machine_downloads_a_large_file_once(store, settings, tmp_path):
    content = os.urandom(12 * MB)  # past the size at which an upload goes in parts
    key, elsewhere = put_bytes(store, content), open_blobs(settings.model_copy(update={"data_dir": tmp_path / "other"}))
    assert fetch_bytes(elsewhere, key) == content
    _connect(settings.storage).delete(key)
    assert fetch_bytes(elsewhere, key) == content


def test_a_file_that_was_changed_in_the_bucket_is_refused(store, settings):
    key = put_bytes(store, b"abc")
    store.blobs.copies.discard(key)
    _connect(settings.storage).put(key, b"abd")
    with pytest.raises(Damaged, match="checksum"):
        fetch_bytes(store.blobs, key)


def test_garbage_collection_deletes_only_files_that_no_row_names(store, settings):
    kept, _ = store_dataset(store).blob, put_bytes(store)
    _connect(settings.storage).put("notes.txt", b"mine")
    collect_garbage(store, grace_seconds=0)
    assert {file["path"] for file in _connect(settings.storage).list().collect()} == {kept, "installation", "notes.txt"}


def test_a_second_database_may_not_use_the_same_files(store, settings, tmp_path):
    with pytest.raises(Conflict, match="another database's files"):
        open_store(settings.model_copy(update={"database_url": None, "data_dir": tmp_path / "other"}))


def test_a_wrong_key_is_named(settings):
    environment = os.environ | {"RAREFY_STORAGE_URL": settings.storage, "AWS_SECRET_ACCESS_KEY": "wrong"}
    run = rarefy("keys", "create", "admin", "--data-dir", settings.data_dir, env=environment)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "AWS_* keys" in run.stderr


def test_storage_that_is_down_is_told_from_a_missing_file(settings, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(StorageAway):
        fetch_bytes(open_blobs(settings), f"model_{0:024}.{0:016}")

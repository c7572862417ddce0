import os
from datetime import timedelta

import pytest
from sqlalchemy import update

from service.errors import Damaged
from service.store.database.orm import InstallationRow, JobRow
from service.store.garbage_collection import collect_garbage
from service.store.ids import now
from tests.helpers import fetch_bytes, put_bytes, store_dataset


@pytest.mark.both_stores
def test_a_stored_file_comes_back_until_it_is_deleted(store):
    key = put_bytes(store, b"abc")
    assert fetch_bytes(store.blobs, key) == b"abc"
    store.blobs.delete(key)
    with pytest.raises(Damaged, match="missing"):
        fetch_bytes(store.blobs, key)


@pytest.mark.parametrize("content", [b"abd", b"ab", b"abc\0", b""])
def test_a_changed_file_is_refused(store, content):
    key = put_bytes(store, b"abc")
    with store.blobs.fetch(key) as path:
        path.write_bytes(content)
    with pytest.raises(Damaged, match="checksum"):
        fetch_bytes(store.blobs, key)


def test_garbage_collection_deletes_only_old_files_that_no_row_names(store):
    kept, orphan = store_dataset(store).blob, put_bytes(store)
    (store.blobs.folder / "notes.txt").touch()
    collect_garbage(store, grace_seconds=60)
    assert set(store.blobs.stored_keys()) == {kept, orphan}
    collect_garbage(store, grace_seconds=0)
    assert {path.name for path in store.blobs.folder.iterdir()} == {kept, "notes.txt"}


@pytest.mark.both_stores
def test_garbage_collection_spares_what_a_running_job_may_have_stored(store):
    with store.database.write() as session:
        session.add(JobRow(id="job", kind="train", dataset_id="ds", request={}, status="running", started_at=now()))
    key = put_bytes(store)
    collect_garbage(store, grace_seconds=0)
    assert list(store.blobs.stored_keys()) == [key]


@pytest.mark.both_stores
def test_a_new_database_does_not_delete_an_older_one_s_files(store):
    key = put_bytes(store)
    with store.database.write() as session:
        session.execute(update(InstallationRow).values(created_at=now() + timedelta(microseconds=1)))
    collect_garbage(store, grace_seconds=0)
    assert list(store.blobs.stored_keys()) == [key]


def test_scratch_folders_are_deleted_unless_they_are_in_use(store):
    abandoned = store.scratch.root / "rarefy-abandoned"
    abandoned.mkdir()
    (abandoned / "half").touch()
    with store.scratch.folder() as in_use:
        for folder in (abandoned, in_use):
            os.utime(folder, (0, 0))
        store.scratch.delete_abandoned()
        assert list(store.scratch.root.iterdir()) == [in_use]

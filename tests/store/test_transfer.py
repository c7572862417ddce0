from contextlib import closing

import pytest
from sqlalchemy import select

from service.errors import Conflict, Damaged, InvalidInput
from service.jobs.queue import Queue, Submission
from service.settings import Settings
from service.store.keys import create_key
from service.store.store import open_store
from service.store.transfer import TABLES, transfer
from tests.helpers import fetch_bytes, store_dataset

shared = pytest.mark.parametrize("settings", ["shared"], indirect=True)


def rows(store):
    with store.database.read() as session:
        return [session.execute(select(table).order_by(table.c.id)).all() for table in TABLES]


@pytest.fixture
def old(tmp_path):
    settings = Settings(data_dir=tmp_path / "old")
    store = open_store(settings)
    Queue(store.database, settings).submit(Submission("train", store_dataset(store, b"abc").id, {"target": "ü"}))
    create_key(store.database, "admin", "full")
    yield store
    store.database.close()


@shared
@pytest.mark.parametrize(("stays", "copied"), [("storage_url", (3, 0)), ("database_url", (0, 1))])
def test_either_part_moves_by_itself(old, settings, tmp_path, stays, copied):
    settings = settings.model_copy(update={stays: None, "data_dir": tmp_path / "old"})
    assert transfer(tmp_path / "old", settings) == copied
    new = open_store(settings)
    with closing(new.database):
        assert rows(new) == rows(old)
        assert [fetch_bytes(new.blobs, key) for key in new.blobs.stored_keys()] == [b"abc"]


@shared
def test_a_transfer_that_met_a_damaged_file_can_be_repeated_but_one_that_ended_cannot(old, store, settings, tmp_path):
    file = next(old.blobs.folder.iterdir())
    file.write_bytes(b"abd")
    with pytest.raises(Damaged, match=file.name):
        transfer(tmp_path / "old", settings)
    file.write_bytes(b"abc")
    assert transfer(tmp_path / "old", settings) == (3, 1)
    with pytest.raises(Conflict, match="already has rows"):
        transfer(tmp_path / "old", settings)
    assert rows(store) == rows(old)


def test_a_transfer_needs_a_destination(old, settings, tmp_path):
    with pytest.raises(InvalidInput, match="RAREFY_DATABASE_URL"):
        transfer(tmp_path / "old", settings)


@shared
def test_the_old_database_is_refused_once_its_files_have_passed_to_the_new_one(old, settings, tmp_path):
    moved = settings.model_copy(update={"storage_url": None, "data_dir": tmp_path / "old"})
    with pytest.raises(Conflict, match="rarefy transfer"):
        open_store(moved)
    transfer(tmp_path / "old", moved)
    with pytest.raises(Conflict, match="another database's files"):
        open_store(Settings(data_dir=tmp_path / "old", database_url=None))

import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from benchmarks.harness import free_port
from service.errors import Damaged
from service.store.database.orm import DatasetRow, Row
from service.store.database.queries import get
from service.store.database.transactions import SQLITE_FILE
from service.store.store import open_store
from tests.helpers import rarefy, store_dataset


@pytest.mark.both_stores
def test_the_migrations_yield_the_declared_schema(store):
    with store.database.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Row.metadata) == []


@pytest.mark.both_stores
def test_opening_again_keeps_the_rows(store, settings):
    dataset = store_dataset(store)
    with closing(open_store(settings).database) as reopened:
        assert get(reopened, DatasetRow, dataset.id).created_at == dataset.created_at


def test_a_damaged_database_is_named(settings):
    settings.data_dir.mkdir()
    (settings.data_dir / SQLITE_FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(Damaged, match="restore a backup"):
        open_store(settings)


def test_a_folder_from_a_newer_release_is_refused_untouched(store, settings):
    store_dataset(store)
    store.database.close()
    with closing(sqlite3.connect(settings.data_dir / SQLITE_FILE)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    store.scratch.root.rmdir()

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in settings.data_dir.rglob("*")}

    before = contents()
    run = rarefy("serve", "--host", "127.0.0.1", "--port", free_port(), "--data-dir", settings.data_dir)
    assert run.returncode == 2
    assert "newer release" in run.stderr
    assert "Traceback" not in run.stderr
    assert contents() == before

"""Carry a data folder over to PostgreSQL, to S3, or to both. The folder loses nothing."""

import shutil
from contextlib import closing
from pathlib import Path

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from service.errors import Conflict, Damaged, InvalidInput
from service.settings import Settings
from service.store.backup import require_data
from service.store.blobs.blob_store import LocalBlobs
from service.store.database.migrate import migrate
from service.store.database.orm import InstallationRow, Row
from service.store.database.queries import named_blobs
from service.store.database.transactions import Database
from service.store.scratch import Scratch
from service.store.store import Store, open_blobs, open_database

ROWS_PER_INSERT = 200
# The new database keeps its own beginning, by which its bucket knows it.
TABLES = [table for table in Row.metadata.sorted_tables if table is not InstallationRow.__table__]


def transfer(source: Path, settings: Settings) -> tuple[int, int]:
    """Give the numbers of rows and files copied. The rows arrive last and at once, so a failed try can be repeated."""
    if settings.is_embedded:
        raise InvalidInput("There is nowhere to transfer to; set RAREFY_DATABASE_URL, RAREFY_STORAGE_URL or both.")
    require_data(source)
    in_place = source.resolve() == settings.data_dir.resolve()
    moves_rows, moves_files = settings.database_url or not in_place, settings.storage_url or not in_place
    with closing(Database.in_folder(source)) as origin:
        migrate(origin)
        database, installation = open_database(settings)
        store = Store(database, open_blobs(settings), Scratch(settings.data_dir))
        with closing(store.database), origin.read() as snapshot:
            if moves_rows:
                _require_empty(store.database)
            if moves_files:
                store.blobs.claim(installation)
            else:  # from now on the old database is refused, or it would garbage-collect the new one's files
                LocalBlobs(source).hand_over(installation)
            keys = named_blobs(snapshot) if moves_files else set()
            for key in keys:
                _copy_file(LocalBlobs(source), key, store)
            return _copy_rows(snapshot, store.database) if moves_rows else 0, len(keys)


def _require_empty(database: Database) -> None:
    with database.read() as session:
        for table in TABLES:
            if session.scalar(select(table.c.id).limit(1)):
                raise Conflict(f"The new database already has rows in `{table.name}`; transfer into an empty one.")


def _copy_file(originals: LocalBlobs, key: str, store: Store) -> None:
    try:
        with originals.fetch(key) as original, store.scratch.folder() as folder:
            store.blobs.place(key, shutil.copyfile(original, folder / key))
    except Damaged as error:
        raise Damaged(f"blobs/{key}: {error}") from error


def _copy_rows(snapshot: Session, database: Database) -> int:
    count = 0
    with database.write() as session:
        for table in TABLES:
            for rows in snapshot.execute(select(table)).mappings().partitions(ROWS_PER_INSERT):
                session.execute(insert(table), [dict(row) for row in rows])
                count += len(rows)
    return count

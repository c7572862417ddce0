"""The parts of the store, opened together."""

from dataclasses import dataclass

from service.settings import Settings
from service.store.blobs import BlobStore, LocalBlobs
from service.store.database import Database
from service.store.migrate import migrate
from service.store.scratch import Scratch


@dataclass(frozen=True)
class Store:
    database: Database
    blobs: BlobStore
    scratch: Scratch


def open_store(settings: Settings) -> Store:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database.in_folder(settings.data_dir)
    try:
        migrate(database)  # first, so that a newer release's folder is refused untouched
    finally:
        database.close()
    return Store(database, LocalBlobs(settings.data_dir), Scratch(settings.data_dir))

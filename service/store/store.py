"""The parts of the store, opened together."""

from dataclasses import dataclass

from service.errors import Unavailable
from service.settings import MB, Settings
from service.store.blobs.blob_store import BlobStore, LocalBlobs
from service.store.blobs.file_cache import FileCache
from service.store.database.migrate import migrate
from service.store.database.orm import InstallationRow
from service.store.database.queries import get
from service.store.database.transactions import Database
from service.store.scratch import Scratch


@dataclass(frozen=True)
class Store:
    database: Database
    blobs: BlobStore
    scratch: Scratch


def open_store(settings: Settings) -> Store:
    database, installation = open_database(settings)
    blobs = open_blobs(settings)
    blobs.claim(installation)
    return Store(database, blobs, Scratch(settings.data_dir))


def open_database(settings: Settings) -> tuple[Database, str]:
    """The migrated database, and the name by which the place of its files knows it."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database.named_by(settings)
    try:
        migrate(database)  # first, so that a newer release's folder is refused untouched
        began = get(database, InstallationRow, "installation").created_at
    except Unavailable as error:  # whoever starts the service may read the driver's reason, unlike a client
        reason = str(getattr(error.__cause__, "orig", error)).partition("\n")[0]
        raise Unavailable(f"The database could not be opened: {reason}") from error
    finally:
        database.close()
    return database, began.isoformat()


def open_blobs(settings: Settings) -> BlobStore:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if settings.storage_url is None:
        return LocalBlobs(settings.data_dir)
    from service.store.blobs.s3 import S3Blobs  # an extra

    return S3Blobs(settings.storage, FileCache(settings.data_dir, settings.storage_cache_mb * MB))

"""Copy a data folder, even while it is served. A backup is itself a data folder, so restoring is the same copy."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from service.errors import Conflict, Damaged, DiskFull, NotFound
from service.store.blobs.blob_store import LocalBlobs, flush, verify
from service.store.database.migrate import migrate
from service.store.database.queries import named_blobs
from service.store.database.transactions import SQLITE_FILE, Database


def copy_data(source: Path, destination: Path) -> int:
    """Give the number of files copied. The database arrives last, so a copy that has one is whole."""
    require_data(source)
    if destination.exists() and any(destination.iterdir()):
        raise Conflict(f"{destination} is not empty; name a new folder.")
    destination.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination) as name:
        draft = Path(name)
        count = _copy_consistently(source, draft)
        for part in ("blobs", SQLITE_FILE):
            flush(draft / part)
            (draft / part).rename(destination / part)
    flush(destination)
    return count


def require_data(folder: Path) -> None:
    if not (folder / SQLITE_FILE).is_file():
        raise NotFound(f"{folder} holds no Rarefy data; name a data folder or a backup.")


def _copy_consistently(source: Path, draft: Path) -> int:
    wanted, copied = _snapshot(source, draft), set[str]()
    originals, copies = LocalBlobs(source), LocalBlobs(draft)
    while missing := wanted - copied:
        try:
            for key in missing:
                _copy_blob(key, originals.folder / key, copies.folder / key)
                copied.add(key)
        except (FileNotFoundError, Damaged) as error:
            wanted = _snapshot(source, draft)  # a client may have deleted it since the last snapshot
            if key in wanted:
                raise Damaged(
                    f"blobs/{key} is missing or damaged; restore it, or delete what it belongs to."
                ) from error
    for key in copied - wanted:
        copies.delete(key)
    return len(wanted)


def _copy_blob(key: str, original: Path, copy: Path) -> None:
    shutil.copyfile(original, copy)
    flush(copy)
    verify(key, copy)


def _snapshot(source: Path, draft: Path) -> set[str]:
    """Copy the database as of one moment, and give the files that it names."""
    with closing(sqlite3.connect(source / SQLITE_FILE)) as live, closing(sqlite3.connect(draft / SQLITE_FILE)) as copy:
        try:
            live.backup(copy)
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise DiskFull("The copy's disk is full; free some space, then try again.") from error
            raise Damaged(f"{source / SQLITE_FILE} cannot be copied ({error}); use an older backup.") from error
    with closing(Database.in_folder(draft)) as database:
        migrate(database)
        with database.read() as session:
            return named_blobs(session)

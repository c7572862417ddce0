"""Files that never change once stored. A key ends in its file's checksum, so every read can be verified."""

import errno
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

import xxhash

from service.errors import Conflict, Damaged
from service.store.ids import new_id

KEY = re.compile(r"[a-z]+_[0-9a-f]{24}\.[0-9a-f]{16}")
OWNER_FILE = "installation"
REMEDY = "restore it from a backup, or delete it and make it again"


class BlobStore(Protocol):
    """Tasks carry their store to other processes, so an implementation must pickle."""

    def put(self, noun: str, path: Path) -> str:
        """Take over a scratch file, and give its key once it is durable."""

    def place(self, key: str, path: Path) -> None:
        """Take over a scratch file that already has a key."""

    def fetch(self, key: str) -> AbstractContextManager[Path]:
        """A local file, not to be changed, whose checksum is verified on entry. A copy may be evicted after exit."""

    def delete(self, key: str) -> None: ...

    def stored_keys(self) -> Iterator[str]: ...

    def claim(self, installation: str) -> None:
        """Refuse a place that another database uses, since each would garbage-collect the other's files."""


def new_key(noun: str, path: Path) -> str:
    return f"{new_id(noun)}.{_checksum(path)}"


def verify(key: str, path: Path) -> None:
    try:
        intact = key.endswith(_checksum(path))
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EIO):
            raise
        raise missing(key) from error
    if not intact:
        raise Damaged(f"The stored file of this {_noun(key)} is damaged (its checksum differs); {REMEDY}.")


def missing(key: str) -> Damaged:
    return Damaged(f"The stored file of this {_noun(key)} is missing or unreadable; {REMEDY}.")


def flush(path: Path) -> None:
    """Force a file, or a folder's list of names, onto the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class LocalBlobs:
    """One folder. It shares a file system with the scratch space, so storing a file is a rename."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir.absolute() / "blobs"
        self.folder.mkdir(exist_ok=True)

    def put(self, noun: str, path: Path) -> str:
        key = new_key(noun, path)
        self.place(key, path)
        return key

    def place(self, key: str, path: Path) -> None:
        flush(path)
        path.replace(self.folder / key)
        flush(self.folder)

    @contextmanager
    def fetch(self, key: str) -> Iterator[Path]:
        verify(key, self.folder / key)
        yield self.folder / key

    def delete(self, key: str) -> None:
        (self.folder / key).unlink(missing_ok=True)

    def stored_keys(self) -> Iterator[str]:
        return (path.name for path in self.folder.iterdir() if KEY.fullmatch(path.name))

    def claim(self, installation: str) -> None:
        mark = self.folder.with_name(OWNER_FILE)
        owner = mark.read_text() if mark.exists() else ""
        if owner == installation:
            return
        if owner and any(self.stored_keys()):
            raise Conflict(
                f"{self.folder.parent} holds another database's files; check RAREFY_DATABASE_URL, "
                "carry them over with `rarefy transfer`, or use another folder."
            )
        self.hand_over(installation)

    def hand_over(self, installation: str) -> None:
        self.folder.with_name(OWNER_FILE).write_text(installation)


def _noun(key: str) -> str:
    return key.partition("_")[0]


def _checksum(path: Path) -> str:
    # Every job verifies its whole dataset, and XXH3 keeps up with the page cache where SHA-256 does not.
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()

"""Folders for files in the making. Each is locked while in use, so a free lock means that its owner died."""

import errno
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from service.errors import DiskFull

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
PREFIX = "rarefy-"
SECONDS_TO_LOCK = 2


class Scratch:
    def __init__(self, data_dir: Path) -> None:
        self.root = data_dir.absolute() / "scratch"
        self.root.mkdir(exist_ok=True)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """An empty folder that goes when the block ends. Running out of room inside the block raises DiskFull."""
        try:
            with tempfile.TemporaryDirectory(prefix=PREFIX, dir=self.root) as name, _locked(Path(name)):
                yield Path(name)
        except OSError as error:
            if error.errno in NO_ROOM:
                raise DiskFull from error
            raise

    def delete_abandoned(self) -> None:
        for path in self.root.glob(f"{PREFIX}*"):
            with suppress(BlockingIOError, FileNotFoundError):
                if time.time() - path.stat().st_mtime > SECONDS_TO_LOCK:
                    with _locked(path):
                        shutil.rmtree(path)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)

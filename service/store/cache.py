"""Local copies of files that are stored elsewhere. The processes of one machine share them through file locks."""

import fcntl
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from service.errors import Damaged
from service.store.blobs import KEY, verify
from service.store.scratch import Scratch

PINS = 3  # a task reads at most a table, a model and that model's training dataset

_thread = threading.local()


class _Pin:
    """Keeps a file from eviction until its thread has fetched `PINS` others or has ended."""

    def __init__(self, path: Path) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        os.utime(descriptor)
        vars(_thread).setdefault("pins", deque(maxlen=PINS)).append(self)


class FileCache:
    """Past `max_bytes`, the least recently used files go, except those that are pinned."""

    def __init__(self, data_dir: Path, max_bytes: int) -> None:
        self.folder = data_dir.absolute() / "cache"
        self.folder.mkdir(exist_ok=True)
        self._scratch = Scratch(data_dir)
        self._max_bytes = max_bytes

    def fetch(self, key: str, download: Callable[[Path], None]) -> Path:
        """Of all who want a file at once, one downloads it. Keys share 256 locks, which therefore never pile up."""
        if not self._holds(key):
            with self._scratch.folder() as folder, (self.folder / f"{key[-2:]}.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self._holds(key):
                    download(folder / key)
                    verify(key, folder / key)
                    _Pin(folder / key)
                    self.add(key, folder / key)
        return self.folder / key

    def add(self, key: str, path: Path) -> None:
        path.replace(self.folder / key)
        self._evict()

    def discard(self, key: str) -> None:
        (self.folder / key).unlink(missing_ok=True)

    def _holds(self, key: str) -> bool:
        with suppress(FileNotFoundError, Damaged):
            _Pin(self.folder / key)
            verify(key, self.folder / key)
            return True
        return False

    def _evict(self) -> None:
        files = []
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):
                if KEY.fullmatch(path.name):
                    status = path.stat()
                    files.append((status.st_mtime_ns, status.st_size, path))
        excess = sum(size for _, size, _ in files) - self._max_bytes
        for _, size, path in sorted(files):
            if excess <= 0:
                return
            with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
                excess -= size

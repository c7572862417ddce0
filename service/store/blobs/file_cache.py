"""Local copies of files that are stored elsewhere. The processes of one machine share them through file locks."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from service.errors import Damaged
from service.store.blobs.blob_store import KEY, verify
from service.store.scratch import Scratch


@contextmanager
def _pinned(key: str, path: Path) -> Iterator[None]:
    """Verify a file, and keep it from eviction, which needs an exclusive lock. The lock follows it through a rename."""
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        os.utime(file.fileno())
        verify(key, path)
        yield


class FileCache:
    """Past `max_bytes`, the least recently used files go, except those that are pinned."""

    def __init__(self, data_dir: Path, max_bytes: int) -> None:
        self.folder = data_dir.absolute() / "cache"
        self.folder.mkdir(exist_ok=True)
        self._scratch = Scratch(data_dir)
        self._max_bytes = max_bytes

    @contextmanager
    def fetch(self, key: str, download: Callable[[Path], None]) -> Iterator[Path]:
        """The file, pinned until the block ends.

        Of all who want a file at once, one downloads it. Keys share 256 locks, which therefore never pile up.
        """
        with ExitStack() as pins:
            if not self._pin_if_held(key, pins):
                with self._scratch.folder() as folder, (self.folder / f"{key[-2:]}.lock").open("w") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    if not self._pin_if_held(key, pins):
                        download(folder / key)
                        pins.enter_context(_pinned(key, folder / key))
                        self.add(key, folder / key)
            yield self.folder / key

    def add(self, key: str, path: Path) -> None:
        path.replace(self.folder / key)
        self._evict()

    def discard(self, key: str) -> None:
        (self.folder / key).unlink(missing_ok=True)

    def _pin_if_held(self, key: str, pins: ExitStack) -> bool:
        with suppress(FileNotFoundError, Damaged):
            pins.enter_context(_pinned(key, self.folder / key))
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

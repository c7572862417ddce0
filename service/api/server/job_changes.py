"""Let requests sleep until a job changes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager


class JobChanges:
    def __init__(self) -> None:
        self._watchers: set[tuple[str, asyncio.AbstractEventLoop, asyncio.Event]] = set()

    @contextmanager
    def watch(self, job_id: str) -> Iterator[asyncio.Event]:
        watcher = job_id, asyncio.get_running_loop(), asyncio.Event()
        self._watchers.add(watcher)
        try:
            yield watcher[2]
        finally:
            self._watchers.discard(watcher)

    def announce(self, job_id: str) -> None:
        """Safe to call from any thread."""
        for watched, loop, changed in self._watchers.copy():
            if watched == job_id:
                loop.call_soon_threadsafe(changed.set)

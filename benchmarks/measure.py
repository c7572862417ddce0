"""Time a piece of work while watching its memory, and print the outcome beside a peer's."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks.harness import Server

SAMPLE_SECONDS = 0.01
SAMPLES_PER_CENSUS = 20  # listing a process's children costs far more than reading its memory
REPEATS, ENOUGH_SECONDS = 3, 1.5


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    finished: bool = True  # if not, both figures are lower bounds


@contextmanager
def watching(root: psutil.Process | None = None, *, own_pages: bool = False) -> Iterator[list[float]]:
    """Fill a list with how many MiB a process and its descendants have grown, each since it was first seen.

    `own_pages` leaves out mapped files, as a job's memory limit does.
    """
    root = root or psutil.Process()
    growth, at_first, done = [0.0], dict[int, int](), threading.Event()

    def grown(process: psutil.Process) -> int:
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_info()
            size = memory.rss - own_pages * memory.shared
            return max(size - at_first.setdefault(process.pid, size), 0)
        return 0

    def census() -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            return [root, *root.children(recursive=True)]
        return []

    def watch(family: list[psutil.Process]) -> None:
        while not done.wait(SAMPLE_SECONDS):
            family = family if len(growth) % SAMPLES_PER_CENSUS else census()
            growth.append(sum(map(grown, family)) / 2**20)

    family = census()
    growth.append(sum(map(grown, family)))
    watcher = threading.Thread(target=watch, args=(family,))
    watcher.start()
    try:
        yield growth
    finally:
        done.set()
        watcher.join()


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def cost_of(work: Callable[[], object], process: psutil.Process | None = None) -> Cost:
    """The memory of a first run, and the median time of up to three more. A long first run serves for both."""
    with watching(process) as growth:
        first = seconds_of(work)
    times = [first] if first > 2 * ENOUGH_SECONDS else []
    while len(times) < REPEATS and sum(times) < ENOUGH_SECONDS:
        times.append(seconds_of(work))
    return Cost(median(times), max(growth))


def served_cost(server: Server, work: Callable[[], object]) -> Cost:
    """The same for the server's processes."""
    renew_worker(server)
    return cost_of(work, server.process)


def renew_worker(server: Server) -> None:
    """A worker that holds memory from earlier work would seem to need less."""
    for worker in server.workers():
        worker.kill()
        worker.wait()
    server.upload(b"a,b\n1,2\n")  # forks the next worker


def print_heading(title: str, *more_columns: str) -> None:
    columns = ["Rarefy, s", "Peer, s", "Times as fast", "Rarefy, MiB", "Peer, MiB", *more_columns]
    print(f"\n| {title} |", *(f"{column} |" for column in columns))
    print("|---|" + "--:|" * len(columns))


def print_row(name: str, ours: Cost, theirs: Cost, *more_cells: str) -> None:
    over = "" if theirs.finished else "> "
    times = [f"{ours.seconds:.3g}", f"{over}{theirs.seconds:.3g}", f"{over}{theirs.seconds / ours.seconds:.3g}"]
    cells = [name, *times, f"{ours.megabytes:,.0f}", f"{over}{theirs.megabytes:,.0f}", *more_cells]
    print("|", *(f"{cell} |" for cell in cells), flush=True)

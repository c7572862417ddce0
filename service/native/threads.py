"""Spread work over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_AHEAD = 6


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Map in order. Joblib polls for results, so a call costs it 12 ms against 1 here, in jobs as short as 20."""
    if threads == 1:
        return [function(item) for item in items]
    with thread_pool(threads) as pool:
        return list(pool.map(function, items))


def in_order(calls: Iterable[Callable[[], Result]], threads: int) -> Iterator[Result]:
    """Each call's result, with only a few made ahead, so that memory stays bounded."""
    running: deque[Future[Result]] = deque()
    threads = min(threads, _MOST_AHEAD)
    with ThreadPoolExecutor(threads) as pool:  # not kept to cores, since the caller works beside them
        for call in calls:
            running.append(pool.submit(call))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def thread_pool(threads: int) -> ThreadPoolExecutor:
    """If there is a thread for every core, each keeps to its own.

    In a virtual machine Linux avoids waking an idle core, so threads that often wait for the GIL end up sharing one.
    """
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()

    def take_a_core() -> None:
        with suppress(OSError):  # the process may have lost it since
            os.sched_setaffinity(0, {cores.pop()})

    return ThreadPoolExecutor(threads, initializer=take_a_core if len(cores) == threads else None)

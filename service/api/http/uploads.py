"""Receive a file, and have a worker read it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from anyio import to_thread
from fastapi import Request

from service.api.http.multipart import Form, receive_form
from service.api.server.runtime import Runtime
from service.errors import InvalidInput, Unavailable
from service.jobs.tasks import CouldNotStart, Crashed, Executor, Handle, Task

CRASHED = "The file crashed the reader, so it is damaged or too big for memory; save it again, a table as CSV."


async def read_in_worker(
    request: Request,
    parts: Runtime,
    reader: Callable[..., object],
    more_arguments: Callable[[Form], tuple[object, ...]],
) -> tuple[Form, Any]:
    """`reader` is given a task's context, the file's path and the further arguments."""
    with parts.store.scratch.folder() as folder:
        source = folder / "upload"
        try:
            form = await receive_form(request, source, parts.settings.max_upload_mb)
            task = Task(reader, (source, *more_arguments(form)))
            return form, await run_reader(parts, task)
        finally:
            await to_thread.run_sync(source.unlink, True)  # freeing a large file would hold up the event loop


async def run_reader(parts: Runtime, task: Task) -> Any:
    return await to_thread.run_sync(_run, parts.executor, task, limiter=parts.upload_slots)


def _run(executor: Executor, task: Task) -> Any:
    for _ in range(2):  # one crash may be the machine's doing, but two are the file's
        with suppress(Crashed):
            try:
                return executor.run(task, Handle())
            except CouldNotStart as error:
                raise Unavailable("No worker could start to read the file; try again shortly.") from error
    raise InvalidInput(CRASHED)

"""`rarefy worker`: lend this machine to a Dask cluster."""

import asyncio
import logging
import signal
from contextlib import closing, suppress

import dask
from distributed import Status, Worker

from service.jobs.executors.dask import runner
from service.jobs.executors.dask.cluster import CONNECT_SECONDS
from service.jobs.executors.dask.plugin import SupervisorPlugin
from service.jobs.executors.local import LocalExecutor
from service.logs import configure_logging, fields
from service.settings import Settings
from service.store.scratch import Scratch
from service.store.store import open_blobs

TICK_SECONDS = 0.25

log = logging.getLogger(__name__)


def work(settings: Settings, status_port: int) -> None:
    configure_logging(settings.log_level)
    dask.config.set({"distributed.worker.profile.enabled": False})  # its own threads only ever wait
    dask.config.set({"distributed.comm.timeouts.connect": CONNECT_SECONDS})  # the pauses between tries grow up to this
    with suppress(asyncio.CancelledError, KeyboardInterrupt):
        asyncio.run(_work(settings, status_port))


async def _work(settings: Settings, status_port: int) -> None:
    if this := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, this.cancel)
    blobs, scratch = open_blobs(settings), Scratch(settings.data_dir)
    # Each slot keeps a process for jobs and another for fits.
    roomier = settings.model_copy(update={"workers": 2 * settings.workers})
    with closing(LocalExecutor(blobs, scratch, roomier)) as executor:
        executor.start(runner)
        while not executor.ready:
            await asyncio.sleep(TICK_SECONDS)
        while True:  # a Dask worker closes when it loses its scheduler
            try:
                await _join(executor, scratch, settings, status_port)
            except (OSError, RuntimeError) as error:
                log.error("The Dask scheduler is out of reach: %s", error.__cause__ or error)
            await asyncio.sleep(TICK_SECONDS)


async def _join(executor: LocalExecutor, scratch: Scratch, settings: Settings, status_port: int) -> None:
    plugin = SupervisorPlugin(executor, settings.storage)
    with scratch.folder() as folder:
        async with Worker(
            settings.dask_scheduler,
            host=settings.host,
            nthreads=settings.workers,
            memory_limit=0,  # the supervisor watches the processes that do the work
            local_directory=str(folder),
            dashboard_address=f"127.0.0.1:{status_port}",
            plugins=(plugin,),
        ) as worker:
            log.info("Joined the cluster", extra=fields(address=worker.address))
            while worker.status != Status.closed:
                plugin.publish_progress()
                executor.trim()
                await asyncio.to_thread(scratch.delete_abandoned)
                await asyncio.sleep(TICK_SECONDS)

"""The process that workers are forked from. This module imports little, so that it can be launched early."""

import multiprocessing
import multiprocessing.forkserver
import os

FORKSERVER = multiprocessing.get_context("forkserver")


def launch(*more_modules: str) -> None:
    """Set it loading its libraries, unless it already runs. This does not wait for it."""
    os.environ["PYTHONSAFEPATH"] = "1"  # or it would import `service` from the working directory
    # multiprocessing runs the main script again in every child, so the script's import is preloaded too.
    FORKSERVER.set_forkserver_preload(["service.jobs.preload", "service.cli", *more_modules])
    multiprocessing.forkserver.ensure_running()

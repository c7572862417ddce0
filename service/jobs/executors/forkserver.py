"""The process that workers are forked from. This module imports little, so that it can be launched early."""

import multiprocessing
import multiprocessing.forkserver
import os
from types import ModuleType

FORKSERVER = multiprocessing.get_context("forkserver")


def launch(*more_modules: ModuleType) -> None:
    """Set it loading its libraries, unless it already runs. This does not wait for it."""
    os.environ["PYTHONSAFEPATH"] = "1"  # or it would import `service` from the working directory
    FORKSERVER.set_forkserver_preload([f"{__package__}.preload", *(module.__name__ for module in more_modules)])
    multiprocessing.forkserver.ensure_running()

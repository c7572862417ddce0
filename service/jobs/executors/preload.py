"""Imported once by the forkserver, so that every worker starts with its libraries loaded and its kernels compiled."""

import gc
import os
import signal

SERVER = os.getppid()


def _exit_if_orphaned(*_signal: object) -> None:
    if os.getppid() != SERVER:
        os._exit(1)


def _preload() -> None:
    os.nice(10)  # predictions come before training
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which hands its jobs back
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"  # jobs spread over the cores themselves; BLAS reads this as numpy loads
    # OpenMP threads that spin for long starve each other when jobs overlap, and those that never do are slow to wake.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

    # The first compilation is long, and the forkserver must not finish it for a server that is gone.
    # A timer does the watching, because a process that forks should have no threads.
    signal.signal(signal.SIGALRM, _exit_if_orphaned)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
    try:
        from service.algorithms.libraries.sklearn_learners import ignore_convergence_warnings
        from service.jobs import dispatcher, handlers, ingestion, prediction  # noqa: F401
        from service.jobs.executors import child  # noqa: F401
        from service.tables import allow_long_cells
        from service.training.warmup import warm_up

        allow_long_cells()
        ignore_convergence_warnings()
        warm_up()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    gc.collect()
    gc.freeze()  # a collection in a worker would otherwise copy every inherited page


_preload()

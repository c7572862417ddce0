import os
import threading

import pytest

from service.native.threads import in_threads


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="this system cannot hold a thread to a core")
def test_a_thread_for_every_core_keeps_to_its_own_and_the_caller_stays_free():
    cores = os.sched_getaffinity(0)
    together = threading.Barrier(len(cores))

    def own_cores(_):
        together.wait(10)
        return os.sched_getaffinity(0)

    assert sorted(in_threads(own_cores, cores, len(cores)), key=min) == [{core} for core in sorted(cores)]
    assert os.sched_getaffinity(0) == cores

import numba

from service.native.jit import announcing_compilation


def test_compiling_is_announced_once_and_only_when_it_happens():
    double, calls = numba.njit(lambda value: 2 * value), []
    for expected in (1, 1):
        with announcing_compilation(lambda: calls.append("compiling")):
            assert (double(2), double(0.5)) == (4, 1)
        assert len(calls) == expected

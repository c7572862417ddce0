import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from service.native.sorting import rising

RNG = np.random.default_rng(0)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(arrays(float, st.integers(0, 400)))
def test_any_floats_are_ordered_as_by_a_stable_sort(values):
    np.testing.assert_array_equal(rising(values), np.argsort(values, kind="stable"))


@pytest.mark.parametrize(
    "values",
    [RNG.normal(size=20_000), RNG.integers(-3, 3, 20_000), 1.7e15 + RNG.integers(0, 5_000, 20_000)],
    ids=["spread out", "tied", "differing in the last bits"],
)
def test_long_arrays_are_too(values):
    np.testing.assert_array_equal(rising(values), np.argsort(values, kind="stable"))

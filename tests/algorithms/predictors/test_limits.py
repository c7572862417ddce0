import numpy as np
import pytest

from service.algorithms.predictors.limits import Limits


def limits(low=(-1.0,), high=(2.0,), margin=(0.5,)):
    return Limits(low=np.array(low), high=np.array(high), margin=np.array(margin))


def test_values_within_the_limits_are_unchanged():
    values = np.linspace(-1, 2, 50)[:, None]
    np.testing.assert_array_equal(limits().apply(values), values)


def test_values_beyond_keep_their_order_and_stay_within_the_margin():
    far = np.geomspace(1e-6, 1e12, 10_000)
    limited = limits().apply(np.r_[-1 - far[::-1], 2 + far][:, None])[:, 0]
    assert (np.diff(limited) > 0).all()
    assert -1.5 < limited.min() < limited.max() < 2.5


@pytest.mark.parametrize(
    "fault", [{"low": [3.0]}, {"high": [np.inf]}, {"margin": [-1.0]}, {"margin": [np.nan]}, {"low": [0.0, 0.0]}]
)
def test_faulty_limits_are_refused(fault):
    with pytest.raises(ValueError, match="limits"):
        limits(**fault).check(1)

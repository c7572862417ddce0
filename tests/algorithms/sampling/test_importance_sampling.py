import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.algorithms.samples import Shape
from service.algorithms.sampling.importance_sampling import draw_sample, sample_size


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([1, 30, 900, 20_000]), min_size=1, max_size=5), st.sampled_from([1, 8, None]))
def test_a_sample_keeps_small_classes_whole_and_every_total_true(sizes, skew):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    hardness = skew and (rng.random(len(labels)) ** skew).astype(np.float32)
    rows, weights = draw_sample(labels, 5_000, rng, hardness)
    assert len(rows) == pytest.approx(min(5_000, len(labels)), rel=0.05)
    assert np.bincount(labels[rows], weights) == pytest.approx(sizes)
    assert all(kept == size for kept, size in zip(np.bincount(labels[rows]), sizes, strict=True) if size <= 900)
    if skew and len(labels) > 5_000:
        assert weights @ hardness[rows] == pytest.approx(hardness.sum(), rel=0.08)
        assert hardness[rows].mean() > hardness.mean()


def test_the_size_follows_the_rare_rows():
    assert sample_size(Shape(10**5, 9, (10**5 - 1000, 1000))) == sample_size(Shape(10**7, 9, (10**7 - 1000, 1000)))
    assert sample_size(Shape(20_000, 9, (19_000, 1000))) is None

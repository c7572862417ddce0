import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from service.algorithms.calibration import learn_calibrator


def pair(scores):
    return np.c_[1 - scores, scores]


@pytest.mark.parametrize(
    "distort", [lambda z: z, lambda z: z + 4.5, lambda z: z / 30, lambda z: 2 * z], ids=["none", "shift", "shy", "bold"]
)
def test_calibration_recovers_the_true_probabilities(distort):
    rng = np.random.default_rng(0)
    logits = rng.normal(-5, 2, 100_000)
    labels, scores = (rng.random(100_000) < expit(logits)).astype(int), pair(expit(distort(logits)))
    chances = learn_calibrator(scores, labels, np.ones(100_000)).apply(scores)[:, 1]
    assert np.abs(chances - expit(logits)).mean() < 0.002
    assert chances.mean() == pytest.approx(labels.mean(), rel=0.02)


def test_several_classes_get_their_true_rates_back():
    rng = np.random.default_rng(0)
    evidence = rng.normal(0, 1.5, (30_000, 4))
    truth = softmax(evidence - [0, 2, 3, 5], axis=1)
    labels = (rng.random((30_000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    balanced = softmax(evidence, axis=1)
    chances = learn_calibrator(balanced, labels, np.ones(30_000)).apply(balanced)
    np.testing.assert_allclose(chances.mean(axis=0), truth.mean(axis=0), rtol=0.12)
    assert np.abs(chances - truth).mean() < 0.01


def test_a_class_weight_shifts_the_odds_exactly():
    rng = np.random.default_rng(0)
    scores = pair(rng.random(500))
    labels = (rng.random(500) < scores[:, 1]).astype(int)
    plain, weighted = (learn_calibrator(scores, labels, np.where(labels, 1.0, w)).apply(scores) for w in (1, 50))
    np.testing.assert_allclose(plain[:, 1] / plain[:, 0], 50 * weighted[:, 1] / weighted[:, 0], rtol=1e-6)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=40))
def test_whatever_it_is_taught_a_calibrator_rises_and_never_claims_certainty(rows):
    scores, labels = np.array(rows).T
    calibrator = learn_calibrator(pair(scores), labels.astype(int), np.ones(len(rows)))
    assert (np.diff(calibrator.apply(pair(np.linspace(0, 1, 50)))[:, 1]) >= 0).all()
    assert (calibrator.curves[:2] > 0).all()
    assert (calibrator.apply(pair(scores)) > 0).all()

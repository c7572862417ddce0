import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from service.algorithms.calibration import align_calibrator, learn_calibrator
from service.algorithms.predictors.calibrated import Calibrator


def pair(scores):
    return np.c_[1 - scores, scores]


@pytest.mark.parametrize(
    "distort", [lambda z: z, lambda z: z + 4.5, lambda z: z / 30, lambda z: 2 * z], ids=["none", "shift", "shy", "bold"]
)
def test_calibration_recovers_the_true_probabilities(distort):
    rng = np.random.default_rng(0)
    logits = rng.normal(-5, 2, 100_000)
    labels, scores = (rng.random(100_000) < expit(logits)).astype(int), pair(expit(distort(logits)))
    probabilities = learn_calibrator(scores, labels, np.ones(100_000)).apply(scores)[:, 1]
    assert np.abs(probabilities - expit(logits)).mean() < 0.002
    assert probabilities.mean() == pytest.approx(labels.mean(), rel=0.02)


def test_several_classes_get_their_true_rates_back():
    rng = np.random.default_rng(0)
    evidence = rng.normal(0, 1.5, (30_000, 4))
    truth = softmax(evidence - [0, 2, 3, 5], axis=1)
    labels = (rng.random((30_000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    balanced = softmax(evidence, axis=1)
    probabilities = learn_calibrator(balanced, labels, np.ones(30_000)).apply(balanced)
    np.testing.assert_allclose(probabilities.mean(axis=0), truth.mean(axis=0), rtol=0.12)
    assert np.abs(probabilities - truth).mean() < 0.01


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
    probabilities = calibrator.apply(pair(np.linspace(0, 1, 50)))
    assert (np.diff(probabilities[:, 1]) > 0).all()
    assert 0 < probabilities.min() <= probabilities.max() < 1


@pytest.mark.parametrize("spread", [0, 1e-9, 1e-6, 1e-3])
@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.7, 0.25, 0.05]])
def test_scores_that_told_nothing_give_about_the_class_shares_to_any_score(shares, spread):
    rng = np.random.default_rng(0)
    labels = rng.choice(len(shares), 2000, p=shares)
    scores = softmax(rng.normal(np.log(shares), spread, (2000, len(shares))), axis=1)
    probabilities = learn_calibrator(scores, labels, np.ones(2000)).apply(rng.dirichlet(np.ones(len(shares)), 1000))
    assert np.abs(np.log(probabilities / shares)).max() < 1
    assert len(np.unique(probabilities[:, -1])) == 1000


@pytest.mark.parametrize("weight", [1e-9, 1, 1e9])
def test_separable_scores_with_far_outliers_give_no_certainty(weight):
    scores = pair(np.r_[0, np.linspace(0.49, 0.51, 2000), 1])
    labels = (scores[:, 1] > 0.5).astype(int)
    probabilities = learn_calibrator(scores, labels, np.where(labels, weight, 1.0)).apply(scores)
    assert 0 < probabilities.min() <= probabilities.max() < 1


def test_a_calibrator_stored_without_limits_follows_its_curves_everywhere():
    scores, calibrator = np.linspace(0, 1, 50), Calibrator(curves=np.array([[0.0, 9], [0, 7], [0, -1]]), floor=0.01)
    expected = expit(9 * np.log(scores + 0.01) - 7 * np.log(1.01 - scores) - 1)
    np.testing.assert_allclose(calibrator.apply(pair(scores))[:, 1], expected, rtol=1e-12)


@pytest.fixture(scope="module")
def timid():
    """A learner's logits, their labels, and the calibrator of scores that show a thousandth of them."""
    rng = np.random.default_rng(0)
    logits = rng.normal(-3, 2, 2000)
    labels = (rng.random(2000) < expit(logits)).astype(int)
    scores = pair(expit(logits / 1000))
    return logits, labels, scores, learn_calibrator(scores, labels, np.ones(2000))


@pytest.mark.parametrize("offset", [-0.05, 0.003, 0.05])
def test_a_calibrator_follows_a_final_model_that_scores_at_another_level(timid, offset):
    logits, labels, scores, calibrator = timid
    final = pair(expit(logits / 1000 + offset))
    aligned = align_calibrator(calibrator, scores, final, labels, np.bincount(labels) / 2000)
    np.testing.assert_allclose(aligned.apply(final), calibrator.apply(scores), atol=0.01)


def test_a_calibrator_does_not_follow_a_final_model_that_memorised_its_rows(timid):
    logits, labels, scores, calibrator = timid
    final = pair(expit((logits + 8 * labels - 2) / 1000))
    assert align_calibrator(calibrator, scores, final, labels, np.bincount(labels) / 2000) is calibrator

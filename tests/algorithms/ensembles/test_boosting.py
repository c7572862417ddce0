"""The boosting rules, worked by hand."""

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier

from service.algorithms.ensembles.adaboost_updates import M2, R2, AdaCostRule, Samme
from service.algorithms.ensembles.boosting_loop import NO_BETTER, PERFECT, fit_boosting
from service.algorithms.fitting import FitContext
from service.algorithms.methods.boosting import SMALL_TREE
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.combined import pool
from tests.algorithms.data import Spy, blobs, fit, method, samples_of

FOUR = samples_of(np.arange(4), [0, 0, 0, 1])


class Answers(Predictor, tag="answers"):
    scores: list[list[float]]

    def predict(self, x):
        return np.array(self.scores)

    def check(self, columns):
        return len(self.scores[0])


del Predictor.kinds[Answers.tag]


def binary(*probabilities):
    return Answers(scores=[[1 - chance, chance] for chance in probabilities])


def test_samme_moves_half_of_the_weight_to_the_mistakes():
    rule = Samme(FOUR, 1.0)
    assert rule.judge(binary(0, 0, 1, 1)).vote == pytest.approx(np.log(3))
    np.testing.assert_allclose(rule.weights, [1 / 6, 1 / 6, 1 / 2, 1 / 6])


def test_samme_accepts_a_member_that_beats_guessing_among_three():
    rule = Samme(samples_of(np.arange(4), [0, 1, 2, 2], 3), 1.0)
    assert rule.judge(Answers(scores=[[0, 0, 1]] * 4)).vote == pytest.approx(np.log(2))
    assert Samme(FOUR, 1.0).judge(binary(1, 1, 0, 1)) is None


def test_m2_weighs_by_the_pseudo_loss():
    rule = M2(FOUR, 1.0)
    verdict = rule.judge(binary(0, 0.2, 0.4, 0.8))  # the loss is the mean of 0, 0.2, 0.4 and 0.2
    expected = 0.25 ** np.array([1, 0.8, 0.6, 0.8])
    assert verdict.vote == pytest.approx(np.log(4))
    np.testing.assert_allclose(rule.weights, expected / expected.sum())


def test_m2_keeps_a_weight_for_each_wrong_label():
    rule = M2(samples_of(np.arange(3), [0, 1, 2], 3), 1.0)
    rule.judge(Answers(scores=[[0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]]))  # the loss is (1 + 0.5) / 12
    assert rule.pair_weights[0, 1] / rule.pair_weights[0, 2] == pytest.approx((1 / 7) ** (0.5 - 0.75))


def test_adacost_raises_a_costly_miss_most_and_lowers_a_costly_hit_least():
    rule = AdaCostRule(samples_of(np.arange(6), [0, 0, 0, 1, 1, 1]), 1.0, np.array([1.0, 2.0]))
    before = rule.weights.copy()
    rule.judge(binary(0, 0, 1, 1, 1, 0))  # the error is 1/9 + 2/9, so the step is ln(2) / 2
    expected = before * 2 ** (np.array([-0.25, -0.25, 0.75, 0, 0, 1]) / 2)
    np.testing.assert_allclose(rule.weights, expected / expected.sum())


def test_r2_weighs_by_the_share_of_the_largest_error():
    rule = R2(samples_of(np.arange(4), [0, 0, 0, 0], 0), 1.0)
    assert rule.judge(Answers(scores=[[0], [0], [1], [2]])).vote == pytest.approx(np.log(5 / 3))
    expected = 0.6 ** np.array([1, 1, 0.5, 0])
    np.testing.assert_allclose(rule.weights, expected / expected.sum())
    assert pool([np.array([[value]]) for value in (9.0, 1.0, 4.0)], np.array([0.4, 0.35, 0.25]), "median") == 4


def test_adaboost_ranks_rows_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 100, (500, 3)).astype(float)
    samples = samples_of(x, x[:, 0] + x[:, 1] + rng.normal(0, 20, 500) > 140, weights=rng.uniform(1, 2, 500))
    theirs = AdaBoostClassifier(n_estimators=20).fit(x, samples.y, samples.weights).decision_function(x)
    ours = fit("adaboost", samples, n_estimators=20).predictor.predict(samples.x)[:, 1]
    np.testing.assert_allclose(4 * ours - 2, theirs, atol=1e-5)


@pytest.mark.parametrize("algorithm", ["smoteboost", "ramoboost"])
def test_each_round_synthesises_fresh_rows(algorithm):
    samples, spy = blobs([200, 15]), Spy(SMALL_TREE)
    fit_boosting(samples, M2(samples, 1.0), method(algorithm).bags(samples, FitContext()), spy, 4, FitContext())
    made = np.concatenate([bag.synthetic.x for bag in spy.bags])
    assert len(np.unique(made, axis=0)) == len(made) >= 4 * 185


def test_a_bad_round_is_drawn_again_and_gets_no_vote():
    samples, spy = blobs([3000, 60], seed=2), Spy(SMALL_TREE)
    fitted = fit_boosting(
        samples, M2(samples, 1.0), method("rusboost").bags(samples, FitContext()), spy, 50, FitContext()
    )
    assert len(spy.bags) > fitted.kept == len(fitted.predictor.roots) >= 40
    assert fitted.predictor.values.min() >= 0


def test_boosting_says_why_it_stopped():
    assert fit("adaboost", FOUR)[2:5:2] == (1, PERFECT)
    assert fit("adaboost", samples_of(np.ones(4), [0, 0, 1, 1]))[2:5:2] == (1, NO_BETTER)


def test_easy_ensemble_sums_the_votes_of_its_members():
    samples, context = blobs([300, 30]), FitContext()
    easy = method("easy_ensemble", n_estimators=2, member={"algorithm": "adaboost", "n_estimators": 1})
    trees = easy.fit(samples, context).predictor
    shares = trees.values.max(axis=1)[::2]
    assert shares.sum() == pytest.approx(1)
    assert shares[0] != pytest.approx(shares[1])

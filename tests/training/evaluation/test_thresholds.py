import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import InvalidInput
from service.model.threshold_rules import AlertRate, BalancedAccuracy, FBeta, Fixed, LeastCost, MinPrecision, MinRecall
from service.training import assessment
from service.training.evaluation.apply_threshold import with_threshold
from service.training.evaluation.threshold_curve import ThresholdCurve
from tests.training.tables import payments

SCORES = np.array([0.9, 0.8, 0.7, 0.6, 0.6, 0.6, 0.3, 0.2, 0.1, 0.1])
TRUTH = np.array([0, 1, 1, 1, 0, 0, 0, 1, 0, 0]) == 1


@pytest.mark.parametrize(
    ("rule", "flagged", "warns"),
    [
        (FBeta(), 8, False),
        (FBeta(beta=0.3), 3, False),
        (BalancedAccuracy(), 3, False),
        (MinRecall(recall=0.75), 6, False),
        (MinPrecision(precision=0.5), 8, False),
        (MinPrecision(precision=0.9), 3, True),
        (AlertRate(rate=0.3), 3, False),
        (AlertRate(rate=0.5), 3, True),
        (AlertRate(rate=0.05), 0, True),
        (Fixed(value=0.6), 6, False),
    ],
    ids=repr,
)
def test_a_rule_picks_the_threshold_worked_by_hand(rule, flagged, warns):
    threshold, warning = ThresholdCurve.of(SCORES, TRUTH, np.ones(10)).choose(rule)
    assert ((threshold <= SCORES).sum(), warning is not None) == (flagged, warns)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.floats(0, 1), st.booleans(), st.floats(0, 50)), min_size=1, max_size=30), st.floats(0.01, 1)
)
def test_the_budget_holds_and_no_threshold_is_cheaper(rows, rate):
    scores, truth, costs = np.array(rows).T
    curve = ThresholdCurve.of(scores, truth == 1, np.ones(len(rows)), costs)
    assert (scores >= curve.choose(AlertRate(rate=rate))[0]).mean() <= rate + 1e-9

    def cost(threshold):
        return costs[(scores >= threshold) != truth].sum()

    chosen, _ = curve.choose(LeastCost(false_positive=1, false_negative=1))
    assert cost(chosen) <= min(map(cost, [*scores, 2])) + 1e-6


def test_a_new_rule_gives_what_training_with_it_would(bench, model, fresh):
    rule = AlertRate(rate=0.03)
    moved = with_threshold(model, rule)
    assert moved.card == bench.train(payments(6000), threshold=rule).card
    assert (bench.probabilities(moved, fresh) >= moved.card.threshold).mean() == pytest.approx(0.03, rel=0.25)
    assert model.card.threshold_rule.model_dump() == FBeta().model_dump()
    assert moved.card.threshold in [row.threshold for row in moved.report.thresholds]


def test_a_warning_goes_with_the_rule_that_caused_it(model):
    impossible = with_threshold(model, AlertRate(rate=1e-6))
    assert len(impossible.card.warnings) == len(model.card.warnings) + 1
    assert with_threshold(impossible, FBeta()).card == model.card


def test_a_miss_can_cost_its_amount(bench, model):
    table, rule = payments(6000), LeastCost(false_positive=1, false_negative="amount")
    costed = bench.train(table, threshold=rule)
    assert 0.01 < costed.card.threshold < 0.1
    assert costed.card.metrics.cost < 0.3 * (table["amount"] * (table["target"] == "yes")).mean()
    assert with_threshold(costed, rule.model_copy(update={"false_positive": 30.0})).card.threshold > 0.2
    with pytest.raises(InvalidInput, match="'amount'"):
        with_threshold(model, rule)


def test_pooled_out_of_fold_rows_give_nearly_the_same_decisions(bench, model, monkeypatch):
    monkeypatch.setattr(assessment, "KEPT_CELLS", 4000)
    pooled = bench.train(payments(6000))
    assert len(pooled.out_of_fold.labels) < 1500
    assert np.sum(pooled.card.metrics.confusion_matrix) == 6000
    assert pooled.card.metrics.f_beta == pytest.approx(model.card.metrics.f_beta, abs=0.02)

"""Rows whose labels may still change neither train nor measure."""

import numpy as np
import pytest

from benchmarks.dependent import chargebacks, events, readings
from service.errors import InvalidInput
from service.model.encoding import DAY
from service.model.threshold_rules import FBeta
from service.training.dependence.late_labels import last_ripe_time
from service.training.evaluation.apply_threshold import with_threshold
from service.training.evaluation.new_table import evaluate
from service.training.request import EvaluationRequest

LATE, PROMPT = chargebacks(), chargebacks(delay=(0, 0))


def by_time(**settings):
    return {"method": "time", "column": "paid_at"} | settings


@pytest.mark.parametrize("validation", [{"method": "auto"}, by_time(), by_time(gap=30)], ids=["auto", "time", "gap"])
def test_late_labels_do_not_lower_the_probabilities(bench, validation):
    model, future = bench.train(LATE, validation=validation), chargebacks(delay=(0, 0), seed=1)
    split = model.card.validation
    assert 0.2 < split.unripe_rows / 20_000 < 0.35
    assert model.card.rows == 20_000 - split.unripe_rows
    assert f"last {split.unripe_rows:,} rows" in model.card.warnings[0]
    assert bench.probabilities(model, future).mean() == pytest.approx(future["target"].mean(), rel=0.2)


def test_a_gap_of_zero_keeps_every_row(bench):
    assert bench.prepare(LATE, validation=by_time(gap=0)).plan.split.unripe_rows == 0


def test_a_class_that_only_unripe_rows_have_goes_with_them(bench):
    table = PROMPT | {"target": np.r_[PROMPT["target"][:-30], [2] * 30]}
    assert bench.train(table, validation=by_time(gap=10)).card.classes == ["0", "1"]
    with pytest.raises(InvalidInput, match="one class"):
        bench.train(table | {"target": table["target"] // 2}, validation=by_time(gap=10))


def test_a_gap_longer_than_the_table_is_refused(bench):
    with pytest.raises(InvalidInput, match="`gap`"):
        bench.prepare(LATE, validation=by_time(gap=200))


@pytest.mark.parametrize("kind", ["steady", "bursts", "seasons", "decline", "tiny"])
def test_a_quiet_end_is_not_taken_for_late_labels(kind):
    days, alarms = np.linspace(0, 730, 6000), 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        shape = {"seasons": -2.5 * np.cos(days / 365 * 2 * np.pi), "decline": 2 - days / 150, "tiny": -2.5}.get(kind, 0)
        labels = readings(seed=seed)["target"] if kind == "bursts" else events(rng, shape - np.full(6000, 3.5))
        alarms += last_ripe_time(days, labels) is not None
    assert alarms <= 1


@pytest.mark.parametrize("gap", [3, 12, 25])
def test_the_gap_holds_for_the_calibrator_and_the_threshold(bench, gap):
    prepared = bench.prepare(PROMPT, validation=by_time(gap=gap))
    times = prepared.samples.ties.times[np.concatenate([fold.test for fold in prepared.folds])]
    turns = list(prepared.cross_fit.turns())
    assert turns
    assert all(times[own].min() - times[seen].max() > gap * DAY for seen, own in turns)


def test_a_new_threshold_is_measured_as_training_measured_it(bench):
    model = bench.train(PROMPT, validation=by_time(gap=12))
    assert with_threshold(model, FBeta()).card.metrics == model.card.metrics
    assert np.sum(model.card.metrics.confusion_matrix) == model.card.metrics.rows


def test_a_table_too_short_for_the_gap_between_tested_periods_says_so(bench):
    card = bench.train(PROMPT, validation=by_time(gap=40)).card
    assert any("calibrated on all the others" in warning for warning in card.warnings)
    assert card.metrics.roc_auc > 0.8


def test_an_evaluation_measures_the_rows_that_were_unripe_in_training(bench):
    model = bench.train(LATE)
    evaluation = evaluate(model, bench.store(LATE), bench.store(PROMPT), EvaluationRequest())
    assert (evaluation.seen_rows, evaluation.metrics.rows) == (model.card.rows, model.card.validation.unripe_rows)


def test_an_evaluation_leaves_out_its_own_unripe_rows(bench):
    model, table = bench.train(PROMPT), bench.store(chargebacks(seed=1))
    assert evaluate(model, None, table, EvaluationRequest(gap=0)).metrics.rows == 20_000
    evaluation = evaluate(model, None, table, EvaluationRequest())
    assert evaluation.metrics.rows < 16_000
    assert "may still change" in evaluation.warnings[-1]

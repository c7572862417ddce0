"""The default job on a weighted sample, and on a table that is streamed. Lower limits keep the tables small."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, r2_score

from service.algorithms.methods import auto
from service.algorithms.sampling import importance_sampling
from service.errors import InvalidInput
from service.model.file import load_model, save_model
from service.training.compare import compare
from service.training.preparation import streaming
from service.training.preparation.prepared_data import prepare
from service.training.request import ComparisonRequest, TrainingRequest
from service.training.request_checks import check_memory
from service.training.runner import LocalRunner
from tests.training.tables import FOREST, noise, pick

AUTO = {"algorithm": "auto"}
ROWS = 40_000


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(importance_sampling, "LEAST_COMMON_ROWS", 3_000)
    monkeypatch.setattr(importance_sampling, "LARGE_SAMPLE", 5_000)
    monkeypatch.setattr(auto, "LARGE_TABLE_ROWS", 2_000)


@pytest.fixture(params=["held", "streamed"])
def is_streamed(request, monkeypatch):
    if request.param == "streamed":
        for name, value in {"MOST_CELLS": 0, "MOST_ROWS": 0, "KEPT_ROWS": (12_000, 12_000)}.items():
            monkeypatch.setattr(streaming, name, value)
    return request.param == "streamed"


def slanted(rows, seed=0):
    """About 2.5% rare rows, beyond a boundary that no single column shows."""
    table = noise(rows, seed=seed)
    margin = 1.5 * (table["x0"] + table["x1"] - table["x2"] * table["x3"])
    return table | {"target": (np.random.default_rng(seed + 9).logistic(size=rows) + margin > 6.3) * 1}


@pytest.mark.parametrize("ensemble", [AUTO, FOREST], ids=["auto", "forest"])
def test_a_samples_figures_probabilities_and_threshold_hold_for_the_whole_table(bench, is_streamed, ensemble):
    table, fresh = slanted(ROWS), slanted(2 * ROWS, seed=1)
    model = bench.train(table, ensemble=ensemble, threshold={"rule": "alert_rate", "rate": 0.05})
    card, probabilities = model.card, bench.probabilities(model, fresh)
    assert (card.rows, card.sampled_rows is not None) == (ROWS, is_streamed or ensemble is AUTO)
    assert np.sum(card.metrics.confusion_matrix, axis=1) == pytest.approx(np.bincount(table["target"]))
    assert card.metrics.average_precision == pytest.approx(
        average_precision_score(fresh["target"], probabilities), abs=0.05
    )
    assert probabilities.mean() == pytest.approx(table["target"].mean(), rel=0.1)
    assert np.mean(probabilities >= card.threshold) == pytest.approx(0.05, rel=0.12)


def test_a_pilot_that_has_seen_every_rare_row_gives_noise_no_skill(bench, is_streamed):
    metrics = bench.train(noise(ROWS, rate=0.02), ensemble=AUTO).card.metrics
    assert metrics.roc_auc == pytest.approx(0.5, abs=0.04)
    assert metrics.average_precision < 1.3 * metrics.baselines["average_precision"]


def test_a_seed_gives_one_model_with_any_number_of_threads(bench, is_streamed):
    table = slanted(ROWS)
    one, many = (bench.train(table, threads, ensemble=AUTO) for threads in (1, 5))
    few = pick(table, slice(500))
    np.testing.assert_array_equal(bench.probabilities(one, few), bench.probabilities(many, few))


def test_repeated_entities_are_found_and_kept_whole(bench, is_streamed):
    patients = noise(ROWS // 10, rate=0.02)
    visits = np.random.default_rng(1).permutation(np.arange(ROWS) // 10)
    table = pick(patients, visits) | {"patient": visits, "pulse": noise(ROWS, seed=2)["x0"]}
    card = bench.train(table, ensemble=AUTO).card
    assert (card.validation.column, card.sampled_rows < ROWS / 4) == ("patient", True)
    assert card.metrics.average_precision < 0.1


def test_in_time_the_model_is_fitted_again_with_the_latest_rows(bench):
    table, fresh = slanted(ROWS) | {"step": np.arange(ROWS)}, slanted(ROWS, seed=1)
    model = bench.train(table, ensemble=AUTO, validation={"method": "time", "column": "step"})
    seen = average_precision_score(fresh["target"], bench.probabilities(model, fresh))
    assert model.card.metrics.average_precision == pytest.approx(seen, abs=0.07)


def test_a_candidate_that_adds_nothing_is_dropped_after_one_fold(bench):
    table = noise(ROWS)
    table["target"] = ((table["x0"] * 4 // 1 % 2 == 0) & (table["x1"] > 1.5)) * 1  # stripes, which only trees can draw
    card = bench.train(table, ensemble=AUTO).card
    assert {trial.ensemble.algorithm: trial.weight for trial in card.trials} == {"neural_network": 0, "lightgbm": 1}
    assert "one fold" in card.trials[0].skipped
    assert (card.metrics.average_precision > 0.9, card.stop_reason) == (True, "All members were trained.")


@pytest.mark.parametrize("task", ["regression", "classes"])
def test_other_tasks_are_sampled_too(bench, task):
    def table(rows, seed):
        columns = noise(rows, seed=seed)
        signal = columns["x0"] * columns["x1"] + columns["x2"] + np.random.default_rng(seed + 9).normal(0, 0.5, rows)
        return columns | {"target": signal if task == "regression" else np.digitize(signal, [-3.2, 3.2])}

    model, fresh = bench.train(table(ROWS, 0), ensemble=AUTO), table(ROWS, 1)
    outputs, metrics = bench.predict(model, fresh).values, model.card.metrics
    assert model.card.sampled_rows < ROWS / 2
    if task == "regression":
        assert 0.87 < metrics.r2 == pytest.approx(r2_score(fresh["target"], outputs), abs=0.015)
    else:
        seen = average_precision_score(np.eye(3)[fresh["target"]], outputs)
        assert 0.8 < metrics.average_precision == pytest.approx(seen, abs=0.03)


def test_in_a_comparison_every_entry_is_measured_on_all_rows(bench):
    request = ComparisonRequest(target="target", ensembles=[AUTO], validation={"folds": 3, "method": "auto"})
    leaderboard, _ = compare(bench.store(slanted(ROWS // 2)), request, LocalRunner(2))
    assert [(entry.is_baseline, entry.metrics.rows) for entry in leaderboard.entries] == [
        (False, 20_000),
        (True, 20_000),
    ]


def test_a_method_that_cannot_fit_is_refused_naming_those_that_can(bench):
    profile = bench.store(noise(100)).profile.model_copy(update={"rows": 50_000_000})
    with pytest.raises(InvalidInput, match=r"'lightgbm' needs every row.*'auto'.*'balanced_random_forest'"):
        check_memory(TrainingRequest(target="target", ensemble={"algorithm": "lightgbm"}), profile, 2000)
    for ensemble in (AUTO, FOREST):
        check_memory(TrainingRequest(target="target", ensemble=ensemble), profile, 2000)


def test_a_sample_keeps_the_few_large_values_of_a_regression(bench, is_streamed):
    rng = np.random.default_rng(1)
    claims = np.where(rng.random(ROWS) < 0.002, rng.lognormal(5, 1, ROWS), 0.0)
    prepared = prepare(*bench.submit(noise(ROWS) | {"target": claims}, ensemble=AUTO))
    for power in (1, 2):
        assert prepared.weights @ prepared.samples.y**power == pytest.approx(np.sum(claims**power), rel=0.03)


def test_a_sample_keeps_the_rows_that_weigh_most(bench, is_streamed):
    table = slanted(ROWS) | {"weight": np.where(np.arange(ROWS) % 4_000, 1.0, 4_000.0)}
    prepared = prepare(*bench.submit(table, ensemble=AUTO, weight_column="weight"))
    labels = prepared.samples.labels
    assert (prepared.rows, np.sum(prepared.weights > 3_000)) == (ROWS, 10)
    assert np.bincount(labels, prepared.weights) == pytest.approx(
        np.bincount(table["target"], table["weight"]), rel=0.05
    )
    assert np.bincount(labels, prepared.samples.weights) == pytest.approx(np.bincount(table["target"]))


def test_undated_rows_are_counted_in_the_whole_table(bench):
    steps, table = np.arange(ROWS), slanted(ROWS)
    days = np.datetime_as_string(np.datetime64("2020-01-01") + steps // 100).astype(object)
    table["target"] |= (steps // 100 % 20 == 0) & (table["x4"] > 0)  # a shock on some days
    table["date"] = np.where(steps % 40 == 1, None, days)
    prepared = prepare(*bench.submit(table, ensemble=AUTO))
    assert prepared.is_sample
    assert "Rows with no 'date' (1,000)" in str(prepared.warnings)


def test_a_missing_cost_is_the_median_of_the_whole_table(bench, is_streamed):
    table = slanted(ROWS)
    amounts = np.where(np.arange(ROWS) % 10, np.exp(table["x0"] + table["x1"]), np.nan)
    rule = {"rule": "cost", "false_negative": "amount", "false_positive": 1}
    prepared = prepare(*bench.submit(table | {"amount": amounts}, ensemble=AUTO, threshold=rule))
    values, counts = np.unique(prepared.amounts["amount"], return_counts=True)
    assert values[counts.argmax()] == pytest.approx(np.nanmedian(amounts), rel=0.12)


@pytest.mark.parametrize("method", ["cross_validation", "holdout"])
def test_a_portfolio_of_one_monotonic_candidate_does_not_report_its_trees_as_lost(bench, method):
    fields = {"monotonic": {"x0": "increasing"}, "validation": {"method": method}}
    card = bench.train(slanted(ROWS), ensemble=AUTO, **fields).card
    assert (card.members, card.members_asked, card.warnings) == (1, 1, [])
    assert [trial.ensemble.algorithm for trial in card.trials] == ["lightgbm"]


def test_a_network_over_the_largest_numbers_can_be_loaded(bench, tmp_path):
    table = noise(300)
    table["x0"] = np.sign(table["x0"]) * 1.7e308
    model = bench.train(table, ensemble={"algorithm": "neural_network", "n_steps": 10}, validation={"method": "none"})
    save_model(model, tmp_path / "model")
    assert np.isfinite(bench.probabilities(load_model(tmp_path / "model"), table)).all()

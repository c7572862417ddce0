import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, brier_score_loss

from service.errors import InvalidInput
from service.training.compare import compare
from service.training.evaluation.new_table import evaluate
from service.training.request import ComparisonRequest, EvaluationRequest, TrainingRequest
from service.training.runner import LocalRunner
from service.training.train import train
from tests.training.tables import FOREST, noise, payments, pick


def test_probabilities_are_true_and_metrics_foretell_new_rows(bench, model, fresh):
    probabilities, truth, metrics = bench.probabilities(model, fresh), fresh["target"] == "yes", model.card.metrics
    for band in (probabilities < 0.02, (probabilities > 0.05) & (probabilities < 0.3), probabilities > 0.3):
        assert probabilities[band].mean() == pytest.approx(truth[band].mean(), rel=0.2, abs=0.003)
    for name, score in [("average_precision", average_precision_score), ("brier", brier_score_loss)]:
        assert metrics.intervals[name][0] < score(truth, probabilities) < metrics.intervals[name][1]
    assert metrics.baselines["average_precision"] == pytest.approx(np.mean(payments(6000)["target"] == "yes"))


def test_the_report_ranks_the_user_s_columns_and_has_thin_curves(model):
    assert [entry.name for entry in model.report.importance] == ["risk", "country", "amount"]
    curves = model.report.curves["yes"]
    assert 20 < len(curves.roc.x) <= 203
    assert np.trapezoid(curves.roc.y, curves.roc.x) == pytest.approx(model.card.metrics.roc_auc, abs=0.002)
    np.testing.assert_allclose(curves.reliability.x, curves.reliability.y, atol=0.1)


def test_a_threshold_chosen_on_noise_shows_no_skill(bench):
    """The best threshold for the very rows that score it would always seem to have some."""
    models = [bench.train(noise(300, seed=seed), threshold={"rule": "balanced_accuracy"}) for seed in range(12)]
    assert np.mean([model.card.metrics.balanced_accuracy for model in models]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("ensemble", [FOREST, {"algorithm": "auto"}], ids=["forest", "auto"])
def test_the_number_of_threads_does_not_change_the_model(bench, ensemble):
    table = payments(500)
    one, many = (bench.train(table, threads, ensemble=ensemble) for threads in (1, 16))
    np.testing.assert_array_equal(bench.probabilities(one, table), bench.probabilities(many, table))
    assert one.card.metrics == many.card.metrics


def test_validation_none_makes_one_uncalibrated_fit(bench):
    card = bench.train(payments(500), validation={"method": "none"}).card
    assert (card.calibrated, card.metrics, card.threshold) == (False, None, 0.5)


def test_folds_shrink_for_a_tiny_class(bench):
    card = bench.train(noise(200) | {"target": np.arange(200) < 3}).card
    assert any("Only 3 of 5 folds" in warning for warning in card.warnings)


def test_a_class_of_one_row_does_not_stop_the_others(bench):
    model = bench.train(noise(200) | {"target": np.repeat(["a", "b", "c"], [150, 49, 1])})
    assert model.card.classes == ["a", "b", "c"]
    np.testing.assert_allclose(bench.predict(model, noise(20)).values.sum(axis=1), 1)


@pytest.mark.parametrize("method", ["group", "time"])
def test_a_split_by_column_exposes_what_random_folds_would_memorise(bench, method):
    customer = np.repeat(np.arange(200), 8)
    table = pick(noise(200, rate=0.3), customer) | {"customer": customer}
    table["x0"] = table["x0"] + np.random.default_rng(0).normal(0, 0.001, 1600)
    card = bench.train(table, validation={"method": method, "column": "customer"}).card
    shuffled = bench.train(table, validation={"method": "cross_validation"}).card
    assert card.metrics.roc_auc < 0.65 < 0.95 < shuffled.metrics.roc_auc
    assert "customer" not in [feature.name for feature in card.features]
    if method == "group":
        assert np.ptp(card.metrics.intervals["roc_auc"]) > 0.12  # as wide as 200 customers make it, not 1,600 rows


def test_a_holdout_scores_its_share_of_the_rows(bench):
    assert bench.train(payments(2000), validation={"method": "holdout", "test_size": 0.3}).card.metrics.rows == 600


@pytest.mark.parametrize("by", ["base_rate", "weight_column"])
def test_a_sampled_upload_gives_the_population_s_figures(bench, fresh, by):
    table, truth = payments(20_000), fresh["target"] == "yes"
    sampled = pick(table, (table["target"] == "yes") | (np.arange(20_000) % 10 == 0))
    if by == "weight_column":
        sampled["stands_for"] = np.where(sampled["target"] == "yes", 1, 10)
    model = bench.train(sampled, **{by: truth.mean() if by == "base_rate" else "stands_for"})
    probabilities = bench.probabilities(model, fresh)
    assert probabilities.mean() == pytest.approx(truth.mean(), rel=0.1)
    assert model.card.metrics.precision == pytest.approx(truth[probabilities >= model.card.threshold].mean(), abs=0.08)


def test_the_label_of_several_classes_does_not_ignore_a_rare_one(bench):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 4000, p=[0.8, 0.18, 0.02])
    table = {"a": rng.normal(2 * (y == 1)), "b": rng.normal(1.2 * (y == 2)), "target": y}
    model = bench.train(table, ensemble={"algorithm": "logistic_regression"})
    prediction = bench.predict(model, table)
    assert prediction.labels.count("2") > 20 > (prediction.values.argmax(axis=1) == 2).sum()
    assert model.card.metrics.per_class["2"].recall > 0.1


@pytest.mark.parametrize("kind", ["two classes", "three classes", "regression"])
def test_auto_shows_what_it_tried_and_is_near_its_best_candidate(bench, kind):
    table = noise(400)
    signal = table["x0"] * table["x1"] + table["x2"]
    table["target"] = {"two": (signal > 1.5) * 1, "thr": np.digitize(signal, [-2, 1.5]), "reg": signal}[kind[:3]]
    card = bench.train(table, ensemble={"algorithm": "auto"}).card
    assert sum(trial.weight for trial in card.trials) == pytest.approx(1)
    assert card.members == sum(trial.weight > 0 for trial in card.trials) > 1
    assert (card.metrics.r2 or card.metrics.average_precision) > max(trial.score for trial in card.trials) - 0.08


@pytest.mark.parametrize(
    ("ensemble", "holds_rows"),
    [
        ({"algorithm": "auto"}, False),
        ({"algorithm": "knn"}, True),
        ({"algorithm": "under_bagging", "n_estimators": 2, "estimator": {"type": "svm"}}, True),
    ],
)
def test_only_a_model_that_says_so_holds_training_rows(bench, ensemble, holds_rows):
    model = bench.train(payments(500), ensemble=ensemble)
    assert ("points" in str(model.predictor.model_dump(context={}))) == holds_rows
    assert any("holds training rows" in warning for warning in model.card.warnings) == holds_rows


def test_a_time_budget_keeps_what_was_finished(bench):
    card = bench.train(payments(1000), ensemble={"algorithm": "auto", "time_budget_seconds": 0.001}).card
    assert [trial.weight for trial in card.trials] == [1] + [0] * (card.members_asked - 1)
    assert "budget" in card.stop_reason
    assert card.metrics.roc_auc > 0.85


def test_progress_only_rises(bench):
    seen = []
    request = TrainingRequest(target="target", ensemble=FOREST)
    train(bench.store(payments(500)), request, LocalRunner(1, lambda progress, stage: seen.append(progress)))
    assert len(seen) > 12
    assert seen == sorted(seen)


def test_a_comparison_ranks_methods_on_the_same_folds_beside_a_baseline(bench, model):
    request = ComparisonRequest(target="target", ensembles=[{"algorithm": "tree"}, FOREST])
    leaderboard, models = compare(bench.store(payments(6000)), request, LocalRunner(2))
    assert [entry.is_baseline for entry in leaderboard.entries] == [True, False, False]
    assert [each.card.ensemble.algorithm for each in models] == ["logistic_regression", FOREST["algorithm"], "tree"]
    assert leaderboard.entries[1].metrics == model.card.metrics


def test_an_evaluation_measures_a_model_on_another_table(bench, model, fresh):
    shouted = fresh | {"target": np.char.upper(fresh["target"])}
    metrics = evaluate(model, None, bench.store(shouted), EvaluationRequest()).metrics
    prediction, truth = bench.predict(model, fresh), fresh["target"] == "yes"
    assert metrics.average_precision == pytest.approx(average_precision_score(truth, prediction.values[:, 1]))
    assert metrics.confusion_matrix[1][1] == (truth & (np.array(prediction.labels) == "yes")).sum()
    with pytest.raises(InvalidInput, match="does not know"):
        evaluate(model, None, bench.store(fresh), EvaluationRequest(target="country"))


def test_a_warm_worker_never_compiles():
    script = """
import gc, tempfile, pathlib, numba
from service.training.warmup import warm_up
from tests.training.tables import Workbench, payments
warm_up()
kernels = [each for each in gc.get_objects() if isinstance(each, numba.core.dispatcher.Dispatcher)]
before = [len(kernel.signatures) for kernel in kernels]
bench, table = Workbench(pathlib.Path(tempfile.mkdtemp())), payments(300)
members = [{"algorithm": name, "n_estimators": 2} for name in ("ramoboost", "adacost", "balance_cascade", "xgboost")]
members += [{"algorithm": "svm"}, {"algorithm": "balanced_bagging", "n_estimators": 2, "sampler": "smote"}]
bench.train(table, ensemble={"algorithm": "stacking", "cv": 2, "members": members}, validation={"method": "holdout"})
for target in ("target", "country", "amount"):
    model = bench.train(table, target=target, ensemble={"algorithm": "auto"}, validation={"method": "holdout"})
    bench.predict(model, table)
bench.train({name: table[name] for name in ("risk", "target")})
bench.train(payments(3000) | {"target": (payments(3000)["amount"] > 200) * 1})
print([kernel for kernel, count in zip(kernels, before) if len(kernel.signatures) > count])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_validation_by_time_is_refused_if_no_rare_row_would_be_measured(bench):
    table = noise(1200) | {"day": np.arange(1200) // 10}
    table["target"][390:] = 0
    with pytest.raises(InvalidInput, match="only one class"):
        bench.train(table, validation={"method": "time", "column": "day"})


def test_the_baseline_of_the_mean_absolute_error_is_the_best_constant_s(bench):
    table = noise(600)
    table["target"] = table["target"] * 100.5
    metrics = bench.train(table, ensemble={"algorithm": "linear_regression"}).card.metrics
    assert metrics.baselines["mae"] == pytest.approx(table["target"].mean())

import time

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from sklearn.metrics import average_precision_score, r2_score
from threadpoolctl import threadpool_limits

from service.algorithms.catalogue import METHODS, Ensemble
from service.algorithms.methods import auto
from service.algorithms.methods.base import Candidate
from service.algorithms.methods.single import Tree
from service.algorithms.samples import Shape
from service.cli.options import with_fields
from service.cli.summaries import print_model
from service.client_json import invalid_input
from service.errors import InvalidInput
from service.model import load_model, save_model
from service.training.assessment import HeldOut
from service.training.evaluation.main_figure import main_figure
from service.training.runner import LocalRunner
from service.training.search.scope import Range, scope_of
from service.training.search.selection import Selection
from service.training.search.specification import Search
from service.training.search.trials import HOPELESS
from service.training.train import train
from tests.training.tables import noise, payments

FOLDS = {"method": "cross_validation"}
TREE, LOGISTIC = {"algorithm": "tree"}, {"algorithm": "logistic_regression"}
STUMPS = {"algorithm": "adaboost", "n_estimators": 15}


def crossed(rows, seed=0):
    """The rare class lies in two opposite corners, which no sum of stumps can find."""
    table = noise(rows, columns=3, seed=seed)
    return table | {"target": (table["x0"] * table["x1"] > 1) * 1}


def space_of(ensemble, space=None):
    recipe = TypeAdapter(Ensemble).validate_python(ensemble)
    return scope_of(Search(trials=2, space=space), recipe, Shape(1000, 10, (900, 100))).space


def outcomes(model):
    return [trial.model_dump(exclude={"seconds"}) for trial in model.card.search]


def chosen(model):
    (trial,) = (trial for trial in model.card.search if trial.chosen)
    return trial


@pytest.fixture(scope="module", autouse=True)
def _one_blas_thread():
    """As in a worker. Spinning threads would take longer than these small fits."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="module")
def tuned(bench):
    return bench.train(crossed(2000), ensemble=STUMPS, validation=FOLDS, search={"trials": 14})


def test_a_search_improves_poor_settings(bench, tuned):
    plain, fresh = bench.train(crossed(2000), ensemble=STUMPS, validation=FOLDS), crossed(10_000, seed=1)
    before, after = (average_precision_score(fresh["target"], bench.probabilities(m, fresh)) for m in (plain, tuned))
    assert before < 0.6 < 0.9 < after
    assert tuned.card.metrics.average_precision == pytest.approx(after, abs=0.05)
    first = tuned.card.search[0]
    assert first.parameters == {"estimator.max_depth": 1, "estimator.min_samples_leaf": 1, "learning_rate": 1.0}
    assert first.score == pytest.approx(plain.card.metrics.average_precision)
    assert plain.card.search is None


def test_the_model_is_the_one_that_its_chosen_specification_gives(bench, tuned):
    ensemble, fresh = tuned.card.ensemble.model_dump(), crossed(500, seed=1)
    assert chosen(tuned).score == max(trial.score or 0 for trial in tuned.card.search)
    assert ensemble["estimator"]["max_depth"] == chosen(tuned).parameters["estimator.max_depth"] > 1
    assert ensemble["n_estimators"] == 15
    again = bench.train(crossed(2000), ensemble=ensemble, validation=FOLDS)
    assert np.array_equal(bench.probabilities(again, fresh), bench.probabilities(tuned, fresh))


def test_hopeless_trials_end_early(tuned):
    skipped = [trial for trial in tuned.card.search if trial.skipped]
    assert {(trial.skipped, trial.score) for trial in skipped} == {(HOPELESS, None)}


def test_a_seed_gives_one_search_whatever_the_threads_or_the_order_of_results(bench, tuned):
    class Backwards(LocalRunner):
        def run(self, *arguments):
            return reversed(super().run(*arguments))

    job = bench.submit(crossed(2000), ensemble=STUMPS, validation=FOLDS, search={"trials": 14})
    again = train(*job, Backwards(1))
    assert (outcomes(again), again.card.metrics) == (outcomes(tuned), tuned.card.metrics)


def test_the_trials_are_saved_and_shown(tuned, tmp_path, capsys):
    save_model(tuned, tmp_path / "model.npz")
    card = load_model(tmp_path / "model.npz").card
    assert card.search == tuned.card.search
    print_model(card.model_dump(mode="json") | {"id": "model"}, None)
    depth = chosen(tuned).parameters["estimator.max_depth"]
    assert f"A search of 14 trials chose estimator.max_depth={depth}," in capsys.readouterr().out


def test_on_noise_the_best_trial_is_flattered_and_the_model_is_not(bench):
    best, reported = [], []
    for seed in range(8):
        model = bench.train(noise(400, seed=seed), 1, ensemble=TREE, validation=FOLDS, search={"trials": 24}, seed=seed)
        guess = model.card.metrics.baselines["average_precision"]
        best.append(chosen(model).score / guess)
        reported.append(model.card.metrics.average_precision / guess)
    assert np.mean(best) > 1.4
    assert np.mean(reported) < 1.25  # with 40 rare rows, random scores get about 1.1


def test_a_part_is_scored_by_the_choice_of_the_others_on_the_scale_of_the_winner(bench):
    held = HeldOut(bench.prepare(noise(1000), validation=FOLDS))
    first, luck = held.prepared.cross_fit.parts == 0, np.random.default_rng(0).random(1000)
    modest = 0.49 + (luck + 0.02 * held.y) / 100
    lucky = np.where(first & (held.y == 1), 1.0, luck)  # it wins by the first part alone
    selection = Selection(held)
    for trial, scores in enumerate((modest, lucky)):
        selection.offer(trial, np.column_stack([1 - scores, scores]))
    scores = selection.cross_fitted()[:, 1]
    assert selection.chosen == 1
    assert np.array_equal(scores[~first], lucky[~first])
    assert np.array_equal(scores[first], np.sort(lucky)[modest.argsort().argsort()][first])


def test_the_objective_is_weighted(bench):
    rng = np.random.default_rng(0)
    scores, y, weights = rng.random((200, 2)).round(1), (rng.random(200) < 0.3) * 1.0, rng.uniform(1, 9, 200)
    expected = average_precision_score(y, scores[:, 1], sample_weight=weights)
    assert main_figure(scores, y, weights, 1) == pytest.approx(expected)
    assert main_figure(scores[:, :1], y, weights, 0) == pytest.approx(r2_score(y, scores[:, 0], sample_weight=weights))
    job = {"ensemble": TREE, "validation": FOLDS, "base_rate": 0.001}
    plain, searched = bench.train(payments(1000), **job), bench.train(payments(1000), search={"trials": 2}, **job)
    assert searched.card.search[0].score == pytest.approx(plain.card.metrics.average_precision)


@pytest.mark.parametrize("validation", [FOLDS, {"method": "holdout"}, {"method": "time", "column": "day"}], ids=str)
@pytest.mark.parametrize("figure", ["average_precision", "r2"])
def test_several_classes_and_regression_are_tuned_under_each_split(bench, validation, figure):
    table = noise(1500, columns=2)
    target = table["x0"] if figure == "r2" else np.digitize(table["x0"], [-1, 0, 1])
    table |= {"day": np.arange(1500) // 10, "target": target}
    search = {"trials": 6, "space": {"max_depth": {"low": 4, "high": 8}}}
    model = bench.train(table, ensemble=TREE | {"max_depth": 1}, validation=validation, search=search)
    assert model.card.search[0].score < 0.7
    assert getattr(model.card.metrics, figure) > 0.95


def test_auto_tunes_its_lightgbm_and_blends(bench, monkeypatch):
    quick = [Candidate(Tree(max_depth=1)), Candidate(auto.LightGbm(n_estimators=10, num_leaves=2))]
    monkeypatch.setattr(auto.Auto, "candidates", lambda self, shape: quick)
    search = {"trials": 2, "space": {"num_leaves": {"choices": [16]}}}
    card = bench.train(crossed(1500), ensemble={"algorithm": "auto"}, validation=FOLDS, search=search).card
    stump, booster = card.trials
    assert (card.ensemble.algorithm, booster.ensemble.num_leaves) == ("auto", 16)
    assert booster.weight > stump.weight
    assert card.metrics.average_precision > 0.8


def test_trials_that_are_invalid_too_large_or_repeated_are_skipped(bench):
    ensemble = {"algorithm": "easy_ensemble", "n_estimators": 11, "member": STUMPS | {"n_estimators": 1}}
    two_folds = FOLDS | {"folds": 2}
    for space, reason in [
        ({"member.n_estimators": {"choices": [10_000]}}, "more than 100,000 members"),
        ({"member.estimator": {"choices": [{"type": "linear_regression"}]}}, "predicts numbers"),
        ({"n_estimators": {"choices": [11]}}, "repeats trial 1"),
    ]:
        model = bench.train(
            payments(400), ensemble=ensemble, validation=two_folds, search={"trials": 6, "space": space}
        )
        first, *others = model.card.search
        assert first.chosen
        assert [reason in trial.skipped for trial in others] == [True] * 5


def test_a_time_limit_stops_slow_trials_but_never_the_first(bench):
    search, started = {"seconds": 0.3, "space": {"n_estimators": {"low": 9000, "high": 10_000}}}, time.time()
    model = bench.train(noise(3000), ensemble=STUMPS, validation=FOLDS, search=search)
    assert [trial.skipped for trial in model.card.search] == [None] + ["The time budget ran out."] * 3
    assert time.time() - started < 5


def test_progress_is_steady_and_optuna_is_silent(bench, capfd):
    job, seen = bench.submit(payments(500), ensemble=TREE, validation=FOLDS, search={"trials": 12}), []
    train(*job, LocalRunner(1, lambda progress, stage: seen.append(progress)))
    assert -1e-9 < np.diff(seen).min() <= np.diff(seen).max() < 0.1
    assert seen[-1] == 0.95
    assert capfd.readouterr() == ("", "")


def test_a_search_stops_when_its_reporter_raises(bench):
    def cancel(progress, stage):
        if stage == "searching: trials 5 to 8":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(*bench.submit(payments(500), ensemble=TREE, search={"trials": 1000}), LocalRunner(2, cancel))


@pytest.mark.parametrize("name", METHODS)
def test_every_method_has_a_valid_space(name):
    members = {"members": [TREE]} if "members" in METHODS[name].model_fields else {}
    assert space_of({"algorithm": name} | members)


def test_the_built_in_space_reaches_members_and_holds_what_was_set():
    boosted = STUMPS | {"estimator": {"type": "tree", "max_depth": 2}}
    assert list(space_of({"algorithm": "voting", "members": [LOGISTIC | {"C": 1.0}, boosted]})) == [
        "members.0.scaling",
        "members.1.estimator.min_samples_leaf",
        "members.1.learning_rate",
    ]
    assert "max_features" in space_of({"algorithm": "random_forest"})
    assert "num_leaves" in space_of({"algorithm": "auto"})


@pytest.mark.parametrize(
    ("name", "low", "high", "is_whole"),
    [
        ("max_depth", 1, 2, True),
        ("shrinkage", 0, 9, False),
        ("max_features", 1, 5, True),
        ("max_features", 0.1, 1, False),
    ],
)
def test_the_parameter_decides_whether_a_range_is_whole(name, low, high, is_whole):
    assert space_of(TREE, {name: {"low": low, "high": high}}) == {name: Range(low, high, False, is_whole)}


def with_space(name, **dimension):
    return {"search": {"trials": 5, "space": {name: dimension}}}


@pytest.mark.parametrize(
    ("fields", "naming"),
    [
        ({"search": {}}, "`search` is wrong: give `trials`, `seconds` or both"),
        (with_fields({}, ["search.trials=1"]), "`search.trials` should be greater than or equal to 2"),
        ({"search": {"trials": 5}, "validation": {"method": "none"}}, "`search` needs held-out rows"),
        ({"search": {"trials": 5}, "ensemble": {"algorithm": "naive_bayes", "var_smoothing": 1}}, "nothing to tune"),
        (with_space("max_depth", low=1, high=4), "`search.space.max_depth` is not .* mean `estimator.max_depth`"),
        (with_space("algorithm", choices=["tree"]), "`search.space.algorithm` is not a parameter"),
        (with_space("estimator.max_depth", low=0, high=4), "`search.space.estimator.max_depth` should be greater"),
        (with_space("n_estimators", low=1.5, high=4), "`search.space.n_estimators` should be a valid integer"),
        (with_space("estimator.splitter", choices=["worst"]), "`search.space.estimator.splitter` should be 'best'"),
        (with_space("learning_rate", low=1, high=1), "`search.space.learning_rate` .* below `high`"),
        (with_space("learning_rate", low=0, high=1, log=True), "above 0"),
        (with_space("learning_rate", low=1), "`low` and `high`"),
        (with_space("learning_rate", low=1, choices=[1]), "not both"),
    ],
    ids=str,
)
def test_a_mistake_is_named_at_submission(bench, fields, naming):
    def submit():
        try:
            bench.submit(payments(200), **{"ensemble": STUMPS} | fields)
        except ValidationError as error:
            raise invalid_input(error.errors()) from None

    with pytest.raises(InvalidInput, match=naming):
        submit()

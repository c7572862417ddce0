"""The model trained on all rows may score unlike those trained on folds. What its card says must hold all the same."""

import numpy as np
import pytest

from tests.training.tables import noise

FOLDS = {"method": "cross_validation", "folds": 5}
BOOSTER = {"algorithm": "lightgbm", "n_estimators": 20}  # it needs 40 rows for a split
METHODS = {
    "lightgbm": BOOSTER,
    "xgboost": {"algorithm": "xgboost", "n_estimators": 20, "min_child_weight": 2},
    "gradient_boosting": {"algorithm": "gradient_boosting", "n_estimators": 10},
    "rusboost": {"algorithm": "rusboost", "n_estimators": 10},
    "forest": {"algorithm": "random_forest", "n_estimators": 20, "min_samples_leaf": 12},
    "stacking": {"algorithm": "stacking", "members": [BOOSTER]},
}


def ranked(rows, shares, seed):
    """Classes in exactly these shares, from the top of a noisy column down. With no shares, the number itself."""
    table = noise(rows, columns=3, seed=seed)
    signal = table["x0"] + np.random.default_rng([seed, 1]).normal(size=rows)
    places = ((-signal).argsort().argsort() + 0.5) / rows
    return table | {"target": np.digitize(places, np.cumsum(shares)) if shares else signal}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("rows", "shares"), [(45, [1 / 9]), (50, [0.1]), (48, [0.125, 0.25])])
def test_fresh_rows_get_about_the_card_s_brier_score(bench, method, rows, shares):
    model = bench.train(ranked(rows, shares, seed=rows), ensemble=METHODS[method], validation=FOLDS)
    fresh, metrics = ranked(2000, shares, seed=0), model.card.metrics
    probabilities = bench.predict(model, fresh).values
    errors = probabilities - np.eye(len(shares) + 1)[fresh["target"]]
    brier = (errors**2).sum(axis=1).mean() / (2 if len(shares) == 1 else 1)
    assert 0 < probabilities.min() <= probabilities.max() < 1
    assert brier < metrics.brier + 0.4 * metrics.baselines["brier"]


@pytest.mark.parametrize("rows", [42, 45, 48])
def test_a_stacker_is_not_swamped_by_a_member_that_learns_only_from_all_rows(bench, rows):
    ensemble = {"algorithm": "stacking", "members": [BOOSTER, {"algorithm": "logistic_regression"}]}
    model = bench.train(ranked(rows, [0.15], seed=1), ensemble=ensemble, validation={"method": "none"})
    fresh = ranked(2000, [0.15], seed=0)
    assert ((bench.predict(model, fresh).values[:, 1] - fresh["target"]) ** 2).mean() < 1.2 * 0.15 * 0.85


@pytest.mark.parametrize("seed", range(1, 4))
def test_a_regression_stacker_whose_folds_learn_nothing_does_about_as_well_as_the_mean(bench, seed):
    model = bench.train(ranked(45, [], seed), ensemble=METHODS["stacking"], validation=FOLDS)
    fresh = ranked(2000, [], seed=0)
    assert ((bench.predict(model, fresh).values[:, 0] - fresh["target"]) ** 2).mean() < 1.15 * fresh["target"].var()


def test_a_timid_learner_s_final_scores_are_calibrated_at_their_own_level(bench):
    ensemble = {"algorithm": "logistic_regression", "C": 1e-5}
    model = bench.train(ranked(101, [0.1], seed=1), ensemble=ensemble, validation={"method": "holdout"})
    assert 0.05 < bench.predict(model, ranked(2000, [0.1], seed=0)).values[:, model.positive].mean() < 0.2

"""Every method that claims to obey `monotonic` does, on a table that pulls the other way in places."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from service.algorithms.fitting import FitContext
from service.algorithms.methods.auto import Auto
from service.algorithms.samples import Shape
from service.algorithms.target_encoding import fit_with_target_encoding
from tests.algorithms.data import fit, method, samples_of
from tests.algorithms.test_catalogue import SPECIFICATIONS, can_do

TREES = [{"algorithm": "tree"}, {"algorithm": "adaboost"}, {"algorithm": "lightgbm", "n_estimators": 9}]
OBEYING = {name: each for name, each in SPECIFICATIONS.items() if each.obeys_monotonic()} | {
    "pruned": method("tree", max_leaf_nodes=12, min_samples_leaf=3),
    "shrunken": method("tree", shrinkage=200),
    "random cuts": method("tree", splitter="random", shrinkage=0),
    "random lightgbm": method("lightgbm", n_estimators=12, extra_trees=True, class_weight="balanced"),
    "soft voting of trees": method("voting", members=TREES),
    "hard voting of trees": method("voting", members=TREES, voting="hard"),
}
WEAR, AGE = 1, 3  # after a category, which scikit-learn moves to the front


def wavy(n_classes, direction, rows=600):
    """The target goes with `direction` along wear and against it along age, but for waves. Both have missing values."""
    rng = np.random.default_rng(0)
    wear, age = rng.uniform(-2, 2, (2, rows))
    country, shop = rng.integers(0, 6, rows), rng.integers(0, 300, rows)
    signal = direction * (1.5 * wear - age + 2 * np.sin(4 * wear) + np.sin(5 * age)) + 2 * (country % 3 == 1)
    signal += rng.logistic(size=rows)
    x = np.c_[rng.normal(size=rows), wear, country, age, shop]
    x[rng.random(x.shape) < 0.08] = np.nan
    directions = np.array([0, direction, 0, -direction, 0])
    return samples_of(x, signal > 3 if n_classes else signal, n_classes, [0, 0, 6, 0, 300], directions=directions)


def along(specification, samples):
    """For wear and for age, the outputs of some rows as that column rises."""
    predictor = fit_with_target_encoding(specification.fit, samples, FitContext()).predictor
    for column in (WEAR, AGE):
        x = np.asfortranarray(samples.x[:60].repeat(80, axis=0))
        x[:, column] = np.tile(np.linspace(-2.2, 2.2, 80), 60)
        yield predictor.predict(x).reshape(60, 80, -1)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("name", "n_classes"), [(name, k) for name, each in OBEYING.items() for k in (0, 2) if can_do(each, k)]
)
def test_a_method_that_claims_to_obey_does(name, n_classes, direction):
    by_wear, by_age = along(OBEYING[name], wavy(n_classes, direction))
    signs = direction * np.array([-1, 1] if n_classes else [1])  # whichever class is positive, it keeps to its way
    assert (np.diff(by_wear, axis=1) * signs).min() >= -1e-9
    assert (np.diff(by_age, axis=1) * signs).max() <= 1e-9
    assert ((by_wear[:, -1] - by_wear[:, 0]) * signs).mean() > 0.05


@pytest.mark.parametrize("name", ["random_forest", "lightgbm"])
def test_the_table_misleads_an_unconstrained_method(name):
    by_wear, _ = along(OBEYING[name], replace(wavy(2, 1), directions=None))
    assert np.diff(by_wear[..., 1]).min() < -0.05


@pytest.mark.parametrize("direction", [1, -1])
def test_a_tree_is_the_one_that_scikit_learn_grows(direction):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 30, (2000, 3))
    y = direction * x[:, 0] / 10 + np.sin(x[:, 0] / 2) + np.sin(x[:, 1] / 3) * x[:, 2] / 15 + rng.normal(size=2000)
    samples, limits = samples_of(x, y, 0, directions=np.array([direction, 0, 0])), {"min_samples_leaf": 15}
    expected = DecisionTreeRegressor(monotonic_cst=samples.directions, random_state=0, **limits).fit(x, y).predict(x)
    ours = fit("tree", samples, shrinkage=0, **limits).predictor.predict(samples.x)
    np.testing.assert_allclose(ours[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("direction", [1, -1])
def test_missing_values_may_score_above_or_below_the_rest(direction):
    x = np.repeat([1.0, np.nan], 10)
    samples = samples_of(x, np.isnan(x), directions=np.array([direction]))
    assert fit("tree", samples, shrinkage=0).predictor.predict(samples.x)[:, 1].tolist() == samples.y.tolist()


def test_only_methods_of_trees_claim_to_obey():
    refusing = set(SPECIFICATIONS) - set(OBEYING)
    assert refusing >= {"logistic_regression", "svm", "bagging of knn", "self_paced of svm", "voting"}
    assert set(OBEYING) >= {"extra_trees", "smote_bagging", "adacost", "self_paced", "xgboost", "balance_cascade"}
    assert not method("stacking", members=TREES).obeys_monotonic()
    assert not method("easy_ensemble", member={"algorithm": "adaboost", "estimator": {"type": "knn"}}).obeys_monotonic()


@pytest.mark.parametrize("class_sizes", [(), (950, 50)])
def test_auto_keeps_the_candidates_that_obey_and_requires_the_first(class_sizes):
    first, *others = Auto(time_budget_seconds=1).candidates(Shape(1000, 5, class_sizes, is_constrained=True))
    assert (first.method.obeys_monotonic(), first.is_optional, first.budget_seconds) == (True, False, None)
    assert others
    assert all(each.method.obeys_monotonic() and each.is_optional for each in others)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from service.algorithms.trees.binning import MISSING_BIN
from service.algorithms.trees.edges import MAX_BINS
from tests.algorithms.data import fit, mixed, samples_of

LIMITS = [
    {"max_depth": 1},
    {"max_depth": 4},
    {"min_samples_leaf": 25},
    {"min_samples_split": 120},
    {"max_leaf_nodes": 9},
    {},
]


def tree(samples, **limits):
    return fit("tree", samples, shrinkage=0, **limits).predictor


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("missing", [0, 0.15])
def test_a_tree_matches_scikit_learn_where_binning_loses_nothing(n_classes, limits, missing):
    rng = np.random.default_rng(1)
    x = rng.integers(0, 200, (900, 4)).astype(float)
    signal = x[:, 0] + x[:, 1] * (x[:, 2] > 90) + rng.normal(0, 40, 900)
    y = np.digitize(signal, [150, 220, 280][: n_classes - 1]) if n_classes else signal
    x[rng.random(x.shape) < missing] = np.nan
    weights = rng.uniform(0.5, 2, 900)  # so that no two splits tie
    samples = samples_of(x, y, n_classes, weights=weights)

    theirs = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(**limits).fit(x, y, weights)
    expected = theirs.predict_proba(x) if n_classes else theirs.predict(x)[:, None]
    np.testing.assert_allclose(tree(samples, **limits).predict(samples.x), expected, atol=1e-4)


def test_one_split_separates_any_set_of_categories():
    codes = np.arange(600) % 30
    samples = samples_of(codes, np.isin(codes, [2, 11, 12, 29]), levels=[30])
    assert (tree(samples, max_depth=1).predict(samples.x)[:, 1] == samples.y).all()


@pytest.mark.parametrize("levels", [0, 5])
def test_a_missing_value_can_be_the_signal(levels):
    y = np.arange(200) % 10 == 0
    samples = samples_of(np.where(y, np.nan, np.arange(200) % 5), y, levels=[levels])
    assert (tree(samples, max_depth=1).predict(samples.x)[:, 1] == y).all()


@pytest.mark.parametrize("levels", [0, 3])
@pytest.mark.parametrize("heavy", [0, 1])
def test_a_missing_value_that_training_never_saw_follows_the_heavier_side(levels, heavy):
    y = np.repeat([heavy, 1 - heavy], [90, 10])
    assert tree(samples_of(y, y, levels=[levels])).predict(np.array([[np.nan]]))[0, heavy] == 1


@pytest.mark.parametrize("place", [(0.3, 0.3001), (40, 41)], ids=["narrow range", "far tail"])
def test_binning_does_not_blur_a_rare_class(place):
    rng = np.random.default_rng(0)
    common = rng.normal(size=100_000)
    x = np.r_[common[(common < place[0] - 0.001) | (common > place[1] + 0.001)], rng.uniform(*place, 40)]
    samples = samples_of(x, np.arange(len(x)) >= len(x) - 40)
    assert (tree(samples).predict(samples.x)[:, 1] == samples.y).all()


def test_timestamps_keep_their_precision_as_feature_and_as_target():
    seconds = 1.7e9 + np.arange(200.0)
    samples = samples_of(seconds, seconds, 0)
    np.testing.assert_allclose(tree(samples).predict(samples.x)[:, 0], seconds, rtol=0, atol=1e-3)


def test_a_sparse_column_spends_its_bins_on_the_values_that_are_not_zero():
    rng = np.random.default_rng(0)
    samples = samples_of(np.where(rng.random(8000) < 0.9, 0, rng.random(8000)), rng.random(8000) < 0.5)
    assert samples.binned().n_bins[0] > 200


@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(float, st.integers(2, 900), elements=st.floats(allow_infinity=False), fill=st.nothing()))
def test_a_value_lies_within_the_edges_of_its_bin(values):
    table = samples_of(values, np.arange(len(values)) % 7 == 0).binned()
    bins, edges, known = table.bins[0].astype(int), np.r_[-np.inf, table.edges[0]], ~np.isnan(values)
    assert table.n_bins[0] <= MAX_BINS
    assert ((bins == MISSING_BIN) == ~known).all()
    assert (bins[known] < table.n_bins[0]).all()
    assert ((edges[bins] < values) & (values <= edges[bins + 1]))[known].all()


def test_shrinkage_breaks_the_ties_between_pure_leaves():
    samples, fresh = mixed(1500, 2), mixed(1500, 2, seed=1)
    plain, shrunken = (fit("random_forest", samples, n_estimators=20, shrinkage=s).predictor for s in (0, 1))
    assert len(np.unique(plain.predict(fresh.x)[:, 1].round(6))) < 60 < len(np.unique(shrunken.predict(fresh.x)[:, 1]))


def test_a_random_cut_is_uniform_over_the_values_not_their_ranks():
    x = np.arange(200.0) ** 3
    samples = samples_of(x, np.arange(200) % 2)
    trees = fit("extra_trees", samples, n_estimators=400, max_depth=1).predictor
    assert np.median(trees.nodes["threshold"][trees.roots]) == pytest.approx(x.max() / 2, rel=0.2)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_flag_that_the_sample_of_edges_misses_still_gets_its_bin(sign):
    flag = (np.arange(400_000) == 123_456) * sign
    samples = samples_of(flag, flag * 1000, 0)
    assert tree(samples).predict(samples.x)[123_456, 0] == pytest.approx(sign * 1000)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 7}, {"splitter": "random"}], ids=str)
def test_each_leaf_holds_the_mean_of_the_rows_that_reach_it(n_classes, limits):
    """Nine columns of every kind, so that they meet in every lane of full and partial blocks."""
    parts = [mixed(800, n_classes, seed) for seed in range(3)]
    x = np.hstack([part.x for part in parts])
    x[np.random.default_rng(0).random(x.shape) < 0.1] = np.nan
    samples = samples_of(x, parts[0].y, n_classes, [0, 6, 0] * 3)
    predicted = tree(samples, max_depth=6, **limits).predict(samples.x)
    truth = np.eye(n_classes)[samples.labels] if n_classes else samples.y[:, None]
    values, leaf, sizes = np.unique(predicted, axis=0, return_inverse=True, return_counts=True)
    np.testing.assert_allclose([truth[leaf == each].mean(axis=0) for each in range(len(values))], values, atol=1e-5)
    assert sizes.min() >= limits.get("min_samples_leaf", 1)

"""A converted model gives its library's own numbers."""

import numpy as np
import pytest
import xgboost
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from service.algorithms.fitting import FitContext
from service.algorithms.libraries.boosters import BoosterInput, load_library
from service.algorithms.libraries.conversion import library_matrix, to_trees
from service.algorithms.libraries.xgboost import describe_columns
from tests.algorithms.data import blobs, fit, mixed, samples_of


def library_outputs(library, trained, x, task):
    if library == "xgboost":
        return trained.predict(xgboost.DMatrix(x, **describe_columns(task)))
    return trained.predict_proba(x) if hasattr(trained, "predict_proba") else trained.predict(x)


def with_wide_category(rows, n_classes, seed, missing):
    """Adds a category whose codes span several words of a bit set, and missing values in it and in the noise."""
    samples, rng = mixed(rows, n_classes, seed), np.random.default_rng(seed)
    x = np.c_[samples.x, (rng.integers(0, 20, rows) + (samples.y > 0.5) * rng.integers(0, 3, rows)) * 4]
    x[:, 1:][rng.random((rows, 3)) < missing] = np.nan
    return samples_of(x, samples.y, n_classes, [0, 6, 0, 90])


@pytest.mark.parametrize("library", ["hist_gradient_boosting", "lightgbm", "xgboost"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("missing_in_training", [0, 0.1])
def test_converted_trees_give_the_library_s_numbers(library, n_classes, missing_in_training):
    samples, fresh = (
        with_wide_category(2500, n_classes, 0, missing_in_training),
        with_wide_category(800, n_classes, 1, 0.1),
    )
    table, wrapper = samples.binned(), load_library(library)
    task = BoosterInput(library_matrix(table), table.categorical, samples.y, None, n_classes)
    trained = wrapper.train(task, 15, {}, FitContext())
    forest, baseline = wrapper.convert(trained, task)
    trees = to_trees(forest, table, baseline, n_classes)

    expected = library_outputs(library, trained, library_matrix(table.resampled([(np.arange(0), fresh.x)])), task)
    expected = expected.reshape(len(fresh), -1)
    assert trees.check(4) == max(n_classes, 1)
    assert len(trees.subsets)
    np.testing.assert_allclose(trees.predict(fresh.x)[:, -expected.shape[1] :], expected, atol=1e-5)


@pytest.mark.parametrize("algorithm", ["gradient_boosting", "lightgbm", "xgboost"])
def test_boosters_tell_timestamps_a_second_apart(algorithm):
    seconds = 1.7e9 + np.arange(1000) % 50
    samples = samples_of(seconds, seconds == 1.7e9 + 21)
    assert ((fit(algorithm, samples).predictor.predict(samples.x)[:, 1] > 0.5) == samples.y).all()


@pytest.mark.parametrize("algorithm", ["gradient_boosting", "lightgbm", "xgboost"])
def test_boosters_give_the_same_model_with_more_threads(algorithm):
    samples = blobs([20_000, 900], columns=13)
    one, two = (fit(algorithm, samples, threads, n_estimators=8).predictor.predict(samples.x) for threads in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize(
    ("algorithm", "parameters", "estimator"),
    [
        ("logistic_regression", {}, LogisticRegression()),
        ("naive_bayes", {"var_smoothing": 1e-9}, GaussianNB()),
        ("knn", {}, KNeighborsClassifier()),
    ],
)
@pytest.mark.parametrize("sizes", [[200, 40], [200, 40, 30]], ids=str)
def test_stored_learners_give_scikit_learn_s_probabilities(algorithm, parameters, estimator, sizes):
    samples, fresh = blobs(sizes, columns=6), blobs(sizes, columns=6, seed=1)
    scale = StandardScaler().fit(samples.x).transform
    expected = estimator.fit(scale(samples.x), samples.y).predict_proba(scale(fresh.x))
    np.testing.assert_allclose(fit(algorithm, samples, **parameters).predictor.predict(fresh.x), expected, atol=1e-5)


def test_a_stored_svm_gives_scikit_learn_s_margins():
    samples = blobs([900, 700], columns=2)
    scaled = StandardScaler().fit_transform(samples.x)
    scores = fit("svm", samples).predictor.predict(samples.x)
    expected = SVC().fit(scaled, samples.y).decision_function(scaled)
    np.testing.assert_allclose(np.log(scores[:, 1] / scores[:, 0]), expected, atol=5e-3)


@pytest.mark.parametrize(("algorithm", "estimator"), [("linear_regression", Ridge(1e-3)), ("svm", SVR())])
def test_stored_regressors_give_scikit_learn_s_predictions(algorithm, estimator):
    x = StandardScaler().fit_transform(blobs([300]).x)
    y = StandardScaler().fit_transform(np.sin(x[:, :1]) + x[:, 1:2])[:, 0]
    samples = samples_of(x, 50 + 10 * y, 0)
    expected = 50 + 10 * estimator.fit(x, y).predict(x)
    np.testing.assert_allclose(fit(algorithm, samples).predictor.predict(samples.x)[:, 0], expected, atol=0.05)

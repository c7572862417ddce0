"""Intervals, held to the true figures of a model whose scores are normal within each class."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit, softmax
from scipy.stats import norm

from service.training.evaluation.bootstrap import Bootstrap
from service.training.evaluation.metrics import regression_metrics, score_metrics

ROWS, SAMPLES = 1000, 150
LEAST_COVERAGE = 0.9  # 95%, less three standard errors of so few samples
WEAK, MIDDLING, NEAR_PERFECT = 0.7, 2.0, 4.5  # how far apart the classes' scores are
GROUPS, TIMES = np.arange(ROWS) % 10, np.random.default_rng(0).permutation(ROWS) // 2 * 1.0


def independent(rng):
    return rng.normal(size=ROWS)


def by_group(rng):
    return rng.normal(size=10)[GROUPS]


def in_time(rng, memory=0.9):
    walk = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=ROWS))
    return walk[-ROWS // 2 :][TIMES.astype(int)]


def mixed(rng, sources):
    """Standard normal noise, half of it the rows' own."""
    shared = sum(source(rng) for source in sources) / np.sqrt(len(sources))
    return (independent(rng) + shared) / np.sqrt(2)


def measure(scores, labels, bootstrap, separation=MIDDLING, rate=0.1):
    positive = expit(separation * (scores - separation / 2) + np.log(rate / (1 - rate)))
    return score_metrics(np.c_[-scores, scores], np.c_[1 - positive, positive], labels * 1, ["a", "b"], 1, bootstrap)


@cache
def truth(separation, rate):
    quantiles = norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    labels = np.repeat([False, True], len(quantiles))
    bootstrap = Bootstrap(np.where(labels, rate, 1 - rate))
    return measure(np.r_[quantiles, quantiles + separation], labels, bootstrap, separation, rate)


def simulate(separation, rate, sources=(independent,), **ties):
    rng, bootstrap = np.random.default_rng(0), Bootstrap(np.ones(ROWS), **ties)
    drawn = ((mixed(rng, sources), mixed(rng, sources) > norm.isf(rate)) for _ in range(SAMPLES))
    return [measure(noise + separation * y, y, bootstrap, separation, rate) for noise, y in drawn if y.sum() > 1]


def coverage(samples, true):
    """Of the figure that is covered least often."""
    return min(
        np.mean([each.intervals[name][0] <= getattr(true, name) <= each.intervals[name][1] for each in samples])
        for name in true.intervals
    )


@pytest.mark.parametrize("separation", [WEAK, MIDDLING, NEAR_PERFECT])
@pytest.mark.parametrize("rare", [5, 10, 100])
def test_intervals_cover_with_independent_rows(rare, separation):
    samples = simulate(separation, rare / ROWS)
    assert coverage(samples, truth(separation, rare / ROWS)) >= LEAST_COVERAGE
    for each in samples:
        for name in ("average_precision", "roc_auc", "brier"):
            assert 0 <= each.intervals[name][0] <= getattr(each, name) <= each.intervals[name][1] <= 1


def test_with_many_rare_rows_an_interval_is_about_as_wide_as_the_figure_varies():
    samples = simulate(MIDDLING, 0.4)
    for name in samples[0].intervals:
        width = np.mean([np.ptp(each.intervals[name]) for each in samples])
        assert width < 1.3 * 3.92 * np.std([getattr(each, name) for each in samples])


@pytest.mark.parametrize(
    ("sources", "ties"),
    [
        ([by_group], {"groups": GROUPS}),
        ([in_time], {"times": TIMES}),
        ([by_group, in_time], {"groups": GROUPS, "times": TIMES}),
    ],
    ids=["groups", "time", "both"],
)
def test_intervals_cover_with_dependent_rows_only_if_told_of_them(sources, ties):
    true = truth(MIDDLING, 0.1)
    assert coverage(simulate(MIDDLING, 0.1, sources, **ties), true) >= LEAST_COVERAGE
    assert coverage(simulate(MIDDLING, 0.1, sources), true) < 0.8


@pytest.mark.parametrize("source", [by_group, in_time])
def test_given_groups_and_times_either_kind_of_dependence_counts(source):
    samples = simulate(MIDDLING, 0.1, [source], groups=GROUPS, times=TIMES)
    assert coverage(samples, truth(MIDDLING, 0.1)) >= LEAST_COVERAGE


@pytest.mark.parametrize("copies", [1, 20])
def test_a_perfect_ranking_gets_the_exact_binomial_bound_however_often_its_rows_are_copied(copies):
    rows = np.repeat(np.arange(200), copies)
    metrics = measure(rows / 100, rows >= 190, Bootstrap(np.ones(len(rows)), groups=rows))
    for name in ("average_precision", "roc_auc"):
        assert metrics.intervals[name] == pytest.approx((0.025 ** (1 / 10), 1), abs=0.01)


def test_the_mean_over_classes_is_covered_although_few_rare_rows_flatter_each():
    rng, shares = np.random.default_rng(0), np.r_[0.9, [0.02] * 5]

    def draw(rows):
        labels = rng.choice(6, rows, p=shares)
        scores = softmax(WEAK * rng.normal(WEAK * np.eye(6)[labels]) + np.log(shares), axis=1)
        return score_metrics(scores, scores, labels, list("abcdef"), 0, Bootstrap(np.ones(rows)))

    assert coverage([draw(500) for _ in range(SAMPLES)], draw(100_000)) >= LEAST_COVERAGE


@pytest.mark.parametrize(("source", "ties"), [(independent, {}), (in_time, {"times": TIMES})], ids=["rows", "time"])
def test_regression_intervals_cover(source, ties):
    rng, bootstrap = np.random.default_rng(0), Bootstrap(np.ones(ROWS), **ties)
    drawn = ((mixed(rng, [source]), mixed(rng, [source])) for _ in range(SAMPLES))
    samples = [regression_metrics(signal, signal + noise, bootstrap) for signal, noise in drawn]
    true = samples[0].model_copy(update={"rmse": 1, "mae": np.sqrt(2 / np.pi), "r2": 0.5})
    assert coverage(samples, true) >= LEAST_COVERAGE


def test_rows_with_no_time_stand_by_themselves():
    scores, labels, weights = independent(np.random.default_rng(0)), np.arange(ROWS) < 50, np.ones(ROWS)
    timeless = measure(scores, labels, Bootstrap(weights, times=np.full(ROWS, np.nan)))
    assert timeless == measure(scores, labels, Bootstrap(weights))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [2, 3, 40])
@pytest.mark.parametrize("clusters", [1, 2, 40])
@pytest.mark.parametrize("kind", ["constant", "perfect", "inverted"])
def test_a_degenerate_sample_has_finite_intervals_around_its_figures(kind, clusters, rows):
    codes, y = np.arange(rows) % clusters, (np.arange(rows) == 0) * 1.0
    outputs = {"constant": np.full(rows, 0.5), "perfect": y, "inverted": 1 - y}[kind]
    both = np.c_[1 - outputs, outputs]
    for ties in ({"groups": codes}, {"groups": codes, "times": np.where(y, np.nan, codes)}):
        bootstrap = Bootstrap(np.ones(rows), **ties)
        for metrics in (
            score_metrics(both, both, y.astype(int), ["a", "b"], 1, bootstrap),
            regression_metrics(outputs * 1e100, y * 1e100, bootstrap),
        ):
            for name, (low, high) in metrics.intervals.items():
                assert -np.inf < low <= getattr(metrics, name) <= high < np.inf

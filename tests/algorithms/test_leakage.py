"""Nothing that learns from labels sees the rows that it is then judged on."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from service.algorithms.fitting import FitContext
from service.algorithms.splits import Ties
from service.algorithms.target_encoding import fit_with_target_encoding, target_encode
from tests.algorithms.data import fit, method, samples_of


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 80), min_size=2, max_size=4), st.integers(2, 7), st.integers(0, 99))
def test_folds_hold_out_each_row_once_and_share_each_class_evenly(sizes, count, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    folds = Ties().folds(labels, count, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(labels)))
    assert np.ptp([np.bincount(labels[fold.test], minlength=len(sizes)) for fold in folds], axis=0).max() <= 1


def test_a_group_stays_on_one_side_and_rare_groups_are_spread():
    groups = np.random.default_rng(0).integers(0, 60, 900)
    labels, ties = (groups < 5).astype(int), Ties(groups)
    for train, test in [*ties.folds(labels, 5, 0), ties.holdout(labels, 0.25, 0)]:
        assert not set(groups[train]) & set(groups[test])
        assert len(set(groups[test]) & set(range(5))) == 1


def test_time_folds_train_on_what_lies_more_than_the_gap_before():
    times = np.random.default_rng(0).integers(0, 100, 600).astype(float)
    folds = Ties(times=times, gap=4).folds(np.zeros(600, int), 5, 0)
    assert len(folds) == 5
    assert all(times[train].max() + 5 == times[test].min() for train, test in folds)


@pytest.mark.parametrize("grouped", [False, True])
def test_the_stacker_is_not_fooled_by_a_member_that_memorises(grouped):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1200, 8))
    y = x[:, 0] + rng.logistic(size=1200) > 2
    rows = np.repeat(np.arange(600), 3 if grouped else 1)
    samples = samples_of(x[rows], y[rows], ties=Ties(rows if grouped else None))
    stack = fit("stacking", samples, members=[{"algorithm": "knn", "n_neighbors": 1}, {"algorithm": "naive_bayes"}])
    memoriser, honest = stack.predictor.final.coefficients[1].reshape(2, 2) @ [-1, 1]
    assert honest > 3 * abs(memoriser)


@pytest.mark.parametrize("has_signal", [False, True])
def test_a_wide_category_is_learned_from_without_leaking_the_label(has_signal):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 1500, 24_000)
    y = rng.random(24_000) < np.where(has_signal & (codes % 10 == 0), 0.6, 0.05)
    seen = []

    def spy(samples, context):
        seen.append(samples)
        return method("random_forest", n_estimators=10, max_depth=4).fit(samples, context)

    fitted = fit_with_target_encoding(spy, samples_of(codes[:12_000], y[:12_000], levels=[1500]), FitContext())
    inside = roc_auc_score(y[:12_000], np.nan_to_num(seen[0].x[:, 0]))
    outside = roc_auc_score(y[12_000:], fitted.predictor.predict(codes[12_000:, None] * 1.0)[:, 1])
    assert inside == pytest.approx(outside, abs=0.04)
    assert (outside > 0.7) == has_signal


def test_a_row_does_not_train_a_time_fold_that_tests_its_copy():
    groups = np.arange(600) % 450
    for train, test in Ties(times=np.arange(600.0), copies=groups).folds(np.zeros(600, int), 5, 0):
        assert not set(groups[train]) & set(groups[test])


def test_a_row_does_not_train_a_fold_that_tests_its_copy_in_another_group():
    groups, copies = np.arange(600) // 10, np.arange(600) % 555
    folds = Ties(groups, copies=copies).folds(np.zeros(600, int), 5, 0)
    assert [len(test) for _, test in folds] == [120] * 5
    for train, test in folds:
        assert not set(copies[train]) & set(copies[test])


def test_in_time_a_wide_category_is_encoded_from_earlier_rows_alone():
    rng = np.random.default_rng(0)
    codes, times, y = rng.integers(0, 300, 3000), rng.permutation(3000) * 1.0, rng.random(3000) < 0.2
    shuffled_late = y.copy()
    shuffled_late[times >= 1900] = rng.permutation(y[times >= 1900])
    before, after = (
        target_encode(samples_of(codes, labels, levels=[300], ties=Ties(times=times, gap=100)), 0)[0].x[:, 0]
        for labels in (y, shuffled_late)
    )
    np.testing.assert_array_equal(before[times < 2000], after[times < 2000])
    assert (before[times > 2700] != after[times > 2700]).mean() > 0.9

"""Each method's bags, held to its definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.algorithms.ensembles.cascades import cascade_sampler, self_paced_sampler
from service.algorithms.fitting import FitContext
from service.algorithms.sampling.smote import Smote, ramo_probabilities
from tests.algorithms.data import blobs, fit, method, mixed, samples_of


def bag_of(algorithm, samples, index=0, **parameters):
    return method(algorithm, **parameters).bags(samples, FitContext())(index, np.random.default_rng(index))


@pytest.mark.parametrize(
    ("algorithm", "parameters", "expected"),
    [
        ("bagging", {}, [400, 100, 20]),
        ("bagging", {"max_samples": 0.5}, [200, 50, 10]),
        ("under_bagging", {}, [20, 20, 20]),
        ("under_bagging", {"sampling_ratio": 0.1}, [200, 100, 20]),
        ("balanced_random_forest", {"sampling_ratio": 0.5}, [40, 40, 20]),
        ("over_bagging", {}, [400, 400, 400]),
        ("over_bagging", {"sampling_ratio": 0.1}, [400, 100, 40]),
        ("smote_bagging", {}, [400, 400, 400]),
        ("rusboost", {}, [20, 20, 20]),
        ("overboost", {"sampling_ratio": 0.5}, [400, 200, 200]),
        ("smoteboost", {}, [400, 400, 400]),
        ("ramoboost", {}, [400, 400, 400]),
        ("easy_ensemble", {}, [20, 20, 20]),
        ("balance_cascade", {}, [20, 20, 20]),
        ("self_paced", {"sampling_ratio": 0.5}, [40, 40, 20]),
    ],
)
def test_members_train_on_the_defined_class_counts(algorithm, parameters, expected):
    assert fit(algorithm, blobs([400, 100, 20]), n_estimators=4, **parameters).class_counts.tolist() == expected


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 60), min_size=2, max_size=4),
    st.sampled_from(["bagging", "under_bagging", "balanced_random_forest", "smote_bagging", "balanced_bagging"]),
)
def test_no_bag_loses_a_class(sizes, algorithm):
    samples = blobs(sizes)
    bag = bag_of(algorithm, samples)
    assert (samples.class_counts(bag) > 0).all()
    assert len(np.unique(bag.rows)) == len(bag.rows)


def test_under_bagging_keeps_every_rare_row_once():
    bag = bag_of("under_bagging", blobs([400, 20]))
    assert set(bag.rows) >= set(range(400, 420))
    assert (bag.weights == 1).all()


def test_under_bagging_can_size_itself_by_the_imbalance():
    assert fit("under_bagging", blobs([410, 20]), n_estimators="auto").kept == 20
    assert method("under_bagging", n_estimators="auto").resolved(blobs([5000, 2]).shape).n_estimators == 1000


def test_smote_bagging_steps_its_share_of_real_rows():
    samples = blobs([400, 20])
    made = [bag_of("smote_bagging", samples, index).synthetic for index in range(11)]
    assert [0 if part is None else len(part.labels) for part in made] == [*range(360, -1, -40), 360]


def test_a_synthetic_row_lies_between_two_different_neighbours():
    x = np.r_[np.linspace(20, 30, 50), 0, 1, 10, 11]
    samples = samples_of(x, np.arange(54) >= 50)
    made = bag_of("smoteboost", samples, k_neighbors=1).synthetic.x[:, 0]
    assert (((made > 0) & (made < 1)) | ((made > 10) & (made < 11))).all()


def test_the_largest_column_does_not_pick_the_neighbours():
    rng = np.random.default_rng(0)
    rare = [[0, 0], [0.01, 900], [5, 1], [5.01, 901]]
    samples = samples_of(np.r_[np.c_[rng.normal(size=60), rng.normal(0, 1e6, 60)], rare], np.arange(64) >= 60)
    assert Smote(samples, 1.0, 1, FitContext()).neighbours[1][:, 0].tolist() == [61, 60, 63, 62]


@pytest.mark.parametrize(
    "specification",
    [{"algorithm": "smoteboost"}]
    + [{"algorithm": "balanced_bagging", "sampler": name} for name in ("smote", "adasyn", "smote_enn")],
    ids=str,
)
def test_synthetic_rows_hold_only_categories_and_ranges_of_their_class(specification):
    samples = mixed(600, 2)
    made, real = bag_of(samples=samples, **specification).synthetic.x, samples.x[samples.y == 1]
    assert set(made[:, 1]) <= set(real[:, 1])
    assert real[:, 2].min() - 1e-9 <= made[:, 2].min() < made[:, 2].max() <= real[:, 2].max() + 1e-9


def test_ramo_favours_seeds_among_the_common_rows():
    x = np.r_[np.linspace(0, 1, 40), 0.51, 9, 9.1, 9.2, 9.3]
    probabilities = ramo_probabilities(Smote(samples_of(x, np.arange(45) >= 40), 1.0, 3, FitContext()), k=3, alpha=0.3)[
        1
    ]
    odds = 1 / (1 + np.exp(-0.3 * np.array([3, 0, 0, 0, 0])))
    np.testing.assert_allclose(probabilities, odds / odds.sum())


def test_a_cascade_narrows_to_the_hardest_common_rows():
    sample, errors, rng = cascade_sampler(blobs([1000, 10]), 1.0, 3), np.arange(1010.0), np.random.default_rng(0)
    first, second, last = (sample(stage, errors, rng).rows[:10] for stage in range(3))
    assert first.min() < 900 <= second.min() < 990
    assert last.tolist() == list(range(990, 1000))


def test_self_paced_quotas_follow_the_inverse_of_error_plus_pace():
    errors = np.r_[np.repeat([0.1, 0.9], 500), np.zeros(100)]
    sample = self_paced_sampler(blobs([1000, 100]), 1.0, members=3, n_bins=2)
    easy = [(sample(stage, errors, np.random.default_rng(0)).rows < 500).sum() for stage in range(3)]
    assert easy == [90, round(100 * 1.9 / 3), 50]  # the pace is 0, 1 and infinity

"""The contract that every method keeps."""

import re
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from sklearn.metrics import r2_score, roc_auc_score

from service.algorithms.catalogue import METHODS, describe_methods
from service.algorithms.fitting import FitContext
from service.algorithms.methods.auto import Auto
from service.algorithms.methods.bagging import BalancedBagging
from service.algorithms.methods.base import Method
from service.algorithms.methods.voting_stacking import Voting
from service.algorithms.predictors.base import AnyPredictor
from service.errors import InvalidInput
from tests.algorithms.data import blobs, method, mixed, samples_of

MEMBERS = [{"algorithm": "random_forest", "n_estimators": 10}, {"algorithm": "knn"}]
SAMPLERS = get_args(BalancedBagging.model_fields["sampler"].annotation)
LEARNERS = ["logistic_regression", "linear_regression", "knn", "naive_bayes", "svm"]


def small(name):
    fields = METHODS[name].model_fields
    return method(name, **{key: value for key, value in [("n_estimators", 12), ("members", MEMBERS)] if key in fields})


def candidates_of_auto(n_classes):
    return Voting(members=[candidate.method for candidate in Auto().candidates(mixed(700, n_classes).shape)])


SPECIFICATIONS = (
    {name: small(name) for name, kind in METHODS.items() if issubclass(kind, Method)}
    | {f"auto's candidates for {k} classes": candidates_of_auto(k) for k in (0, 2, 3)}
    | {f"bags by {name}": method("balanced_bagging", n_estimators=4, sampler=name) for name in SAMPLERS}
    | {
        f"{ensemble} of {name}": method(ensemble, n_estimators=3, estimator={"type": name})
        for ensemble in ("bagging", "adaboost", "smoteboost", "self_paced")
        for name in LEARNERS
    }
    | {
        "linear svm": method("svm", kernel="linear", scaling="robust"),
        "pasting": method("bagging", n_estimators=12, bootstrap=False, max_samples=0.5, max_features=2),
        "hard voting": method(
            "voting", members=[*MEMBERS, {"algorithm": "adaboost"}], voting="hard", weights=[2, 1, 2]
        ),
        "nested": method(
            "stacking", cv=2, members=[{"algorithm": "voting", "members": MEMBERS}, {"algorithm": "tree"}]
        ),
        "easy xgboost": method("easy_ensemble", n_estimators=2, member={"algorithm": "xgboost", "n_estimators": 9}),
        "cascade lightgbm": method("balance_cascade", n_estimators=5, member={"algorithm": "lightgbm"}),
    }
)
# NearMiss keeps only the common rows beside the rare ones, so it ranks the far ones at random.
POOR_RANKERS = {"bags by near_miss"}


def can_do(specification, n_classes):
    try:
        specification.check(blobs([5] * n_classes).shape if n_classes else mixed(5, 0).shape)
    except InvalidInput:
        return False
    return True


def cases(*class_counts):
    return [(name, k) for name, each in SPECIFICATIONS.items() for k in class_counts if can_do(each, k)]


@pytest.mark.parametrize(("name", "n_classes"), cases(0, 2, 3))
def test_a_method_keeps_the_contract(name, n_classes):
    specification, samples, fresh = SPECIFICATIONS[name], mixed(700, n_classes), mixed(700, n_classes, seed=1)
    fitted = specification.fit(samples, FitContext(seed=3, threads=1))
    scores = fitted.predictor.predict(fresh.x)

    assert fitted.predictor.check(3) == scores.shape[1] == max(n_classes, 1)
    assert 1 <= fitted.kept <= fitted.asked
    if n_classes:
        np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-5)
        assert scores.min() >= 0
        assert (fitted.class_counts > 0).all()
        assert name in POOR_RANKERS or roc_auc_score(fresh.y == 1, scores[:, 1]) > 0.8
    else:
        assert r2_score(fresh.y, scores[:, 0]) > 0.45

    # A row gets the same bits alone, with more threads in training, and after being stored.
    alone = [fitted.predictor.predict(fresh.x_of(np.array([row])))[0] for row in range(0, 700, 50)]
    np.testing.assert_array_equal(alone, scores[::50])
    again = specification.fit(mixed(700, n_classes), FitContext(seed=3, threads=3)).predictor
    adapter, arrays = TypeAdapter(AnyPredictor), {}
    revived = adapter.validate_json(adapter.dump_json(again, context=arrays), context=arrays)
    np.testing.assert_array_equal(revived.predict(fresh.x), scores)


@pytest.mark.parametrize(("name", "n_classes"), cases(0, 2, 3))
def test_a_method_survives_a_hopeless_table(name, n_classes):
    """One rare row, a constant column, an empty one, a huge one and a category that never varies."""
    huge = np.random.default_rng(0).normal(size=30) * 1e300
    y = (np.arange(30) == 7) + 2 * (np.arange(30) == 9) * (n_classes == 3)
    samples = samples_of(np.c_[np.ones(30), np.full(30, np.nan), huge, np.zeros(30)], y, n_classes)
    samples.levels[3] = 1
    predictor = SPECIFICATIONS[name].fit(samples, FitContext()).predictor
    assert predictor.check(4) == max(n_classes, 1)
    assert np.isfinite(predictor.predict(samples.x)).all()


def test_a_resampling_method_refuses_regression():
    with pytest.raises(InvalidInput, match="'rusboost' resamples"):
        method("voting", members=[{"algorithm": "rusboost"}]).check(mixed(10, 0).shape)


def test_nesting_has_a_limit():
    member = {"algorithm": "tree"}
    for _ in range(3):
        member = {"algorithm": "voting", "members": [member]}
    assert method(**member).nesting() == 3
    with pytest.raises(ValidationError, match="at most 3 deep"):
        method("stacking", members=[member])


def test_every_method_and_parameter_is_described():
    for info in describe_methods():
        assert METHODS[info.algorithm].__doc__ == info.when
        assert all(field.get("description") for field in info.parameters["properties"].values()), info.algorithm


def test_the_manual_lists_every_method():
    manual = (Path(__file__).parents[2] / "docs" / "methods.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE)) >= set(METHODS)

import numpy as np
import pytest

from service.errors import InvalidInput
from service.training.request import TrainingRequest
from service.training.request_checks import check_request
from tests.training.tables import payments

ROWS = 60_000
NONE = {"method": "none"}


@pytest.fixture(scope="module")
def profile(bench):
    extra = {"visits": np.arange(ROWS) % 30, "same": np.ones(ROWS), "once": (np.arange(ROWS) == 0) * 1}
    extra["vast"] = np.linspace(1.5, 1e40, ROWS)
    return bench.store(payments(ROWS) | extra).profile


@pytest.mark.parametrize(
    ("fields", "naming"),
    [
        ({"target": "targte"}, "did you mean 'target'"),
        ({"target": "same"}, "one class"),
        ({"target": "once"}, "single row"),
        ({"target": "visits"}, "set `task`"),
        ({"target": "amount", "task": "classification"}, "more than 100 classes"),
        ({"target": "country", "task": "regression"}, "must be a number"),
        ({"target": "amount", "ensemble": {"algorithm": "smoteboost"}}, "regression"),
        ({"target": "amount", "threshold": {"rule": "f_beta"}}, "no threshold"),
        ({"target": "country", "positive_label": "US"}, "two classes"),
        ({"target": "country", "base_rate": 0.1}, "two classes"),
        ({"target": "country", "threshold": {"rule": "alert_rate", "rate": 0.1}}, "two classes"),
        ({"positive_label": "maybe"}, "positive_label"),
        ({"exclude": ["nothing"]}, "'nothing'"),
        ({"exclude": ["risk"], "include": ["risk"]}, "'risk'"),
        ({"weight_column": "vast"}, "too large for a weight"),
        ({"weight_column": "risk"}, "above zero"),
        ({"threshold": {"rule": "cost", "false_positive": 1, "false_negative": "country"}}, "'country'"),
        ({"validation": NONE, "threshold": {"rule": "f_beta"}}, "'fixed'"),
        ({"validation": NONE, "base_rate": 0.01}, "base_rate"),
        ({"validation": {"method": "time", "column": "country"}}, "date or a number"),
        ({"validation": {"method": "group", "column": "target"}}, "cannot split"),
        ({"ensemble": {"algorithm": "bagging", "estimator": {"type": "linear_regression"}}}, "predicts numbers"),
        ({"ensemble": {"algorithm": "bagging", "estimator": {"type": "svm"}}}, "hours"),
        ({"ensemble": {"algorithm": "easy_ensemble", "n_estimators": 9000}}, "100,000 members"),
    ],
    ids=str,
)
def test_a_mistake_is_named_at_submission(profile, fields, naming):
    with pytest.raises(InvalidInput, match=naming):
        check_request(TrainingRequest(**({"target": "target"} | fields)), profile)


def test_the_positive_label_is_the_rarer_class_unless_named(bench):
    table = payments(300)
    assert bench.train(table).card.positive_label == "yes"
    model = bench.train(table, positive_label="No")
    prediction = bench.predict(model, table)
    assert prediction.labels == np.where(prediction.values[:, 0] >= model.card.threshold, "no", "yes").tolist()

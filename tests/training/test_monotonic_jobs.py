"""`monotonic`, from the request to the served model."""

import numpy as np
import pytest

from service import notices
from service.errors import InvalidInput
from service.training.compare import compare
from service.training.request import ComparisonRequest
from service.training.request_checks import check_request
from service.training.runner import LocalRunner
from tests.training.tables import FOREST, pick

RISING = {"wear": "increasing"}


def machines(rows=800):
    """Failures and costs rise with wear, in waves. The row number before it is left out, which moves the columns."""
    rng = np.random.default_rng(0)
    wear, load = rng.uniform(0, 10, rows).round(2), rng.normal(size=rows).round(2)
    cost = 0.5 * wear + 1.5 * np.sin(2 * wear) + load + rng.logistic(size=rows)
    return {
        "row": np.arange(rows),
        "plant": rng.choice(["north", "south", "west"], rows),
        "wear": wear,
        "load": load,
        "serviced": np.datetime64("2024-01-01") + rng.integers(0, 400, rows),
        "cost": cost.round(3),
        "target": np.where(cost > 5, "yes", "no"),
    }


def along(bench, model, table, column):
    grid = pick(table, np.arange(30).repeat(50))
    grid[column] = np.tile(np.linspace(table[column].min(), table[column].max(), 50), 30)
    return bench.predict(model, grid).values[:, model.positive if model.card.classes else 0].reshape(30, 50)


@pytest.mark.parametrize(
    ("fields", "direction"),
    [
        ({"exclude": ["cost"], "ensemble": {"algorithm": "auto"}}, "increasing"),
        ({"exclude": ["cost"], "positive_label": "no"}, "decreasing"),
        ({"exclude": ["target"], "target": "cost", "ensemble": {"algorithm": "auto"}}, "increasing"),
    ],
    ids=str,
)
def test_the_served_model_moves_one_way(bench, fields, direction):
    table, validation = machines(), {"method": "cross_validation", "folds": 2}
    model = bench.train(table, monotonic={" wear": direction}, validation=validation, **fields)
    values = along(bench, model, table, "wear") * (1 if direction == "increasing" else -1)
    assert np.diff(values).min() >= -1e-9
    assert (values[:, -1] - values[:, 0]).mean() > 0.2
    assert model.card.monotonic == {"wear": direction}


def test_a_monotonic_clock_stays_as_it_is(bench):
    table = machines() | {"time": 1.7e9 + 5000.0 * np.arange(800)}
    validation = {"method": "time", "column": "time"}
    prepared = bench.prepare(table, exclude=["cost"], monotonic={"time": "decreasing"}, validation=validation)
    (column,) = np.flatnonzero(prepared.samples.directions)
    assert prepared.samples.directions[column] == -1
    assert prepared.samples.x[:, column].tolist() == table["time"].tolist()
    assert prepared.samples.take(prepared.folds[0].train).directions.tolist() == prepared.samples.directions.tolist()


def test_the_baseline_of_a_comparison_says_that_it_is_unconstrained(bench):
    source = bench.store(machines())
    request = ComparisonRequest(target="target", exclude=["cost"], monotonic=RISING, ensembles=[FOREST])
    check_request(request, source.profile)
    cards = {model.card.ensemble.algorithm: model.card for model in compare(source, request, LocalRunner(1))[1]}
    assert {name: (c.monotonic, notices.UNCONSTRAINED_BASELINE() in c.warnings) for name, c in cards.items()} == {
        "balanced_random_forest": (RISING, False),
        "logistic_regression": ({}, True),
    }


@pytest.mark.parametrize(
    ("fields", "naming"),
    [
        ({"ensemble": {"algorithm": "svm"}}, "'svm' cannot obey.*'lightgbm'"),
        ({"target": "plant"}, "two classes"),
        ({"exclude": ["wear"]}, "excludes it"),
        ({"monotonic": {"waer": "increasing"}}, "did you mean 'wear'"),
        ({"monotonic": {"row": "increasing"}}, "numbers the rows.*`include`"),
        ({"monotonic": {"target": "increasing"}}, "names the target"),
        ({"monotonic": {"plant": "increasing"}}, "category values"),
        ({"monotonic": {"serviced": "increasing"}}, "datetime values"),
        ({"monotonic": RISING | {"wear ": "decreasing"}}, "both directions"),
    ],
    ids=str,
)
def test_what_cannot_be_obeyed_is_refused_at_submission(bench, fields, naming):
    with pytest.raises(InvalidInput, match=naming):
        bench.submit(machines(), **({"monotonic": RISING} | fields))

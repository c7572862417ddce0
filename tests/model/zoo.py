"""Small models that between them use every kind of predictor, trained once for all tests."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from service.tables import parse_records
from tests.training.tables import Workbench

TREES = {"algorithm": "random_forest", "n_estimators": 3, "max_depth": 4}
MEMBERS = [TREES, {"algorithm": "knn"}, {"algorithm": "svm"}, {"algorithm": "logistic_regression"}]
HOLDOUT = {"method": "holdout"}
KINDS = {
    "forest": {"ensemble": TREES, "target": "fraud"},
    "boosted": {"ensemble": {"algorithm": "lightgbm", "n_estimators": 5}, "target": "fraud"},
    "blend": {"ensemble": {"algorithm": "voting", "members": MEMBERS}, "target": "fraud"},
    "stack": {"ensemble": {"algorithm": "stacking", "members": MEMBERS[:2]}, "target": "grade"},
    "regression": {"ensemble": {"algorithm": "adaboost", "n_estimators": 4}, "target": "loss"},
}
TARGETS = ("fraud", "grade", "loss")


def shipments(rows, seed=0):
    rng = np.random.default_rng(seed)
    risk, country = rng.normal(size=rows).round(3), rng.choice(["DE", "FR", "US"], rows)
    days = rng.integers(0, 300, rows)
    loss = 2 * risk + 2 * (country == "US") + 2 * (days % 7 > 4) + rng.normal(size=rows)
    return {
        "risk": np.where(rng.random(rows) < 0.05, np.nan, risk),
        "country": country,
        "sent": (np.datetime64("2026-01-05") + days).astype(str),
        "parcels": rng.integers(1, 9, rows),
        "fraud": np.where(loss > 4, "yes", "no"),
        "grade": np.array(["low", "mid", "high"])[np.digitize(loss, [0, 3])],
        "loss": loss.round(3),
    }


def new_rows(count):
    table = pa.table({name: pa.array(cells, from_pandas=True) for name, cells in shipments(count, seed=1).items()})
    return table.drop_columns(list(TARGETS)).to_pylist()


def typed(model, rows):
    return parse_records(rows, model.columns).table


def fit(table, **fields):
    with tempfile.TemporaryDirectory() as folder:
        return Workbench(Path(folder)).train(table, **{"validation": HOLDOUT} | fields)


@cache
def model_of(kind):
    others = [name for name in TARGETS if name != KINDS[kind]["target"]]
    return fit(shipments(400), exclude=others, include=["sent"], **KINDS[kind])

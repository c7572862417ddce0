"""Seeded tables, taken through the real reader and the real training code."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv

from service.tables import ReadOptions, TableLimits, ingest, read_table
from service.training.preparation.prepared_data import prepare
from service.training.preparation.target import Source
from service.training.request import TrainingRequest
from service.training.request_checks import check_request
from service.training.runner import LocalRunner
from service.training.train import train

FOREST = {"algorithm": "balanced_random_forest", "n_estimators": 30}


def payments(rows, seed=0):
    """About 6% fraud, from a number with missing values and a category."""
    rng = np.random.default_rng(seed)
    risk, country = rng.normal(size=rows), rng.choice(["DE", "FR", "US"], rows)
    fraud = rng.logistic(size=rows) + 2 * risk + 2 * (country == "US") > 5.2
    return {
        "risk": np.where(rng.random(rows) < 0.05, np.nan, risk.round(4)),
        "country": country,
        "amount": rng.lognormal(3, 1, rows).round(2),
        "target": np.where(fraud, "yes", "no"),
    }


def noise(rows, rate=0.1, columns=5, seed=0):
    rng = np.random.default_rng(seed)
    return {f"x{i}": rng.normal(size=rows).round(5) for i in range(columns)} | {"target": (rng.random(rows) < rate) * 1}


def pick(table, rows):
    return {name: values[rows] for name, values in table.items()}


def shuffled(table):
    return pick(table, np.random.default_rng(0).permutation(len(table["target"])))


def sorted_by(table, name):
    return pick(table, np.argsort(table[name], kind="stable"))


def without(table, name):
    return {other: values for other, values in table.items() if other != name}


class Workbench:
    def __init__(self, folder):
        self.folder, self.files = folder, 0

    def store(self, table):
        self.files += 1
        text, stored = self.folder / f"{self.files}.csv", self.folder / f"{self.files}.arrow"
        pyarrow.csv.write_csv(
            pa.table({name: pa.array(cells, from_pandas=True) for name, cells in table.items()}), text
        )
        return Source(stored, ingest(text, text.name, stored, ReadOptions(), TableLimits()), partial(nullcontext, text))

    def submit(self, table, **fields):
        source, request = self.store(table), TrainingRequest(**({"target": "target", "ensemble": FOREST} | fields))
        check_request(request, source.profile)
        return source, request

    def train(self, table, threads=2, **fields):
        return train(*self.submit(table, **fields), LocalRunner(threads))

    def prepare(self, table, **fields):
        return prepare(*self.submit(table, ensemble={"algorithm": "tree"}, **fields), threads=2)

    def predict(self, model, table):
        return model.predict_table(read_table(self.store(table).path, [column.name for column in model.columns]))

    def probabilities(self, model, table):
        return self.predict(model, table).values[:, model.positive]

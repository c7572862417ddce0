import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer

from service.model import save_model
from service.model.estimator import load
from tests.model.zoo import model_of, new_rows, shipments

ROWS = new_rows(60)
FRAME = pd.DataFrame(ROWS)
SPELLINGS = {
    "dicts": ROWS,
    "frame": FRAME,
    "arrow": pa.Table.from_pylist(ROWS),
    "reordered, with more": FRAME[FRAME.columns[::-1]].assign(note=1).set_index(FRAME.index[::-1]),
    "pandas types": FRAME.astype({"country": "category", "sent": "datetime64[ns]", "parcels": "Int8"}),
    "another zone": FRAME.assign(sent=pd.to_datetime(FRAME.sent, utc=True).dt.tz_convert("Asia/Tokyo")),
    "mixed cells": FRAME.assign(risk=[str(cell) if i % 2 else cell for i, cell in enumerate(FRAME.risk)]),
    "matrix": FRAME.to_numpy(),
    "lists": FRAME.to_numpy().tolist(),
}


def loaded(kind, folder):
    save_model(model_of(kind), folder / "model.npz")
    return load(str(folder / "model.npz"))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_kind_of_table_gives_the_numbers_of_the_server(spelling, tmp_path):
    estimator, expected = loaded("blend", tmp_path), model_of("blend").predict_rows(ROWS)
    assert np.array_equal(estimator.predict_proba(SPELLINGS[spelling]), expected.values)
    assert estimator.predict(SPELLINGS[spelling]).tolist() == expected.labels


def test_scikit_learns_own_tools_take_it(tmp_path):
    estimator, table = loaded("forest", tmp_path), pd.DataFrame(shipments(300, seed=2))
    x = table[estimator.feature_names_in_]
    assert (is_classifier(estimator), estimator.classes_.tolist()) == (True, ["no", "yes"])
    assert get_scorer("roc_auc")(estimator, x, table.fraud) > 0.7
    shuffled = permutation_importance(estimator, x, table.fraud, scoring="roc_auc", n_repeats=2, random_state=0)
    assert set(x.columns[shuffled.importances_mean.argsort()[-2:]]) == {"risk", "country"}


def test_a_regression_is_a_regressor(tmp_path):
    estimator, table = loaded("regression", tmp_path), pd.DataFrame(shipments(300, seed=2))
    assert is_regressor(estimator)
    assert not hasattr(estimator, "predict_proba")
    assert estimator.score(table, table.loss) > 0.4


def test_mistakes_are_named_and_unseen_categories_warn(tmp_path):
    estimator = loaded("forest", tmp_path)
    for wrong, naming in [(FRAME.drop(columns="risk"), "risk"), (FRAME.assign(risk="x"), "risk"), ([[1]], "4 columns")]:
        with pytest.raises(ValueError, match=naming):
            estimator.predict(wrong)
    with pytest.warns(UserWarning, match="country"):
        estimator.predict(FRAME.assign(country="JP"))


def test_importing_leaves_a_program_s_csv_limit_and_convergence_warnings_alone():
    program = """
import csv, warnings
limit = csv.field_size_limit()
import service.algorithms.libraries.sklearn_learners, service.model.estimator
assert csv.field_size_limit() == limit
assert "ConvergenceWarning" not in str(warnings.filters)
"""
    subprocess.run([sys.executable, "-c", program], check=True)

"""A model file as a fitted scikit-learn estimator, with no server."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn
from warnings import warn

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from service.errors import InvalidInput
from service.model.card import ModelCard
from service.model.file import load_model
from service.model.model import Model, Prediction
from service.native.arrays import Floats
from service.tables import Column, parse_records
from service.tables.column_matching import locate
from service.tables.decoding.cell_arrays import convert_strictly


def load(path: str | PathLike[str]) -> "Classifier | Regressor":
    """Open a file from `GET /v1/models/{id}/file`. It gives the same numbers as the server."""
    model = load_model(Path(path))
    return Regressor(model) if model.card.classes is None else Classifier(model)


class LoadedEstimator(BaseEstimator):  # type: ignore[misc]
    """`x` is a DataFrame, an Arrow table or a list of dicts, or else a matrix in the order of `feature_names_in_`."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __repr__(self) -> str:
        return f"<Rarefy {self.card.ensemble.algorithm} model of {self.card.target!r}>"

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> "LoadedEstimator":
        return self

    @property
    def card(self) -> ModelCard:
        """What `GET /v1/models/{id}` tells."""
        return self.model.card

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([column.name for column in self.model.columns], object)

    @property
    def n_features_in_(self) -> int:
        return len(self.model.columns)

    def fit(self, x: Any, y: Any = None) -> NoReturn:
        """Scikit-learn's tools look for this method even on an estimator that they only score."""
        raise TypeError("A loaded model cannot be fitted again; train a new one with POST /v1/jobs.")

    def _predict(self, x: Any) -> Prediction:
        try:
            prediction = self.model.predict_table(_as_table(x, self.model.columns))
        except InvalidInput as error:
            raise ValueError(str(error)) from None  # what scikit-learn's estimators raise
        for warning in prediction.warnings:
            warn(warning, stacklevel=3)
        return prediction


class Classifier(ClassifierMixin, LoadedEstimator):  # type: ignore[misc]
    @property
    def classes_(self) -> np.ndarray:
        """Strings, as the training table spelled them."""
        return np.array(self.card.classes, object)

    def predict(self, x: Any) -> np.ndarray:
        """The labels under the model's own threshold, which is seldom one half."""
        return np.array(self._predict(x).labels, object)

    def predict_proba(self, x: Any) -> Floats:
        return self._predict(x).values


class Regressor(RegressorMixin, LoadedEstimator):  # type: ignore[misc]
    def predict(self, x: Any) -> Floats:
        return self._predict(x).values[:, 0]


def _as_table(x: Any, columns: list[Column]) -> pa.Table:
    if isinstance(x, list) and all(isinstance(row, Mapping) for row in x):
        return parse_records(x, columns)
    if hasattr(x, "columns"):
        keys = list(x.column_names if isinstance(x, pa.Table) else x.columns)
        found = [x[keys[place]] for place in locate(columns, [str(key) for key in keys])]
    else:
        matrix = x if isinstance(x, np.ndarray) else np.array(x, object)
        if matrix.shape[1:] != (len(columns),):
            raise InvalidInput(f"The model needs a matrix of {len(columns)} columns, not the shape {matrix.shape}.")
        found = list(matrix.T)
    typed = [convert_strictly(_as_array(cells), column) for cells, column in zip(found, columns, strict=True)]
    return pa.table(typed, [column.name for column in columns])


def _as_array(cells: Any) -> pa.Array:
    try:
        array = pa.array(cells, from_pandas=True)  # NaN is a missing value
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # cells of mixed types
        return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us"), safe=False)  # in UTC, if it had a zone
    return array.cast(pa.float64()) if pa.types.is_floating(array.type) else array

"""A model file as a fitted scikit-learn estimator, with no server."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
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
from service.tables import NO_OPTIONS, CellOptions, Column, Decoded, parse_records
from service.tables.column_matching import locate
from service.tables.formats.value_cells import ShownNumber
from service.tables.request_rows import parse_columns


def load(path: str | PathLike[str], **options: Any) -> "Classifier | Regressor":
    """Open a file from `GET /v1/models/{id}/file`. It gives the same numbers as the server.

    `options` are those of a prediction that apply to cells, such as `date_order="dmy"`.
    """
    if unknown := options.keys() - CellOptions.model_fields.keys():
        raise TypeError(f"load() has no option {min(unknown)!r}; it takes {', '.join(CellOptions.model_fields)}.")
    model = load_model(Path(path))
    return (Regressor if model.card.classes is None else Classifier)(model, CellOptions(**options))


class LoadedEstimator(BaseEstimator):  # type: ignore[misc]
    """`x` is a DataFrame, an Arrow table or a list of dicts, or else a matrix in the order of `feature_names_in_`."""

    def __init__(self, model: Model, options: CellOptions = NO_OPTIONS) -> None:
        self.model, self.options = model, options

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
            prediction = self.model.predict_decoded(_decode(x, self.model.columns, self.options))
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


def _decode(x: Any, columns: list[Column], options: CellOptions) -> Decoded:
    if isinstance(x, list) and all(isinstance(row, Mapping) for row in x):
        return parse_records(list(map(_as_record, x)), columns, options)
    if hasattr(x, "columns"):
        keys = list(x.column_names if isinstance(x, pa.Table) else x.columns)
        chosen, uses = [keys[place] for place in locate(columns, [str(key) for key in keys])], Counter(keys)
        if repeated := [key for key in chosen if uses[key] > 1]:
            raise InvalidInput(f"The table has column '{repeated[0]}' twice; remove or rename one.")
        found = [x[key] for key in chosen]
    else:
        matrix = x if isinstance(x, np.ndarray) else np.array(x, object)
        if matrix.shape[1:] != (len(columns),):
            raise InvalidInput(f"The model needs a matrix of {len(columns)} columns, not the shape {matrix.shape}.")
        found = list(matrix.T)
    return parse_columns(list(map(_as_cells, found)), columns, options)


def _as_cells(cells: Any) -> pa.Array | list[object]:
    """Arrow would give mixed objects the type of the first, and so cut a time to its day."""
    if getattr(cells, "dtype", None) != np.dtype(object) or set(map(type, cells)) <= {str, float, type(None)}:
        with suppress(pa.ArrowException, UnicodeError):
            array = pa.array(cells, from_pandas=True)  # NaN is a missing value
            if not pa.types.is_nested(array.type):
                return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return list(map(_as_value, cells))


def _as_record(row: Mapping[str, object]) -> dict[str, object]:
    return {key: _as_value(value) for key, value in row.items()}


def _as_value(cell: Any) -> object:
    """As JSON would hold it."""
    if cell is None or type(cell) in (str, int, float):
        return cell
    if isinstance(cell, Mapping):
        return _as_record(cell)
    if isinstance(cell, date | np.datetime64 | np.timedelta64) and cell != cell:  # NaT
        return None
    if isinstance(cell, Decimal):
        return ShownNumber(cell)
    return cell.item() if isinstance(cell, np.number | np.bool_ | np.str_) else cell

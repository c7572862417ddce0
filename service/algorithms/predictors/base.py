"""What every predictor is: JSON fields and arrays, a check that they are safe to run, and `predict`."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

from service.algorithms.matrix import Matrix
from service.native.arrays import Floats, Ints, Singles
from service.native.jit import inner_kernel, kernel

ArrayStore = dict[str, np.ndarray]


def stored_array(dtype: DTypeLike, dimensions: int) -> tuple[PlainValidator, PlainSerializer]:
    """Annotations for an array field. In JSON it is a name in the `ArrayStore` that is passed as the context."""

    def validate(value: Any, info: ValidationInfo) -> np.ndarray:
        # Taken out of the store, so that a small file cannot use one large array many times over.
        array = info.context.pop(value, None) if info.context and isinstance(value, str) else value
        if not isinstance(array, np.ndarray) or array.dtype != dtype or array.ndim != dimensions:
            raise ValueError("an array is absent or has the wrong type")
        return np.ascontiguousarray(array)

    def serialize(array: np.ndarray, info: SerializationInfo) -> str:
        store: ArrayStore = info.context  # type: ignore[assignment]
        name = str(len(store))
        store[name] = array
        return name

    return PlainValidator(validate), PlainSerializer(serialize)


IntVector = Annotated[Ints, *stored_array(np.int64, 1)]
FloatVector = Annotated[Floats, *stored_array(np.float64, 1)]
FloatTable = Annotated[Floats, *stored_array(np.float64, 2)]
SingleTable = Annotated[Singles, *stored_array(np.float32, 2)]


class StoredData(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Predictor(StoredData):
    """A kind is stored under its `tag` and its fields' names. Changing either takes a step in `model/upgrades.py`."""

    kinds: ClassVar[dict[str, type["Predictor"]]] = {}
    tag: ClassVar[str]

    def __init_subclass__(cls, tag: str) -> None:
        super().__init_subclass__()
        cls.tag, Predictor.kinds[tag] = tag, cls

    @property
    def holds_rows(self) -> bool:
        """Whether training rows can be read from it, or from any of its parts."""
        fields = (value if isinstance(value, list) else [value] for _, value in self)
        return any(isinstance(part, Predictor) and part.holds_rows for parts in fields for part in parts)

    @abstractmethod
    def predict(self, x: Matrix) -> Floats:
        """A score for each class, summing to one, or one column of values. No row's result depends on another."""

    @abstractmethod
    def check(self, columns: int) -> int:
        """Return the number of outputs, or raise ValueError if a kernel could leave its arrays or never end."""


def _revive(value: Any, info: ValidationInfo) -> Predictor:
    if isinstance(value, Predictor):
        return value
    require(isinstance(value, dict) and len(value) == 1 and value.keys() <= Predictor.kinds.keys(), "kind of predictor")
    ((kind, fields),) = value.items()
    return Predictor.kinds[kind].model_validate(fields, context=info.context)


def _describe(predictor: Predictor, info: SerializationInfo) -> dict[str, Any]:
    return {predictor.tag: predictor.model_dump(context=info.context)}


# A field that holds a predictor of any kind, written as {"<tag>": {<fields>}}.
AnyPredictor = Annotated[Predictor, PlainValidator(_revive), PlainSerializer(_describe)]


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"invalid {what}")


def within(indices: np.ndarray, stop: int) -> bool:
    return bool(((indices >= 0) & (indices < stop)).all())


def finite(*arrays: np.ndarray) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


@kernel
def softmax(scores: Floats) -> Floats:
    """In place, one row at a time, so that a row gets the same bits in any batch."""
    for row in range(len(scores)):
        largest, total = _largest(scores, row), 0.0
        for output in range(scores.shape[1]):
            scores[row, output] = np.exp(scores[row, output] - largest)
            total += scores[row, output]
        for output in range(scores.shape[1]):
            scores[row, output] /= total
    return scores


@kernel
def log_softmax(scores: Floats) -> Floats:
    """Likewise."""
    for row in range(len(scores)):
        largest, total = _largest(scores, row), 0.0
        for output in range(scores.shape[1]):
            total += np.exp(scores[row, output] - largest)
        for output in range(scores.shape[1]):
            scores[row, output] = scores[row, output] - largest - np.log(total)
    return scores


@inner_kernel
def _largest(scores: Floats, row: int) -> float:
    largest = -np.inf
    for output in range(scores.shape[1]):
        largest = max(largest, scores[row, output])
    return largest

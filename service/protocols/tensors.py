"""The Open Inference Protocol's inference request and reply, with Triton's extension for binary tensor data."""

import math
import struct
from dataclasses import dataclass, field
from io import BytesIO
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel, Field, ValidationError

from service.client_json import invalid_input, parse_json
from service.errors import InvalidInput
from service.model import Model, ModelCard, Prediction
from service.protocols.codec import JSON_HEADERS, Reply, RequestRows, as_json, check_count
from service.store.model_cache import Loaded
from service.tables import NO_OPTIONS, CellOptions, parse_records

JSON_LENGTH = b"inference-header-content-length"
Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]
Parameters = Annotated[dict[str, Any] | None, Field(description="Only those of the binary extension are read.")]


class TensorShape(BaseModel):
    """A named tensor."""

    name: str = Field(description="An input is named after its column.", examples=["amount"])
    datatype: Datatype = Field(description="The type of its elements. `BYTES` is UTF-8 text.", examples=["FP64"])
    shape: list[int] = Field(max_length=2, description="Rows, then columns. In metadata, -1 is any number of rows.")


class Tensor(TensorShape):
    """A tensor and its elements."""

    parameters: Parameters = None
    data: list[Any] | None = Field(None, description="The elements, row by row. `null` is a missing value.")


class WantedOutput(BaseModel):
    """An output to return."""

    name: str = Field(description="`predict`, or for a classifier also `predict_proba`.", examples=["predict_proba"])
    parameters: Parameters = None


class InferenceRequest(BaseModel):
    """Rows to score."""

    id: str | None = Field(None, description="Any text, which the reply repeats.")
    parameters: Parameters = None
    inputs: list[Tensor] = Field(
        min_length=1, description="One for each column, or one matrix with the columns in the order of the metadata."
    )
    outputs: list[WantedOutput] | None = Field(None, max_length=2, description="The default is all of them.")


def output_shapes(card: ModelCard) -> dict[str, tuple[Datatype, int]]:
    """Each output's datatype and width."""
    if card.classes is None:
        return {"predict": ("FP64", 1)}
    return {"predict": ("BYTES", 1), "predict_proba": ("FP64", len(card.classes))}


@dataclass
class TensorCodec:
    model_name: str
    body: bytes
    json_length: bytes  # the header that says where binary data begins, or empty
    options: CellOptions = NO_OPTIONS
    is_csv: bool = False
    reasons: int = 0
    _request: InferenceRequest = field(init=False)

    def read(self, loaded: Loaded, max_rows: int) -> RequestRows:
        if self.json_length and not (self.json_length.isdigit() and len(self.json_length) < 20):
            raise InvalidInput("Inference-Header-Content-Length must be the number of bytes of JSON in the body.")
        body = BytesIO(self.body)
        try:
            self._request = InferenceRequest.model_validate(parse_json(body.read(int(self.json_length or -1))))
        except ValidationError as error:
            raise invalid_input(error.errors()) from None
        columns = _columns(self._request.inputs, body, loaded.model, max_rows)
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return rows if self.options is NO_OPTIONS else parse_records(rows, loaded.model.columns, self.options)

    def write(self, loaded: Loaded, rows: RequestRows, prediction: Prediction, threads: int) -> Reply:
        request, card = self._request, loaded.model.card
        shapes = output_shapes(card)
        wanted = {output.name: output.parameters for output in request.outputs or ()} or dict.fromkeys(shapes)
        if unknown := wanted.keys() - shapes.keys():
            raise InvalidInput(f"The model has no output {min(unknown)[:64]!r}; ask for {' or '.join(shapes)}.")
        outputs, binary = [], []
        for name, parameters in wanted.items():
            datatype, width = shapes[name]
            output: dict[str, Any] = {"name": name, "datatype": datatype, "shape": [len(rows), width]}
            if (parameters or {}).get("binary_data", (request.parameters or {}).get("binary_data_output")):
                binary.append(_as_binary(prediction, datatype))
                output["parameters"] = {"binary_data_size": len(binary[-1])}
            else:
                output["data"] = prediction.labels if datatype == "BYTES" else as_json(prediction.values.ravel())
            outputs.append(output)
        # The protocol allows only a string, a number or a boolean as a parameter.
        notes = {"calibrated": card.calibrated, "warnings": " ".join(prediction.warnings)}
        reply = {"model_name": self.model_name, "model_version": loaded.id, "parameters": notes, "outputs": outputs}
        if request.id is not None:
            reply["id"] = request.id
        text = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
        mixed = (b"content-type", b"application/octet-stream"), (JSON_LENGTH, b"%d" % len(text))
        return Reply(b"".join([text, *binary]), len(rows), mixed if binary else JSON_HEADERS)


def _columns(inputs: list[Tensor], binary: BytesIO, model: Model, max_rows: int) -> dict[str, list[Any]]:
    first, width = inputs[0], len(model.columns)
    rows = first.shape[0] if first.shape else 1
    check_count(rows, max_rows)
    if len(inputs) == 1 and first.shape[1:] == [width]:
        cells = _elements(first, binary)
        return {column.name: cells[place::width] for place, column in enumerate(model.columns)}
    columns = {}
    for tensor in inputs:
        if (tensor.shape or [1]) not in ([rows], [rows, 1]):
            raise _misfit(tensor, f"needs the shape [{rows}] or [{rows}, 1], or to be the only input, {width} wide")
        if tensor.name in columns:
            raise _misfit(tensor, "appears twice; send it once")
        columns[tensor.name] = _elements(tensor, binary)
    return columns


def _elements(tensor: Tensor, binary: BytesIO) -> list[Any]:
    cells, count = tensor.data, math.prod(tensor.shape)
    if cells is None:
        size = (tensor.parameters or {}).get("binary_data_size")
        if type(size) is not int or not 0 <= size < 2**40 or len(raw := binary.read(size)) != size:
            raise _misfit(tensor, "needs `data`, or as many bytes after the JSON as its `binary_data_size` says")
        try:
            cells = _texts(raw, count) if tensor.datatype == "BYTES" else _numbers(raw, tensor.datatype)
        except ValueError:
            raise _misfit(tensor, f"has binary data that is not {tensor.datatype}, or is infinite") from None
    elif cells and type(cells[0]) is list:
        if any(type(row) is not list or [len(row)] != tensor.shape[1:] for row in cells):
            raise _misfit(tensor, "has nested `data` that does not follow its shape")
        cells = list(chain.from_iterable(cells))
    if len(cells) != count:
        raise _misfit(tensor, f"has {len(cells):,} elements, where its shape calls for {count:,}")
    return cells


def _numbers(raw: bytes, datatype: Datatype) -> list[Any]:
    numbers = np.frombuffer(raw, np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<"))
    if np.isinf(numbers).any():
        raise ValueError
    cells: list[Any] = numbers.tolist()
    for missing in np.flatnonzero(np.isnan(numbers)):
        cells[missing] = None
    return cells


def _texts(raw: bytes, count: int) -> list[str]:
    """Each element is its length in four bytes, then its text."""
    texts: list[str] = []
    end = 0
    while end < len(raw) and len(texts) < count:
        start = end + 4
        end = start + int.from_bytes(raw[end:start], "little")
        texts.append(raw[start:end].decode())
    if end != len(raw):
        raise ValueError
    return texts


def _as_binary(prediction: Prediction, datatype: Datatype) -> bytes:
    if datatype != "BYTES":
        return prediction.values.astype("<f8").tobytes()
    return b"".join(struct.pack("<I", len(text)) + text for text in map(str.encode, prediction.labels or ()))


def _misfit(tensor: Tensor, fault: str) -> InvalidInput:
    return InvalidInput(f"The input {tensor.name[:64]!r} {fault}.")

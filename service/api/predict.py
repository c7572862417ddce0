"""Score rows with a stored model."""

from typing import Any

import numpy as np
import orjson
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from service.api.bodies import media_type, parse_json, read_body
from service.api.ids import MODEL_EXAMPLE, ModelId
from service.api.problems import problems
from service.api.runtime import Parts
from service.errors import InvalidInput, NotFound, TooLarge, UnsupportedType
from service.model import Model, Prediction
from service.tables import parse_csv

INLINE_BYTES = 4096  # a body this small is scored faster than a thread could be woken

router = APIRouter(prefix="/v1/models", tags=["models"])


class Rows(BaseModel):
    """Rows to score."""

    rows: list[dict[str, float | str | bool | None]] = Field(
        description="An object for each row, keyed by column name. `null` is a missing value; other keys are ignored."
    )


class Predictions(BaseModel):
    """What every reply of the predict route holds."""

    model_id: str = Field(description="The model that answered.", examples=[MODEL_EXAMPLE])
    warnings: list[str] = Field(description="Such as a category that training never saw.", examples=[[]])


class ClassPredictions(Predictions):
    """A classifier's reply, in the order of the rows."""

    classes: list[str] = Field(description="The order of each row's probabilities.", examples=[["no", "yes"]])
    probabilities: list[list[float]] = Field(description="One list for each row.", examples=[[[0.97, 0.03]]])
    labels: list[str] = Field(description="The decision for each row.", examples=[["no"]])
    calibrated: bool = Field(description="False if the numbers are only scores, as with validation `none`.")


class NumberPredictions(Predictions):
    """A regression model's reply, in the order of the rows."""

    predictions: list[float] = Field(description="One number for each row.", examples=[[3.2]])


BODY = {
    "application/json": {
        "schema": Rows.model_json_schema(),
        "example": {"rows": [{"amount": 950.0, "country": "US", "channel": "web", "hour": 3, "account_days": 12}]},
    },
    "text/csv": {
        "schema": {"type": "string", "description": "A header, then a line for each row."},
        "example": "amount,country,channel,hour,account_days\n950.0,US,web,3,12\n18.5,DE,shop,14,\n",
    },
}


@router.post(
    "/{model_id}/predict",
    response_model=ClassPredictions | NumberPredictions,
    responses=problems(NotFound, TooLarge, UnsupportedType),
    openapi_extra={"requestBody": {"required": True, "content": BODY}},
)
async def predict(model_id: ModelId, request: Request, parts: Parts) -> Response:
    """Score rows sent as JSON or CSV. Columns match by name, and a row gets the same numbers in any batch or format."""
    model = parts.models.peek(model_id) or await run_in_threadpool(parts.models.load, model_id)
    body = await read_body(request.scope, request.receive, parts.settings.max_predict_mb)
    arguments = model_id, model, media_type(request.scope), body, parts.settings.max_predict_rows
    reply = _answer(*arguments) if len(body) <= INLINE_BYTES else await run_in_threadpool(_answer, *arguments)
    return Response(reply, media_type="application/json")


def _answer(model_id: str, model: Model, content_type: bytes, body: bytes, max_rows: int) -> bytes:
    prediction = _score(model, content_type, body, max_rows)
    reply: dict[str, Any] = {"model_id": model_id}
    if prediction.labels is None:
        reply["predictions"] = np.ascontiguousarray(prediction.values[:, 0])
    else:
        reply["classes"], reply["probabilities"] = model.card.classes, np.ascontiguousarray(prediction.values)
        reply["labels"], reply["calibrated"] = prediction.labels, model.card.calibrated
    return orjson.dumps(reply | {"warnings": prediction.warnings}, option=orjson.OPT_SERIALIZE_NUMPY)


def _score(model: Model, content_type: bytes, body: bytes, max_rows: int) -> Prediction:
    if content_type == b"text/csv":
        table = parse_csv(body, model.columns)
        _check_count(table.num_rows, max_rows)
        return model.predict_table(table)
    if content_type != b"application/json":
        raise UnsupportedType("Send rows with the header Content-Type: application/json or Content-Type: text/csv.")
    document = parse_json(body)
    rows = document.get("rows") if isinstance(document, dict) else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InvalidInput('`rows` must be a list with an object for each row, as in {"rows": [{"amount": 12.5}]}.')
    _check_count(len(rows), max_rows)
    return model.predict_rows(rows)


def _check_count(rows: int, max_rows: int) -> None:
    if rows > max_rows:
        raise TooLarge(f"The request has {rows:,} rows, over the limit of {max_rows:,}; send them in several requests.")

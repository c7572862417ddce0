"""Score rows with a stored model."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope

from service.api.http.bodies import declared_charset, media_type, read_body
from service.api.http.problems import problems
from service.api.http.resource_ids import MODEL_EXAMPLE, ModelName
from service.api.inference.offloading import answer, as_response
from service.api.server.runtime import Parts, Runtime
from service.errors import NotFound, TooLarge, UnsupportedType
from service.protocols.codec import Reply
from service.protocols.rows import MAX_EXPLAINED_ROWS, RowsCodec
from service.tables import NO_OPTIONS, TextOptions

router = APIRouter(prefix="/v1/models", tags=["models"])


class PredictQuery(TextOptions):
    reasons: int = Field(
        0,
        ge=0,
        le=20_000,
        description=f"How many of the columns that moved each prediction most to list. Up to {MAX_EXPLAINED_ROWS:,} "
        "rows can be explained at once, and fewer with a slow model.",
    )


class Rows(BaseModel):
    """Rows to score."""

    rows: list[dict[str, float | str | bool | None]] = Field(
        description="An object for each row, keyed by column name. `null` is a missing value; other keys are ignored."
    )


class Contribution(BaseModel):
    """One column's part in a prediction."""

    name: str = Field(description="The column.", examples=["amount"])
    contribution: float = Field(description="How far its value moved the prediction, up or down.", examples=[0.021])


class Reason(BaseModel):
    """Shapley values for one row. The baseline, the contributions and the rest add up to the prediction."""

    explains: str = Field(
        description="The class whose probability this is: the positive one, or the row's label if there are more than "
        "two. For a regression, the target.",
        examples=["yes"],
    )
    baseline: float = Field(description="The prediction for a typical row.", examples=[0.004])
    columns: list[Contribution] = Field(description="The strongest first, without any that changed nothing.")
    rest: float = Field(description="The sum of the contributions that are not listed.", examples=[0.005])


class Predictions(BaseModel):
    """What every reply of the predict route holds."""

    model_id: str = Field(description="The model that answered.", examples=[MODEL_EXAMPLE])
    warnings: list[str] = Field(description="Such as a category that training never saw.", examples=[[]])
    reasons: list[Reason] | None = Field(None, description="One for each row, if the request asked for `reasons`.")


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
async def predict(
    model_id: ModelName, request: Request, parts: Parts, query: Annotated[PredictQuery, Query()]
) -> Response:
    """Score rows sent as JSON or CSV. Columns match by name, and a row gets the same numbers in any batch or format.

    Cells are read as in training. The reading options are only for a body that a refusal or a warning is about.
    """
    return as_response(await answer_rows(parts, model_id, request.scope, request.receive, query, query.reasons))


async def answer_rows(
    parts: Runtime, name: str, scope: Scope, receive: Receive, options: TextOptions = NO_OPTIONS, reasons: int = 0
) -> Reply:
    content_type, charset = media_type(scope), declared_charset(scope)
    if content_type not in (b"application/json", b"text/csv"):
        raise UnsupportedType("Send rows with the header Content-Type: application/json or Content-Type: text/csv.")
    is_csv = content_type == b"text/csv"
    if charset and not options.encoding and (is_csv or charset != "utf-8"):  # JSON is UTF-8 in any case
        options = options.model_copy(update={"encoding": charset})
    body = await read_body(scope, receive, parts.settings.max_predict_mb)
    return await answer(parts, name, RowsCodec(body, is_csv, reasons, options))

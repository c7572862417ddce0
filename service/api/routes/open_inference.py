"""The Open Inference Protocol (KServe V2) over REST. A name is an id or an alias, and a version is an id."""

from importlib.metadata import version as installed_version
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope

from service.api.http.bodies import header, read_body
from service.api.http.resource_ids import MODEL_EXAMPLE, ModelName
from service.api.inference.offloading import answer, as_response
from service.api.routes import health
from service.api.server.runtime import Parts, Runtime
from service.errors import InvalidInput, NotFound
from service.protocols.codec import Reply
from service.protocols.tensors import JSON_LENGTH, Tensor, TensorCodec, TensorShape, output_shapes
from service.store.model_cache import Loaded
from service.tables import NO_OPTIONS, CellOptions

Options = Annotated[CellOptions, Query()]
Version = Annotated[str, Path(description="The id of the model that the name stands for.", examples=[MODEL_EXAMPLE])]


class Failure(BaseModel):
    """Why a request failed."""

    error: str = Field(description="The cause and the remedy.")


class Liveness(BaseModel):
    """A passed check."""

    live: bool = Field(True, description="Always true.")


class Readiness(Liveness):
    """A passed check."""

    ready: bool = Field(True, description="Always true: a failed check is an error reply.")


class ModelReadiness(BaseModel):
    """A model that is loaded."""

    name: str = Field(description="The name that was asked for.")
    ready: bool = Field(True, description="Always true: a failed check is an error reply.")


class ServerMetadata(BaseModel):
    """What the server is."""

    name: str = Field("rarefy", description="The product.")
    version: str = Field(installed_version("rarefy"), description="Its release.")
    extensions: list[str] = Field(["binary_tensor_data"], description="What it adds to the protocol.")


class ModelMetadata(BaseModel):
    """What a model takes and gives."""

    name: str = Field(description="The name that was asked for.")
    versions: list[str] = Field(description="The id of the model that the name stands for.")
    platform: str = Field("rarefy", description="What runs it.")
    inputs: list[TensorShape] = Field(description="Its columns. Categories and dates are `BYTES`.")
    outputs: list[TensorShape] = Field(description="`predict_proba` follows the order of the model's `classes`.")


class InferenceResponse(BaseModel):
    """The outputs that were asked for."""

    model_name: str = Field(description="The name that was asked for.")
    model_version: str = Field(description="The id of the model that answered.")
    id: str | None = Field(None, description="The request's `id`, if it had one.")
    parameters: dict[str, bool | str] = Field(description="`calibrated`, and any `warnings` as one text.")
    outputs: list[Tensor] = Field(description="With a row for each row of the inputs.")


router = APIRouter(
    prefix="/v2",
    tags=["open inference"],
    responses={status: {"model": Failure, "description": "An error"} for status in ("4XX", "5XX")},
)

EXAMPLE = {"amount": 950, "country": "US", "channel": "web", "hour": 3, "account_days": 12}
EXAMPLE_INPUTS = [
    {"name": name, "shape": [1, 1], "datatype": "BYTES" if isinstance(cell, str) else "FP64", "data": [cell]}
    for name, cell in EXAMPLE.items()
]
BODY = {"schema": {"$ref": "#/components/schemas/InferenceRequest"}, "example": {"inputs": EXAMPLE_INPUTS}}
INFER: dict[str, Any] = {
    "response_model": InferenceResponse,
    "responses": {200: {"content": {"application/octet-stream": {}}}},
    "openapi_extra": {"requestBody": {"required": True, "content": {"application/json": BODY}}},
}


@router.get("")
async def server_metadata() -> ServerMetadata:
    """The server's name, version and extensions."""
    return ServerMetadata()


@router.get("/health/live", openapi_extra={"security": []})
async def server_live() -> Liveness:
    """Answers as long as the process serves requests."""
    return Liveness()


@router.get("/health/ready", openapi_extra={"security": []})
def server_ready(parts: Parts) -> Readiness:
    """Answers 200 when `/health/ready` does."""
    health.ready(parts)
    return Readiness()


@router.get("/models/{model_id}")
def model_metadata(model_id: ModelName, parts: Parts) -> ModelMetadata:
    """A model's inputs and outputs."""
    return _describe(model_id, parts.models.load(model_id))


@router.get("/models/{model_id}/ready")
def model_ready(model_id: ModelName, parts: Parts) -> ModelReadiness:
    """Load a model, so that its first prediction need not wait."""
    parts.models.load(model_id)
    return ModelReadiness(name=model_id)


@router.post("/models/{model_id}/infer", **INFER)
async def infer(model_id: ModelName, request: Request, parts: Parts, options: Options) -> Response:
    """Score rows. The numbers are those of the predict route."""
    return as_response(await answer_tensors(parts, model_id, request.scope, request.receive, options))


@router.get("/models/{model_id}/versions/{version}")
def version_metadata(model_id: ModelName, version: Version, parts: Parts) -> ModelMetadata:
    """The same as without the version, but only while the name stands for this one."""
    return _describe(model_id, _load_version(parts, model_id, version))


@router.get("/models/{model_id}/versions/{version}/ready")
def version_ready(model_id: ModelName, version: Version, parts: Parts) -> ModelReadiness:
    """The same as without the version, but only while the name stands for this one."""
    _load_version(parts, model_id, version)
    return ModelReadiness(name=model_id)


@router.post("/models/{model_id}/versions/{version}/infer", **INFER)
async def infer_with_version(
    model_id: ModelName, version: Version, request: Request, parts: Parts, options: Options
) -> Response:
    """The same as without the version, but only while the name stands for this one."""
    await to_thread.run_sync(_load_version, parts, model_id, version)
    return as_response(await answer_tensors(parts, model_id, request.scope, request.receive, options, version))


async def answer_tensors(
    parts: Runtime, name: str, scope: Scope, receive: Receive, options: CellOptions = NO_OPTIONS, version: str = ""
) -> Reply:
    if header(scope, b"content-encoding") not in (b"", b"identity"):
        raise InvalidInput("The body has a Content-Encoding; send it without compression.")
    body = await read_body(scope, receive, parts.settings.max_predict_mb)
    return await answer(parts, version or name, TensorCodec(name, body, header(scope, JSON_LENGTH), options))


def _load_version(parts: Runtime, name: str, version: str) -> Loaded:
    if (loaded := parts.models.load(name)).id != version:
        raise NotFound(f"The only version of '{name}' is {loaded.id}; ask for that one, or for no version.")
    return loaded


def _describe(name: str, loaded: Loaded) -> ModelMetadata:
    card = loaded.model.card
    inputs = [
        TensorShape(name=feature.name, datatype="FP64" if feature.type == "number" else "BYTES", shape=[-1, 1])
        for feature in card.features
    ]
    outputs = [
        TensorShape(name=output, datatype=datatype, shape=[-1, width])
        for output, (datatype, width) in output_shapes(card).items()
    ]
    return ModelMetadata(name=name, versions=[loaded.id], inputs=inputs, outputs=outputs)

"""Put the routes, the docs and the middleware together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from service.api.http.problems import Problem, answer_errors_as_problems, problems
from service.api.middleware.access_log import AccessLog
from service.api.middleware.authentication import Authentication
from service.api.middleware.fast_path import FastPath
from service.api.routes import (
    algorithms,
    aliases,
    datasets,
    health,
    jobs,
    model_files,
    models,
    open_inference,
    predict,
    prometheus,
    scorings,
    submissions,
)
from service.api.routes.console import add_console
from service.api.server.runtime import Runtime
from service.bundled import bundled
from service.errors import Forbidden, InvalidInput, RarefyError, Unauthorized, Unavailable
from service.protocols.tensors import InferenceRequest
from service.tables import ReadOptions

INTRODUCTION = """
Train ensembles for rare events, and get probabilities that mean what they say. To try it from this page:

1. Save [payments.csv](/docs/examples/payments.csv), and send it to **POST /v1/datasets**.
2. Paste the reply's `id` into the example of **POST /v1/jobs**, as `dataset_id`.
3. Give the job's `id` to **GET /v1/jobs/{job_id}**, with `wait` set to 30.
4. Give its `model_id` to **POST /v1/models/{model_id}/predict**.

If the server asks for a key, enter it under **Authorize**. Every error is a problem document (RFC 9457) whose `detail`
names the cause and the remedy.
"""
TAGS = {
    "datasets": "Uploaded tables.",
    "jobs": "Training, comparing, evaluating and scoring, in the background.",
    "models": "Trained models and their predictions.",
    "aliases": "Names for models, which can be moved without a pause.",
    "algorithms": "The methods on offer.",
    "open inference": "Predictions in the Open Inference Protocol (KServe V2), whose errors have their own form.",
    "health": "Probes, which need no key, and metrics.",
}
RESOURCES = (datasets, submissions, jobs, models, predict, model_files, scorings, aliases, algorithms, prometheus)


def create_app(runtime: Runtime) -> ASGIApp:
    api = create_api()
    api.state.runtime = runtime
    app: ASGIApp = Authentication(FastPath(api, runtime), runtime.settings, runtime.keys)
    if origins := runtime.settings.cors_origins:
        # Outside authentication, because a preflight carries no key and a page must be able to read a refusal.
        app = CORSMiddleware(app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"])
    return AccessLog(app)


def create_api() -> FastAPI:
    api = FastAPIOffline(
        title="Rarefy",
        version=version("rarefy"),
        description=INTRODUCTION,
        openapi_tags=[{"name": name, "description": text} for name, text in TAGS.items()],
        lifespan=_lifespan,
        redoc_url=None,  # its page loads a logo from the internet
        static_url="/docs/static",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None, "defaultModelsExpandDepth": 0},
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
    )
    for resource in RESOURCES:
        api.include_router(
            resource.router, responses=problems(Unauthorized, Forbidden, InvalidInput, RarefyError, Unavailable)
        )
    api.include_router(open_inference.router)
    api.include_router(health.router, responses=problems(Forbidden))
    api.mount("/docs/examples", StaticFiles(directory=bundled("examples")))
    add_console(api)
    answer_errors_as_problems(api)
    _complete_openapi(api)
    return api


def _complete_openapi(api: FastAPI) -> None:
    """Add what FastAPI cannot see, since authentication and the error replies sit outside its routes."""
    document = api.openapi()  # FastAPI keeps this very object and serves it
    key = {"type": "http", "scheme": "bearer", "description": "From `rarefy keys create`. Not needed on loopback."}
    document["components"]["securitySchemes"] = {"key": key}
    document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    document["components"]["schemas"]["ReadOptions"] = ReadOptions.model_json_schema()  # an upload's form has only text
    inference = InferenceRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    document["components"]["schemas"] |= inference.pop("$defs") | {"InferenceRequest": inference}
    document["security"] = [{"key": []}, {}]


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    runtime: Runtime = api.state.runtime
    runtime.start()
    yield
    await asyncio.to_thread(runtime.close)

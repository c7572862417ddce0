"""The routes that train, compare and evaluate, and how any job is submitted."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header
from pydantic import BaseModel, Field

from service.api.http.bodies import JsonRoute
from service.api.http.problems import problems
from service.api.http.resource_ids import DATASET_EXAMPLE, ModelName
from service.api.routes.jobs import Job
from service.api.server.runtime import Parts, Runtime
from service.errors import DiskFull, NotFound, QueueFull, TooLarge, UnsupportedType
from service.jobs.queue import Submission
from service.model import ModelCard
from service.settings import Settings
from service.store.aliases import get_model
from service.store.database.orm import DatasetRow, JobKind
from service.store.database.queries import get
from service.tables import Profile
from service.training.request import ComparisonRequest, EvaluationRequest, TrainingRequest
from service.training.request_checks import check_evaluation, check_memory, check_request

router = APIRouter(
    prefix="/v1",
    tags=["jobs"],
    route_class=JsonRoute,
    responses=problems(NotFound, TooLarge, UnsupportedType, QueueFull, DiskFull),
)

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Any text of your choice. The same request with the same key returns the first job again.",
    ),
]


class OnDataset(BaseModel):
    dataset_id: str = Field(description="The `id` that the upload returned.", examples=[DATASET_EXAMPLE])


class TrainingJob(TrainingRequest, OnDataset):
    """What to learn, from which table."""


class ComparisonJob(ComparisonRequest, OnDataset):
    """Several ensembles to train on the same folds."""


class EvaluationJob(EvaluationRequest, OnDataset):
    """A labelled table to score a model on, with rows that it was not trained on."""


def examples(**bodies: dict[str, Any]) -> Any:
    """Bodies that work as they are on a table like payments.csv, once its id is pasted in."""
    return Body(
        openapi_examples={
            name: {"summary": name.replace("_", " ").capitalize(), "value": {"dataset_id": DATASET_EXAMPLE} | body}
            for name, body in bodies.items()
        }
    )


PAYMENTS: dict[str, Any] = {"target": "fraud"}
FOREST = {"algorithm": "balanced_random_forest", "n_estimators": 100}
TRAINING_EXAMPLES = examples(
    a_balanced_forest=PAYMENTS | {"ensemble": FOREST},
    the_defaults=PAYMENTS,
    a_miss_costs_fifty_false_alarms=PAYMENTS
    | {"ensemble": FOREST, "threshold": {"rule": "cost", "false_positive": 1, "false_negative": 50}},
)
COMPARISON_EXAMPLES = examples(two_methods=PAYMENTS | {"ensembles": [FOREST, {"algorithm": "smote_bagging"}]})


@router.post("/jobs", status_code=202)
def train(body: Annotated[TrainingJob, TRAINING_EXAMPLES], parts: Parts, key: IdempotencyKey = None) -> Job:
    """Train a model. Follow the job with `GET /v1/jobs/{job_id}?wait=30`, which gives its `model_id`.

    The Schema tab lists every method under `ensemble`, each with its own parameters.
    """
    return submit(parts, "train", body, key, partial(_check_training, body, parts.settings))


@router.post("/comparisons", status_code=202)
def compare(body: Annotated[ComparisonJob, COMPARISON_EXAMPLES], parts: Parts, key: IdempotencyKey = None) -> Job:
    """Train several ensembles on the same folds. The job's `result` is a leaderboard, with a model for each entry."""
    return submit(parts, "compare", body, key, partial(_check_training, body, parts.settings))


@router.post("/models/{model_id}/evaluations", status_code=202)
def evaluate(
    model_id: ModelName,
    body: Annotated[EvaluationJob, examples(a_table_of_newer_rows={})],
    parts: Parts,
    key: IdempotencyKey = None,
) -> Job:
    """Score a stored model on another labelled table. The job's `result` holds the metrics.

    Rows that the model was trained on are left out and counted in `seen_rows`, even if they were uploaded again. So the
    job fails on the model's own table, such as payments.csv: upload newer rows, or read the model's own `metrics`.
    """
    return submit_on_model(parts, "evaluate", body, key, partial(check_evaluation, body), model_id)


def _check_training(body: TrainingJob | ComparisonJob, settings: Settings, profile: Profile) -> None:
    check_request(body, profile)
    # The default limit follows this machine's memory, which says nothing of a cluster's.
    if settings.dask_scheduler is None or "job_memory_mb" in settings.model_fields_set:
        check_memory(body, profile, settings.job_memory_mb)


def submit_on_model(
    parts: Runtime,
    kind: JobKind,
    body: OnDataset,
    key: str | None,
    check: Callable[[ModelCard, Profile], None],
    model_name: str,
) -> Job:
    model = get_model(parts.store.database, model_name)
    return submit(parts, kind, body, key, partial(check, ModelCard.model_validate(model.card)), model.id, model_name)


def submit(
    parts: Runtime,
    kind: JobKind,
    body: OnDataset,
    key: str | None,
    check: Callable[[Profile], None],
    model_id: str | None = None,
    model_name: str | None = None,
) -> Job:
    """Queue a job, unless `check` finds in the table's profile that it cannot succeed."""
    request = body.model_dump(mode="json", exclude_unset=True, exclude={"dataset_id"})
    submission = Submission(kind, body.dataset_id, request, model_id, model_name)
    if (job := parts.queue.replay(submission, key)) is None:
        check(Profile.model_validate(get(parts.store.database, DatasetRow, body.dataset_id).profile))
        job = parts.queue.submit(submission, key)
        parts.dispatcher.wake()
    return Job.model_validate(job)

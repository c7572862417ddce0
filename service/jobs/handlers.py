"""What each kind of job does. Only workers import this module."""

import time
from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from service.client_json import invalid_input
from service.errors import InvalidInput, StorageAway
from service.jobs.batch_scoring import ScoringRequest, write_scores
from service.jobs.messages import JobMessage, JobOutcome
from service.jobs.tasks import TaskContext
from service.model import Model, load_model
from service.store.database.orm import JobKind
from service.store.models import SavedModel, save_file
from service.training.compare import compare as compare_ensembles
from service.training.evaluation.new_table import evaluate as evaluate_model
from service.training.request import ComparisonRequest, EvaluationRequest, TrainingRequest
from service.training.runner import FITTING_SHARE, LocalRunner, Runner
from service.training.train import train as train_model

Request = TypeVar("Request", bound=BaseModel)


def train(context: TaskContext, message: JobMessage) -> JobOutcome:
    request = _read(TrainingRequest, message)
    with message.source(context) as source:
        model = train_model(source, request, _runner(context, message))
    return JobOutcome([_save(context, model)], warnings=model.card.warnings)


def compare(context: TaskContext, message: JobMessage) -> JobOutcome:
    request = _read(ComparisonRequest, message)
    with message.source(context) as source:
        leaderboard, models = compare_ensembles(source, request, _runner(context, message))
    saved = [_save(context, model) for model in models]
    for entry, model in zip(leaderboard.entries, saved, strict=True):
        entry.model_id = model.id
    warnings = dict.fromkeys(warning for model in models for warning in model.card.warnings)
    return JobOutcome(saved, leaderboard.model_dump(mode="json"), list(warnings))


def evaluate(context: TaskContext, message: JobMessage) -> JobOutcome:
    request = _read(EvaluationRequest, message)
    context.report(0.0, "scoring")
    model = _input_model(context, message)
    with message.source(context) as source, message.training_source(context) as training_source:
        evaluation = evaluate_model(model, training_source, source, request, context.threads)
    return JobOutcome(result=evaluation.model_dump(mode="json"), warnings=evaluation.warnings)


def score(context: TaskContext, message: JobMessage) -> JobOutcome:
    request = _read(ScoringRequest, message)
    with message.source(context) as source, context.scratch.folder() as folder:
        path = folder / "scores.parquet"
        result, warnings = write_scores(context, _input_model(context, message), source, request, path)
        return JobOutcome(result=result.model_dump(mode="json"), warnings=warnings, blob=context.blobs.put("job", path))


HANDLERS: dict[JobKind, Callable[[TaskContext, JobMessage], JobOutcome]] = {
    "train": train,
    "compare": compare,
    "evaluate": evaluate,
    "score": score,
}


def _read(schema: type[Request], message: JobMessage) -> Request:
    """A job's request is a record, and the job may have waited through an upgrade that no longer allows it."""
    try:
        return schema.model_validate(message.request)
    except ValidationError as error:
        mistake = str(invalid_input(error.errors())).removesuffix(".")
        raise InvalidInput(f"This release cannot run the job as submitted: {mistake}; submit it again.") from None


def _input_model(context: TaskContext, message: JobMessage) -> Model:
    assert message.model_blob is not None
    with context.blobs.fetch(message.model_blob) as path:
        return load_model(path)


def _runner(context: TaskContext, message: JobMessage) -> Runner:
    if context.settings.dask_scheduler is None:
        return LocalRunner(threads=context.threads, report=context.report)
    from service.jobs.executors.dask.runner import DaskRunner  # an extra

    return DaskRunner(context, message, context.threads)


def _save(context: TaskContext, model: Model) -> SavedModel:
    """A trained model is worth keeping while the storage is away. The job's deadline bounds the wait."""
    while True:
        try:
            return save_file(model, context.blobs, context.scratch)
        except StorageAway:
            context.report(FITTING_SHARE[1], "waiting for the storage")
            time.sleep(1)

"""Read and delete trained models, and derive one with another threshold."""

from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import Field

from service.api.http.bodies import JsonRoute
from service.api.http.paging import Page, PageQuery, QueryText, read_page
from service.api.http.problems import problems
from service.api.http.resource_ids import DATASET_EXAMPLE, JOB_EXAMPLE, ModelId, Resource
from service.api.server.runtime import Parts
from service.errors import Conflict, DiskFull, NotFound, TooLarge, UnsupportedType
from service.model import ModelCard, Report
from service.model.threshold_rules import ThresholdRule
from service.store.database.orm import ModelRow
from service.store.database.queries import get
from service.store.models import add_model, delete_model
from service.training.evaluation.apply_threshold import with_threshold

router = APIRouter(prefix="/v1/models", tags=["models"], route_class=JsonRoute)

RULE_EXAMPLES = Body(
    openapi_examples={
        "budget": {"summary": "Flag 2% of rows", "value": {"rule": "alert_rate", "rate": 0.02}},
        "cost": {"summary": "Least cost", "value": {"rule": "cost", "false_positive": 1, "false_negative": 50}},
    }
)


class StoredModel(ModelCard, Resource):
    """A trained model. It never changes, and it does not need its dataset."""

    job_id: str | None = Field(description="The job that made it.", examples=[JOB_EXAMPLE])
    dataset_id: str | None = Field(description="The table that it learned from.", examples=[DATASET_EXAMPLE])
    parent_id: str | None = Field(description="The model that it copies, but for the threshold.", examples=[None])


class ModelQuery(PageQuery):
    algorithm: QueryText | None = Field(None, description="Only the models of this method.")
    dataset_id: QueryText | None = Field(None, description="Only the models that learned from this table.")
    job_id: QueryText | None = Field(None, description="Only the models that this job made.")


@router.get("")
def list_models(query: Annotated[ModelQuery, Query()], parts: Parts) -> Page[StoredModel]:
    """The trained models."""
    return read_page(parts.store.database, ModelRow, query, show_model)


@router.get("/{model_id}", responses=problems(NotFound))
def get_model(model_id: ModelId, parts: Parts) -> StoredModel:
    """A model's features, settings and threshold, and its metrics on rows that the fit did not see."""
    return show_model(get(parts.store.database, ModelRow, model_id))


@router.get("/{model_id}/report", responses=problems(NotFound))
def get_report(model_id: ModelId, parts: Parts) -> Report:
    """Curves, the outcome at each threshold, and the importance of each column."""
    if (report := parts.models.load(model_id).model.report) is None:
        raise NotFound("This model was trained with validation `none`, so it has no report; train it with another.")
    return report


@router.post(
    "/{model_id}/threshold", status_code=201, responses=problems(NotFound, TooLarge, UnsupportedType, DiskFull)
)
def apply_threshold(model_id: ModelId, rule: Annotated[ThresholdRule, RULE_EXAMPLES], parts: Parts) -> StoredModel:
    """Make a new model that gives the same probabilities and labels them by another rule. Nothing is trained."""
    parent = get(parts.store.database, ModelRow, model_id)
    model = with_threshold(parts.models.load(model_id).model, rule)
    return show_model(add_model(parts.store, model, dataset_id=parent.dataset_id, parent_id=parent.id))


@router.delete("/{model_id}", status_code=204, responses=problems(NotFound, Conflict))
def remove_model(model_id: ModelId, parts: Parts) -> None:
    """Delete a model that no alias names and no queued or running job uses."""
    delete_model(parts.store, model_id)
    parts.models.forget(model_id)


def show_model(row: ModelRow) -> StoredModel:
    origin = {"job_id": row.job_id, "dataset_id": row.dataset_id, "parent_id": row.parent_id}
    return StoredModel.model_validate(row.card | origin | {"id": row.id, "created_at": row.created_at})

"""Ids as they appear in paths and replies."""

from datetime import datetime
from typing import Annotated

from fastapi import Depends, Path
from pydantic import BaseModel, Field

from service.api.server.runtime import Parts
from service.store.aliases import get_model

DATASET_EXAMPLE = "ds_0665e1c1f0a3b27c41d9e05a"
JOB_EXAMPLE = "job_0665e1c2095d40f3a8b6127c"
MODEL_EXAMPLE = "mdl_0665e1c21b7e685e02c9ad41"

DatasetId = Annotated[str, Path(description="The `id` that the upload returned.", examples=[DATASET_EXAMPLE])]
JobId = Annotated[str, Path(description="The `id` that the submission returned.", examples=[JOB_EXAMPLE])]
ModelName = Annotated[str, Path(description="The `model_id` of a job, or an alias.", examples=[MODEL_EXAMPLE])]


def _follow_alias(model_id: ModelName, parts: Parts) -> str:
    return get_model(parts.store.database, model_id).id


ModelId = Annotated[str, Depends(_follow_alias)]


class Resource(BaseModel):
    id: str = Field(description="An opaque id.")
    created_at: datetime = Field(description="When it was made.")

"""Ids as they appear in paths and replies."""

from datetime import datetime
from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, Field

DATASET_EXAMPLE = "ds_0665e1c1f0a3b27c41d9e05a"
JOB_EXAMPLE = "job_0665e1c2095d40f3a8b6127c"
MODEL_EXAMPLE = "mdl_0665e1c21b7e685e02c9ad41"

DatasetId = Annotated[str, Path(description="The `id` that the upload returned.", examples=[DATASET_EXAMPLE])]
JobId = Annotated[str, Path(description="The `id` that the submission returned.", examples=[JOB_EXAMPLE])]
ModelId = Annotated[str, Path(description="The `model_id` of a job that succeeded.", examples=[MODEL_EXAMPLE])]


class Stored(BaseModel):
    id: str = Field(description="An opaque id.")
    created_at: datetime = Field(description="When it was made.")

"""Follow, cancel and delete jobs of every kind."""

import asyncio
import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, Field

from service.api.http.paging import Page, PageQuery, QueryText, read_page
from service.api.http.problems import problems
from service.api.http.resource_ids import DATASET_EXAMPLE, MODEL_EXAMPLE, JobId, Resource
from service.api.server.runtime import Parts
from service.errors import Conflict, NotFound
from service.jobs.batch_scoring import Scores
from service.store.database.orm import ACTIVE, JobKind, JobRow, JobStatus, Json
from service.store.database.queries import get
from service.training.results import Evaluation, Leaderboard

POLL_SECONDS = 0.25  # for a job that another process runs; one of ours announces its end

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


class Job(Resource):
    """Work that was accepted. It survives a restart of the server."""

    model_config = ConfigDict(from_attributes=True)

    kind: JobKind = Field(description="What the job does.")
    status: JobStatus = Field(description="The last three are final.", examples=["succeeded"])
    progress: float = Field(description="From 0 to 1.", examples=[1.0])
    stage: str = Field(description="What it is doing now, in words.", examples=["succeeded"])
    model_id: str | None = Field(
        description="The model that it made; for a comparison, the best one.", examples=[MODEL_EXAMPLE]
    )
    result: Leaderboard | Evaluation | Scores | None = Field(
        description="What a comparison or an evaluation found, or what a scoring job wrote.", examples=[None]
    )
    error: str | None = Field(description="Why it failed, and what to change.", examples=[None])
    warnings: list[str] = Field(description="What to know before trusting the outcome.", examples=[[]])
    dataset_id: str = Field(description="The table that it reads.", examples=[DATASET_EXAMPLE])
    input_model_id: str | None = Field(description="The stored model that it reads.", examples=[None])
    request: Json = Field(description="The rest of the submission.", examples=[{"target": "fraud"}])
    attempt: int = Field(description="How many times it has started.", examples=[1])
    started_at: datetime | None = Field(description="When the latest attempt began.")
    finished_at: datetime | None = Field(description="When it ended.")


class JobQuery(PageQuery):
    status: JobStatus | None = Field(None, description="Only the jobs in this state.")
    kind: JobKind | None = Field(None, description="Only the jobs of this kind.")
    dataset_id: QueryText | None = Field(None, description="Only the jobs that read this table.")


@router.get("")
def list_jobs(query: Annotated[JobQuery, Query()], parts: Parts) -> Page[Job]:
    """Jobs of every kind."""
    return read_page(parts.store.database, JobRow, query, Job.model_validate)


@router.get("/{job_id}", responses=problems(NotFound))
async def get_job(
    job_id: JobId,
    parts: Parts,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for the end.", examples=[30])] = 0,
) -> Job:
    """A job's state. With `wait`, the reply comes as soon as the job ends, or when the time is up."""
    deadline = time.monotonic() + wait
    with parts.changes.watch(job_id) as changed:
        while True:
            changed.clear()
            job = await run_in_threadpool(get, parts.store.database, JobRow, job_id)
            left = deadline - time.monotonic()
            if job.status not in ACTIVE or left <= 0 or parts.draining.is_set():
                return Job.model_validate(job)
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(left, POLL_SECONDS))


@router.post("/{job_id}/cancel", responses=problems(NotFound))
def cancel_job(job_id: JobId, parts: Parts) -> Job:
    """Stop a job and kill its worker. A job that has already ended is returned as it is."""
    job = parts.queue.cancel(job_id)
    parts.dispatcher.stop_job(job_id)
    parts.changes.announce(job_id)
    return Job.model_validate(job)


@router.delete("/{job_id}", status_code=204, responses=problems(NotFound, Conflict))
def remove_job(job_id: JobId, parts: Parts) -> None:
    """Delete the record of a job that has ended, and its file of scores if it has one. Its models stay."""
    if blob := parts.queue.delete(job_id).blob:
        parts.store.blobs.delete(blob)

"""Score a stored table as a job, and download the scores."""

from functools import partial
from typing import Annotated, Literal

import pyarrow.parquet as pq
from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse, StreamingResponse

from service.api.http.bodies import JsonRoute
from service.api.http.downloads import UntilSent, as_csv, attachment, download
from service.api.http.problems import problems
from service.api.http.resource_ids import JobId, ModelName
from service.api.routes.jobs import Job
from service.api.routes.submissions import IdempotencyKey, OnDataset, examples, submit_on_model
from service.api.server.runtime import Parts
from service.errors import Conflict, DiskFull, NotFound, QueueFull, TooLarge, UnsupportedType
from service.jobs.batch_scoring import ScoringRequest, check_scoring
from service.store.database.orm import JobRow
from service.store.database.queries import get

router = APIRouter(prefix="/v1", tags=["jobs"], route_class=JsonRoute, responses=problems(NotFound))

CSV, PARQUET = "text/csv", "application/vnd.apache.parquet"


class ScoringJob(ScoringRequest, OnDataset):
    """A table to score."""


@router.post(
    "/models/{model_id}/scorings", status_code=202, responses=problems(TooLarge, UnsupportedType, QueueFull, DiskFull)
)
def score(
    model_id: ModelName,
    body: Annotated[ScoringJob, examples(beside_the_amount={"keep": ["amount"]})],
    parts: Parts,
    key: IdempotencyKey = None,
) -> Job:
    """Predict every row of a stored table. Once the job has succeeded, `GET /v1/jobs/{job_id}/file` has the scores."""
    return submit_on_model(parts, "score", body, key, partial(check_scoring, body), model_id)


@router.get("/jobs/{job_id}/file", response_class=Response, responses=download(CSV, PARQUET) | problems(Conflict))
def download_scores(
    job_id: JobId,
    parts: Parts,
    until_sent: UntilSent,
    format: Annotated[Literal["csv", "parquet"], Query(description="The kind of file.")] = "csv",
) -> Response:
    """The scores of a scoring job. In CSV, text that a spreadsheet would run as a formula starts with an apostrophe."""
    job = get(parts.store.database, JobRow, job_id)
    if job.kind != "score":
        raise NotFound("Only a scoring job has a file; POST /v1/models/{model_id}/scorings starts one.")
    if job.blob is None:
        raise Conflict(f"This job's status is `{job.status}`; its file exists only once it has succeeded.")
    path, headers = until_sent.enter_context(parts.store.blobs.fetch(job.blob)), attachment(f"{job.id}.{format}")
    if format == "parquet":
        return FileResponse(path, headers=headers, media_type=PARQUET)
    return StreamingResponse(as_csv(pq.ParquetFile(path)), headers=headers, media_type=CSV)

"""The jobs table as a queue.

A claim raises a job's attempt number, and every later write by that worker must match it. So a worker that was
cancelled, or that lost its lease, can no longer change the job, and no job is ever finished twice.
"""

import logging
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import event, exc, func, select
from sqlalchemy.orm import Session, object_session

from service.errors import Conflict, InvalidInput, QueueFull
from service.jobs.messages import JobMessage, JobOutcome, StoredTable
from service.logs import fields
from service.settings import Settings
from service.store.database.orm import ACTIVE, DatasetRow, JobKind, JobRow, JobStatus, Json, ModelRow
from service.store.database.queries import find
from service.store.database.transactions import Database
from service.store.ids import new_id, now
from service.telemetry import JOBS_ENDED

MAX_LAPSES = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Submission:
    kind: JobKind
    dataset_id: str
    request: Json
    input_model_id: str | None = field(default=None, compare=False)  # an alias may move before a repeat
    input_model_name: str | None = None


class Queue:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def replay(self, submission: Submission, idempotency_key: str | None) -> JobRow | None:
        """The job that an earlier request with this key made, if there was one."""
        if idempotency_key is None:
            return None
        with self._database.read() as session:
            job = session.scalar(select(JobRow).filter_by(idempotency_key=idempotency_key))
        if job and Submission(job.kind, job.dataset_id, job.request, None, job.input_model_name) != submission:
            raise InvalidInput(f"This Idempotency-Key made job {job.id} from a different request; use a new key.")
        return job

    def submit(self, submission: Submission, idempotency_key: str | None = None) -> JobRow:
        job = JobRow(id=new_id("job"), idempotency_key=idempotency_key, **asdict(submission))
        try:
            with self._database.write() as session:
                # The locks keep a delete from slipping in between this check and the insert.
                find(session, DatasetRow, submission.dataset_id, lock=True)
                if submission.input_model_id is not None:
                    find(session, ModelRow, submission.input_model_id, lock=True)
                self._refuse_if_full(session)
                session.add(job)
        except (exc.IntegrityError, QueueFull):
            if twin := self.replay(submission, idempotency_key):  # the same request, sent twice at once
                return twin
            raise
        log.info("Job queued", extra=fields(job_id=job.id, kind=job.kind))
        return job

    def cancel(self, job_id: str) -> JobRow:
        with self._database.write() as session:
            job = find(session, JobRow, job_id, lock=True)
            if job.status in ACTIVE:
                _end(job, "cancelled")
        return job

    def delete(self, job_id: str) -> JobRow:
        with self._database.write() as session:
            job = find(session, JobRow, job_id, lock=True)
            if job.status in ACTIVE:
                raise Conflict(f"This job is {job.status}; cancel it first.")
            session.delete(job)
        return job

    def count_active(self) -> dict[JobStatus, int]:
        counts = select(JobRow.status, func.count()).where(JobRow.status.in_(ACTIVE)).group_by(JobRow.status)
        with self._database.read() as session:
            return dict(session.execute(counts).all())

    def claim(self) -> JobMessage | None:
        """Take the oldest queued job."""
        with self._database.write() as session:
            job = session.scalar(_OLDEST_QUEUED)
            if job is None:
                return None
            job.status, job.stage, job.attempt = "running", "starting", job.attempt + 1
            job.started_at, job.lease_until = now(), self._lease_end()
            dataset = find(session, DatasetRow, job.dataset_id)
            model = find(session, ModelRow, job.input_model_id) if job.input_model_id else None
            training = _training_dataset(session, model) if model and job.kind == "evaluate" else None
        table = StoredTable.of(dataset)
        return JobMessage(job.id, job.attempt, job.kind, job.request, table, model.blob if model else None, training)

    def renew(self, message: JobMessage, progress: float, stage: str) -> bool:
        """Extend the lease and record progress. False means that the job is no longer this worker's."""
        with self._database.write() as session:
            if job := _held(session, message):
                job.lease_until, job.progress, job.stage = self._lease_end(), progress, stage
        return job is not None

    def succeed(self, message: JobMessage, outcome: JobOutcome) -> None:
        with self._database.write() as session:
            if job := _held(session, message):
                _end(job, "succeeded")
                job.progress, job.result, job.warnings = 1.0, outcome.result, list(outcome.warnings)
                job.blob = outcome.blob
                job.model_id = outcome.models[0].id if outcome.models else None
                session.add_all(model.row(job_id=job.id, dataset_id=job.dataset_id) for model in outcome.models)

    def fail(self, message: JobMessage, error: str) -> None:
        with self._database.write() as session:
            if job := _held(session, message):
                _end(job, "failed", error)

    def crash(self, message: JobMessage, error: str) -> None:
        with self._database.write() as session:
            if job := _held(session, message):
                job.crashes += 1
                if job.crashes < self._settings.max_crashes:
                    _requeue(job)
                else:
                    _end(job, "failed", f"Stopped retrying after attempt {job.attempt}. {error}")

    def hand_back(self, message: JobMessage) -> None:
        with self._database.write() as session:
            if job := _held(session, message):
                _requeue(job)

    def recover_lapsed(self) -> None:
        """Queue again the jobs whose server stopped renewing their leases."""
        lapsed = select(JobRow).where(JobRow.status == "running", JobRow.lease_until < now())
        with self._database.write() as session:
            for job in session.scalars(lapsed.with_for_update(skip_locked=True)).all():
                job.lapses += 1
                if job.lapses < MAX_LAPSES:
                    _requeue(job)
                else:
                    cause = f"The server was lost {job.lapses} times while it ran this job"
                    _end(job, "failed", f"{cause}; check that the machine has the memory, then submit it again.")

    def _refuse_if_full(self, session: Session) -> None:
        limit = self._settings.max_queued_jobs
        if session.scalars(_COUNT_QUEUED).one() >= limit:
            raise QueueFull(f"The queue is at its limit of {limit} waiting jobs; try again once some have run.")

    def _lease_end(self) -> datetime:
        return now() + timedelta(seconds=self._settings.lease_seconds)


# SQLite has one writer at a time and ignores FOR UPDATE; on PostgreSQL it is what makes a claim exclusive.
_OLDEST_QUEUED = (
    select(JobRow).filter_by(status="queued").order_by(JobRow.id).limit(1).with_for_update(skip_locked=True)
)
_COUNT_QUEUED = select(func.count(JobRow.id)).filter_by(status="queued")


def _training_dataset(session: Session, model: ModelRow) -> StoredTable | None:
    dataset = session.get(DatasetRow, model.dataset_id) if model.dataset_id else None
    return StoredTable.of(dataset) if dataset else None


def _held(session: Session, message: JobMessage) -> JobRow | None:
    job = session.get(JobRow, message.job_id, with_for_update=True)
    return job if job and job.status == "running" and job.attempt == message.attempt else None


def _requeue(job: JobRow) -> None:
    job.status, job.stage, job.progress = "queued", "queued", 0.0
    job.started_at = job.lease_until = None


def _end(job: JobRow, status: JobStatus, error: str | None = None) -> None:
    job.status, job.stage, job.error = status, status, error
    job.finished_at, job.lease_until = now(), None

    @event.listens_for(object_session(job), "after_commit")
    def announce(_: Session) -> None:
        JOBS_ENDED.labels(job.kind, status).inc()
        log.info("Job ended", extra=fields(job_id=job.id, kind=job.kind, status=status))

"""The database's tables. A change here needs a migration, and a test fails until it has one."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, Double, Index, MetaData, String, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from service.store.ids import now

Json = dict[str, Any]
JobKind = Literal["train", "compare", "evaluate", "score"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
KeyScope = Literal["predict", "full"]

ACTIVE = ("queued", "running")


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so every database stores bare UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Prose(TypeDecorator[str]):
    """Text that may quote a user, and so hold the one character that PostgreSQL refuses."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Row(DeclarativeBase):
    metadata = MetaData(naming_convention={"ix": "ix_%(column_0_label)s", "pk": "pk_%(table_name)s"})
    type_annotation_map: ClassVar = {
        datetime: UtcDateTime,
        float: Double,
        Json: JSON(none_as_null=True),
        list[str]: JSON,
        list[Json]: JSON,
        JobKind: String,
        JobStatus: String,
        KeyScope: String,
    }
    noun: ClassVar[str]

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


def _listed_by(table: str, *columns: str) -> tuple[Index, ...]:
    """Lists are ordered by id, so with it in the index a filtered page needs no sorting."""
    return tuple(Index(f"ix_{table}_{column}", column, "id") for column in columns)


class InstallationRow(Row):
    """One row, which tells when this database began: older files cannot be its leftovers."""

    __tablename__ = "installation"


class DatasetRow(Row):
    __tablename__ = "datasets"
    noun = "dataset"

    name: Mapped[str] = mapped_column(Prose, index=True)
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    blob: Mapped[str]  # the typed table
    original_blob: Mapped[str | None]  # the file as it was uploaded
    profile: Mapped[Json]


class JobRow(Row):
    """Jobs and models outlive what they were made from, so their references are not foreign keys."""

    __tablename__ = "jobs"
    __table_args__ = _listed_by("jobs", "kind", "dataset_id", "status")
    noun = "job"

    kind: Mapped[JobKind]
    dataset_id: Mapped[str]
    input_model_id: Mapped[str | None]
    input_model_name: Mapped[str | None]  # as it was sent, so perhaps an alias
    request: Mapped[Json]
    idempotency_key: Mapped[str | None] = mapped_column(index=True, unique=True)

    status: Mapped[JobStatus] = mapped_column(default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str] = mapped_column(default="queued")
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    lapses: Mapped[int] = mapped_column(default=0)
    lease_until: Mapped[datetime | None]

    model_id: Mapped[str | None]
    result: Mapped[Json | None]
    blob: Mapped[str | None]
    error: Mapped[str | None] = mapped_column(Prose)
    warnings: Mapped[list[str]] = mapped_column(default=list)


class ModelRow(Row):
    __tablename__ = "models"
    __table_args__ = _listed_by("models", "dataset_id")
    noun = "model"

    job_id: Mapped[str | None] = mapped_column(index=True)
    dataset_id: Mapped[str | None]
    parent_id: Mapped[str | None]
    algorithm: Mapped[str]
    blob: Mapped[str]
    card: Mapped[Json]


class AliasRow(Row):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(index=True, unique=True)
    model_id: Mapped[str] = mapped_column(index=True)
    history: Mapped[list[Json]]


class KeyRow(Row):
    __tablename__ = "api_keys"

    name: Mapped[str] = mapped_column(index=True, unique=True)
    scope: Mapped[KeyScope]
    digest: Mapped[str]


# A file that none of these columns names is garbage: it is collected, and a backup skips it.
BLOB_COLUMNS = (DatasetRow.blob, DatasetRow.original_blob, JobRow.blob, ModelRow.blob)

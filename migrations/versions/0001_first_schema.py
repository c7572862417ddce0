"""Create datasets, jobs, models, aliases and keys."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def create(name: str, *columns: sa.Column[Any]) -> sa.Table:
    return op.create_table(
        name,
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        *columns,
    )


def upgrade() -> None:
    began = datetime.now(UTC).replace(tzinfo=None)
    op.bulk_insert(create("installation"), [{"id": "installation", "created_at": began}])
    create(
        "datasets",
        sa.Column("name", sa.String, nullable=False, index=True),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("blob", sa.String, nullable=False),
        sa.Column("profile", sa.JSON, nullable=False),
    )
    create(
        "jobs",
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("dataset_id", sa.String, nullable=False),
        sa.Column("input_model_id", sa.String),
        sa.Column("input_model_name", sa.String),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("idempotency_key", sa.String, index=True, unique=True),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("stage", sa.String, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("lapses", sa.Integer, nullable=False),
        sa.Column("lease_until", sa.DateTime),
        sa.Column("model_id", sa.String),
        sa.Column("result", sa.JSON),
        sa.Column("blob", sa.String),
        sa.Column("error", sa.String),
        sa.Column("warnings", sa.JSON, nullable=False),
    )
    create(
        "models",
        sa.Column("job_id", sa.String, index=True),
        sa.Column("dataset_id", sa.String),
        sa.Column("parent_id", sa.String),
        sa.Column("algorithm", sa.String, nullable=False),
        sa.Column("blob", sa.String, nullable=False),
        sa.Column("card", sa.JSON, nullable=False),
    )
    for table, column in [("jobs", "kind"), ("jobs", "dataset_id"), ("jobs", "status"), ("models", "dataset_id")]:
        op.create_index(f"ix_{table}_{column}", table, [column, "id"])
    create(
        "aliases",
        sa.Column("name", sa.String, nullable=False, index=True, unique=True),
        sa.Column("model_id", sa.String, nullable=False, index=True),
        sa.Column("history", sa.JSON, nullable=False),
    )
    create(
        "api_keys",
        sa.Column("name", sa.String, nullable=False, index=True, unique=True),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
    )

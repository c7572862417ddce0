"""Everything that is particular to PostgreSQL."""

from typing import Any

from sqlalchemy import URL, func, make_url, select
from sqlalchemy.orm import Session

DISK_FULL = "53100"
MIGRATION_LOCK = int.from_bytes(b"rarefy")

# A server allows 100 connections by default, for all replicas together.
POOL = {"pool_size": 5, "max_overflow": 10, "pool_timeout": 5, "pool_pre_ping": True}
# Without these, a query to a machine that has vanished waits for a quarter of an hour or more.
PATIENCE = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "5", "keepalives_interval": "2"}


def driver_url(text: str) -> URL:
    url = make_url(text)
    return url.set(drivername="postgresql+psycopg", query=PATIENCE | dict(url.query))


def configure(connection: Any, _record: object) -> None:
    # A replica that freezes in a transaction must not keep its jobs' rows locked.
    connection.execute("SET idle_in_transaction_session_timeout = '60s'")
    connection.commit()


def wait_for_other_migrations(session: Session) -> None:
    session.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))

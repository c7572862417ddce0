"""Look-ups that every kind of row shares."""

from collections.abc import Sequence
from typing import TypeVar

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from service.errors import Conflict, NotFound
from service.store.database.orm import ACTIVE, BLOB_COLUMNS, JobRow, Row
from service.store.database.transactions import Database

R = TypeVar("R", bound=Row)


def find(session: Session, table: type[R], identifier: str, *, lock: bool = False) -> R:
    """With `lock`, nobody else changes or deletes the row until the transaction ends."""
    row = session.get(table, identifier, with_for_update=lock) if identifier.isprintable() else None
    if row is None:
        raise NotFound(f"No {table.noun} has the id {identifier[:64]!r}; GET /v1/{table.noun}s lists those that exist.")
    return row


def get(database: Database, table: type[R], identifier: str) -> R:
    with database.read() as session:
        return find(session, table, identifier)


def page(
    database: Database, table: type[R], limit: int, cursor: str | None = None, **filters: object
) -> tuple[Sequence[R], str | None]:
    """The newest rows after `cursor` whose columns equal `filters`, and the cursor of the page that follows."""
    query = select(table).filter_by(**filters).order_by(table.id.desc()).limit(limit + 1)
    with database.read() as session:
        rows = session.scalars(query if cursor is None else query.where(table.id < cursor)).all()
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None


def delete_unless_in_use(session: Session, row: Row, uses_it: ColumnElement[bool]) -> None:
    if job := session.scalar(select(JobRow.id).where(uses_it, JobRow.status.in_(ACTIVE)).limit(1)):
        raise Conflict(f"Job {job} is using this {row.noun}; wait for the job or cancel it first.")
    session.delete(row)


def named_blobs(session: Session) -> set[str]:
    return {key for column in BLOB_COLUMNS for key in session.scalars(select(column)) if key}

"""Collections: newest first, a page at a time."""

from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from service.store.database.queries import R, page
from service.store.database.transactions import Database

Item = TypeVar("Item")
QueryText = Annotated[str, StringConstraints(max_length=255, pattern=r"^[^\x00]*$")]


class PageQuery(BaseModel):
    """A subclass adds filters, each named after the column that it must equal."""

    model_config = ConfigDict(extra="forbid")

    limit: int = Field(50, ge=1, le=500, description="The most items to return.")
    cursor: QueryText | None = Field(None, description="The `next_cursor` of the page before.")


class Page(BaseModel, Generic[Item]):
    """One page of a collection."""

    items: list[Item] = Field(description="Newest first.")
    next_cursor: str | None = Field(
        description="Pass as `cursor` for the next page. Null on the last.", examples=[None]
    )


def read_page(database: Database, table: type[R], query: PageQuery, show: Callable[[R], Item]) -> Page[Item]:
    rows, cursor = page(database, table, **query.model_dump(exclude_none=True))
    return Page(items=[show(row) for row in rows], next_cursor=cursor)

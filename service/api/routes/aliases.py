"""Stable names for models, so that a new model goes live without a change to its callers."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Path, Query
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from service.api.http.bodies import JsonRoute
from service.api.http.paging import Page, PageQuery, QueryText, read_page
from service.api.http.problems import problems
from service.api.http.resource_ids import MODEL_EXAMPLE
from service.api.server.runtime import Parts
from service.errors import Conflict, DiskFull, InvalidInput, NotFound, TooLarge, UnsupportedType
from service.store import aliases
from service.store.database.orm import AliasRow

router = APIRouter(prefix="/v1/aliases", tags=["aliases"], route_class=JsonRoute)

Name = Annotated[
    str,
    Path(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$",
        description="Up to 64 letters, digits, dots, hyphens and underscores.",
        examples=["fraud"],
    ),
]


class Target(BaseModel):
    """The model that an alias is to name."""

    model_config = ConfigDict(extra="forbid")

    model_id: QueryText = Field(description="Its id, or another alias that names it now.", examples=[MODEL_EXAMPLE])
    force: StrictBool = Field(False, description="Move the alias even if that would break its callers.")


class Move(BaseModel):
    """One time that an alias was set."""

    model_id: str = Field(description="The model that it was set to.", examples=[MODEL_EXAMPLE])
    set_at: datetime = Field(description="When it was set.")
    rolled_back_at: datetime | None = Field(description="When a rollback undid that.", examples=[None])


class Alias(BaseModel):
    """A name that works wherever a model's id does."""

    model_config = ConfigDict(from_attributes=True)

    name: str = Field(description="The name.", examples=["fraud"])
    model_id: str = Field(description="The model that it names now.", examples=[MODEL_EXAMPLE])
    created_at: datetime = Field(description="When it was made.")
    history: list[Move] = Field(description=f"Its last {aliases.HISTORY_LENGTH} moves, newest first.")


class AliasQuery(PageQuery):
    model_id: QueryText | None = Field(None, description="Only the aliases of the model with this id.")


@router.get("")
def list_aliases(query: Annotated[AliasQuery, Query()], parts: Parts) -> Page[Alias]:
    """The aliases."""
    return read_page(parts.store.database, AliasRow, query, Alias.model_validate)


@router.put("/{name}", responses=problems(NotFound, Conflict, TooLarge, UnsupportedType, DiskFull))
def set_alias(
    name: Name, target: Annotated[Target, Body(examples=[{"model_id": MODEL_EXAMPLE}])], parts: Parts
) -> Alias:
    """Make an alias, or move it. No request fails meanwhile, and every process follows within a second.

    Without `force`, a move is a 409 if the new model needs a column that the present one does not, accepts only numbers
    or dates in a column of another type, or has another target, task, list of classes or positive label.
    """
    if name.startswith("mdl_"):
        raise InvalidInput("A `name` that starts with mdl_ could be taken for a model's id; choose another.")
    loaded = parts.models.load(target.model_id)  # first, so that traffic never moves to a damaged file
    alias = aliases.set_alias(parts.store.database, name, loaded.id, force=target.force)
    parts.models.forget(name)
    return Alias.model_validate(alias)


@router.get("/{name}", responses=problems(NotFound))
def get_alias(name: Name, parts: Parts) -> Alias:
    """The model that an alias names, and those that it named before."""
    return Alias.model_validate(aliases.get_alias(parts.store.database, name))


@router.post("/{name}/rollback", responses=problems(NotFound, Conflict, DiskFull))
def roll_back_alias(name: Name, parts: Parts) -> Alias:
    """Undo the latest move. Each further call goes one move further back. The two models are not compared."""
    alias = aliases.roll_back(parts.store.database, name)
    parts.models.forget(name)
    return Alias.model_validate(alias)


@router.delete("/{name}", status_code=204, responses=problems(NotFound))
def remove_alias(name: Name, parts: Parts) -> None:
    """Delete an alias and its history. Its model stays."""
    aliases.delete_alias(parts.store.database, name)
    parts.models.forget(name)

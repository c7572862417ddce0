"""Upload, read and delete tables."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, ValidationError

from service.api.http.bodies import JsonRoute
from service.api.http.multipart import Form, takes_a_file
from service.api.http.paging import Page, PageQuery, QueryText, read_page
from service.api.http.problems import problems
from service.api.http.resource_ids import DatasetId, Resource
from service.api.http.uploads import read_in_worker, run_reader
from service.api.server.runtime import Parts
from service.client_json import invalid_input, parse_json
from service.errors import Conflict, DiskFull, NotFound, TooLarge, UnsupportedType
from service.jobs.ingestion import read_again, read_upload
from service.jobs.tasks import Task
from service.settings import MB, Settings
from service.store.database.orm import DatasetRow
from service.store.database.queries import get
from service.store.datasets import add_dataset, delete_dataset
from service.tables import Profile, ReadOptions, TableLimits

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], route_class=JsonRoute)

OPTIONS = ReadOptions.model_json_schema()["properties"]
JSON_OPTIONS = {name for name, schema in OPTIONS.items() if schema.get("type") in ("object", "array")}

Changes = Annotated[ReadOptions, Body(openapi_examples={"types": {"value": {"types": {"hour": "category"}}}})]


class Dataset(Profile, Resource):
    """A stored table, and how it was read."""

    name: str = Field(description="The name of the uploaded file.", examples=["payments.csv"])
    size_bytes: int = Field(
        description="The room that it takes on the server, with the uploaded file.", examples=[81920]
    )


class DatasetQuery(PageQuery):
    name: QueryText | None = Field(None, description="Only the datasets uploaded under this file name.")


def _form_field(name: str) -> dict[str, Any]:
    """A form holds only text. The empty default keeps /docs from sending a placeholder as if it were a choice."""
    schema = OPTIONS[name].get("anyOf", [OPTIONS[name]])[0]
    spelling = {"object": " A JSON object.", "array": " A JSON list.", "integer": " A whole number."}
    choices = ["true", "false"] if schema.get("type") == "boolean" else schema.get("enum")
    field = {"type": "string", "description": OPTIONS[name]["description"] + spelling.get(schema.get("type"), "")}
    return field | {"default": ""} | ({"enum": ["", *choices]} if choices else {})


@router.post("", **takes_a_file("The table.", **{name: _form_field(name) for name in OPTIONS}))
async def upload_dataset(request: Request, parts: Parts) -> Dataset:
    """Read a file into a typed table. Only `file` is needed: the other fields override what the reader guesses.

    To try it, save [payments.csv](/docs/examples/payments.csv) and choose it below.
    """

    def how_to_read(form: Form) -> tuple[object, ...]:
        return form.file_name, _read_options(form.fields), _limits(parts.settings)

    form, table = await read_in_worker(request, parts, read_upload, how_to_read)
    return _show(await run_in_threadpool(add_dataset, parts.store, form.file_name, table))


@router.post(
    "/{dataset_id}/readings", status_code=201, responses=problems(NotFound, TooLarge, UnsupportedType, DiskFull)
)
async def read_dataset_again(dataset_id: DatasetId, changes: Changes, parts: Parts) -> Dataset:
    """Read a dataset's file again with other options, into a new dataset. The first one stays as it is.

    The options that were set before still hold, unless they are given here. `types` adds to the earlier ones.
    """
    row = await run_in_threadpool(get, parts.store.database, DatasetRow, dataset_id)
    before = Profile.model_validate(row.profile).options.model_dump()
    options = before | changes.model_dump(exclude_unset=True) | {"types": before.get("types", {}) | changes.types}
    arguments = (row.original_blob or row.blob, row.name, _validated(options), _limits(parts.settings))
    table = await run_reader(parts, Task(read_again, arguments))
    return _show(await run_in_threadpool(add_dataset, parts.store, row.name, table))


@router.get("")
def list_datasets(query: Annotated[DatasetQuery, Query()], parts: Parts) -> Page[Dataset]:
    """The stored tables."""
    return read_page(parts.store.database, DatasetRow, query, _show)


@router.get("/{dataset_id}", responses=problems(NotFound))
def get_dataset(dataset_id: DatasetId, parts: Parts) -> Dataset:
    """A table's columns, a preview, and every guess made in reading it."""
    return _show(get(parts.store.database, DatasetRow, dataset_id))


@router.delete("/{dataset_id}", status_code=204, responses=problems(NotFound, Conflict))
def remove_dataset(dataset_id: DatasetId, parts: Parts) -> None:
    """Delete a table that no queued or running job uses. Models trained on it keep working."""
    delete_dataset(parts.store, dataset_id)


def _read_options(fields: dict[str, bytes]) -> ReadOptions:
    values = {
        name: parse_json(raw, f"The field `{name}`") if name in JSON_OPTIONS else raw.decode(errors="replace")
        for name, raw in fields.items()
        if raw  # a browser sends the fields that were left empty
    }
    return _validated(values)


def _validated(options: dict[str, Any]) -> ReadOptions:
    try:
        return ReadOptions.model_validate(options)
    except ValidationError as error:
        raise invalid_input(error.errors()) from None


def _limits(settings: Settings) -> TableLimits:
    return TableLimits(
        unpacked_bytes=settings.max_unpacked_mb * MB, rows=settings.max_table_rows, columns=settings.max_table_columns
    )


def _show(row: DatasetRow) -> Dataset:
    return Dataset(id=row.id, created_at=row.created_at, name=row.name, size_bytes=row.size_bytes, **row.profile)

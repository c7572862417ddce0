"""Take a model's file away, and bring one in."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from service.api.http.downloads import UntilSent, attachment, download
from service.api.http.multipart import Form, takes_a_file
from service.api.http.problems import problems
from service.api.http.resource_ids import ModelId
from service.api.http.uploads import read_in_worker
from service.api.routes.models import StoredModel, show_model
from service.api.server.runtime import Parts
from service.errors import InvalidInput, NotFound
from service.jobs.ingestion import read_model
from service.store.database.orm import ModelRow
from service.store.database.queries import get
from service.store.models import add_saved

router = APIRouter(prefix="/v1/models", tags=["models"])

MEDIA_TYPE = "application/octet-stream"


@router.get("/{model_id}/file", response_class=Response, responses=download(MEDIA_TYPE) | problems(NotFound))
def download_model(model_id: ModelId, parts: Parts, until_sent: UntilSent) -> Response:
    """The whole model as data, for another server or for `service.model.estimator.load` in Python."""
    path = until_sent.enter_context(parts.store.blobs.fetch(get(parts.store.database, ModelRow, model_id).blob))
    return FileResponse(path, headers=attachment(f"{model_id}.npz"), media_type=MEDIA_TYPE)


@router.post("", **takes_a_file("A downloaded model."))
async def import_model(request: Request, parts: Parts) -> StoredModel:
    """Add a model from its file, under a new id. A damaged or edited file is refused."""
    _, saved = await read_in_worker(request, parts, read_model, _no_options)
    return show_model(await to_thread.run_sync(add_saved, parts.store, saved))


def _no_options(form: Form) -> tuple[()]:
    if form.fields:
        raise InvalidInput(f"`{min(form.fields)}` is not a known field; send only `file`.")
    return ()

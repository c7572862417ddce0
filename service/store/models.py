"""Stored models. A file is stored before its row and deleted after it, so no row ever lacks its file."""

from dataclasses import dataclass

from service.model import Model, save_model
from service.store.aliases import refuse_if_aliased
from service.store.blobs.blob_store import BlobStore
from service.store.database.orm import JobRow, Json, ModelRow
from service.store.database.queries import delete_unless_in_use, find
from service.store.ids import new_id
from service.store.scratch import Scratch
from service.store.store import Store


@dataclass(frozen=True)
class SavedModel:
    """A model whose file is stored, and which clients will see once its row is committed."""

    id: str
    blob: str
    card: Json

    def row(self, **origin: str | None) -> ModelRow:
        algorithm = self.card["ensemble"]["algorithm"]
        return ModelRow(id=self.id, blob=self.blob, card=self.card, algorithm=algorithm, **origin)


def save_file(model: Model, blobs: BlobStore, scratch: Scratch) -> SavedModel:
    with scratch.folder() as folder:
        save_model(model, folder / "model.npz")
        blob = blobs.put("model", folder / "model.npz")
    return SavedModel(new_id("mdl"), blob, model.card.model_dump(mode="json"))


def add_model(store: Store, model: Model, **origin: str | None) -> ModelRow:
    return add_saved(store, save_file(model, store.blobs, store.scratch), **origin)


def add_saved(store: Store, model: SavedModel, **origin: str | None) -> ModelRow:
    row = model.row(**origin)
    with store.database.write() as session:
        session.add(row)
    return row


def delete_model(store: Store, model_id: str) -> None:
    with store.database.write() as session:
        row = find(session, ModelRow, model_id, lock=True)
        refuse_if_aliased(session, model_id)
        delete_unless_in_use(session, row, JobRow.input_model_id == model_id)
    store.blobs.delete(row.blob)

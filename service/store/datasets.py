"""Stored tables. A file is stored before its row and deleted after it, so no row ever lacks its file."""

from dataclasses import dataclass

from service.store.database.orm import DatasetRow, JobRow, Json
from service.store.database.queries import delete_unless_in_use, find
from service.store.ids import new_id
from service.store.store import Store

MAX_NAME_LENGTH = 255  # names are indexed, and PostgreSQL cannot index a long one


@dataclass(frozen=True)
class SavedTable:
    blob: str
    original_blob: str | None
    size_bytes: int  # of both
    profile: Json


def add_dataset(store: Store, name: str, table: SavedTable) -> DatasetRow:
    row = DatasetRow(id=new_id("ds"), name=name[:MAX_NAME_LENGTH], **vars(table))
    with store.database.write() as session:
        session.add(row)
    return row


def delete_dataset(store: Store, dataset_id: str) -> None:
    with store.database.write() as session:
        row = find(session, DatasetRow, dataset_id, lock=True)
        delete_unless_in_use(session, row, JobRow.dataset_id == dataset_id)
    for blob in filter(None, (row.blob, row.original_blob)):
        store.blobs.delete(blob)

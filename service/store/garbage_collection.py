"""Delete the files that a crash left between storing a file and committing its row."""

from datetime import timedelta

from sqlalchemy import func, select

from service.store.database.orm import InstallationRow, JobRow
from service.store.database.queries import named_blobs
from service.store.ids import made_at, now
from service.store.store import Store


def collect_garbage(store: Store, grace_seconds: float) -> None:
    with store.database.read() as session:
        # A running job may have stored files and be waiting to commit them.
        oldest_start = session.scalar(select(func.min(JobRow.started_at)).filter_by(status="running"))
        settled = (oldest_start or now()) - timedelta(seconds=grace_seconds)
        # A lost or mistaken database must not take the files of the right one with it.
        began = session.scalars(select(InstallationRow.created_at)).one()
        named = named_blobs(session)
    for key in store.blobs.stored_keys():
        if key not in named and began < made_at(key) < settled:
            store.blobs.delete(key)

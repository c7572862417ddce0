"""Reading an upload. It is no job, since its request waits for it, but it runs in a worker for the same safety."""

from pathlib import Path

from service.jobs.tasks import Context
from service.store.datasets import SavedTable
from service.tables import ReadOptions, TableLimits, ingest


def read_upload(context: Context, source: Path, name: str, options: ReadOptions, limits: TableLimits) -> SavedTable:
    with context.scratch.folder() as folder:
        path = folder / "table.arrow"
        profile = ingest(source, name, path, options, limits)
        size_bytes = path.stat().st_size
        return SavedTable(context.blobs.put("dataset", path), size_bytes, profile.model_dump(mode="json"))

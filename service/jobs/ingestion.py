"""Reading an upload. It is no job, since its request waits for it, but it runs in a worker for the same safety."""

from pathlib import Path

from service.jobs.tasks import TaskContext
from service.model import load_model
from service.model.latency import measure_latency
from service.store.datasets import SavedTable
from service.store.models import SavedModel, save_file
from service.tables import ReadOptions, TableLimits, ingest


def read_upload(context: TaskContext, source: Path, name: str, options: ReadOptions, limits: TableLimits) -> SavedTable:
    with context.scratch.folder() as folder:
        path = folder / "table.arrow"
        profile = ingest(source, name, path, options, limits)
        size_bytes = path.stat().st_size
        return SavedTable(context.blobs.put("dataset", path), size_bytes, profile.model_dump(mode="json"))


def read_model(context: TaskContext, source: Path) -> SavedModel:
    """Try the model where its memory is bounded, and store only what was checked."""
    model = load_model(source)
    measure_latency(model)
    return save_file(model, context.blobs, context.scratch)

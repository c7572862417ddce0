"""Reading an upload. It is no job, since its request waits for it, but it runs in a worker for the same safety."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from service.jobs.tasks import TaskContext
from service.model import load_model
from service.model.latency import measure_latency
from service.store.blobs.blob_store import flush
from service.store.datasets import SavedTable
from service.store.models import SavedModel, save_file
from service.tables import ReadOptions, TableLimits, ingest


def read_upload(context: TaskContext, source: Path, name: str, options: ReadOptions, limits: TableLimits) -> SavedTable:
    """Takes over `source`, which the dataset keeps."""
    with context.scratch.folder() as folder, ThreadPoolExecutor(1) as pool:
        path, flushed = folder / "table.arrow", pool.submit(flush, source)  # the disk works while the cores type
        profile = ingest(source, name, path, options, limits)
        size_bytes = path.stat().st_size + source.stat().st_size
        flushed.result()
        original = pool.submit(context.blobs.put, "dataset", source)
        blob = context.blobs.put("dataset", path)
        return SavedTable(blob, original.result(), size_bytes, profile.model_dump(mode="json"))


def read_again(context: TaskContext, blob: str, name: str, options: ReadOptions, limits: TableLimits) -> SavedTable:
    """The new dataset gets a copy of the file, so that either one can be deleted."""
    with context.blobs.fetch(blob) as path, context.scratch.folder() as folder:
        return read_upload(context, Path(shutil.copyfile(path, folder / "upload")), name, options, limits)


def read_model(context: TaskContext, source: Path) -> SavedModel:
    """Try the model where its memory is bounded, and store only what was checked."""
    model = load_model(source)
    measure_latency(model)
    return save_file(model, context.blobs, context.scratch)

"""A large prediction, which runs in a worker so that it does not hold up the server."""

from service.errors import Damaged
from service.jobs.tasks import TaskContext
from service.model import load_model
from service.protocols.codec import Codec, Reply, read_and_answer
from service.settings import Settings
from service.store.model_cache import Loaded


def answer_in_worker(context: TaskContext, codec: Codec, model_id: str, blob: str, settings: Settings) -> Reply | None:
    """None if the model's file has gone since the request began."""
    try:
        with context.blobs.fetch(blob) as path:
            model = load_model(path)
    except (Damaged, FileNotFoundError):
        return None
    return read_and_answer(codec, Loaded.of(model_id, blob, model), settings)

"""Decide where a prediction runs. Every protocol's route comes through here."""

from functools import lru_cache, partial

from anyio import to_thread
from fastapi import Response

from service.api.server.runtime import Runtime
from service.errors import Unavailable
from service.jobs.prediction import answer_in_worker
from service.jobs.tasks import Crashed, Handle, Task
from service.protocols.codec import Codec, Reply, predict_and_write, read_and_answer
from service.settings import MB, Settings
from service.store.model_cache import Loaded
from service.telemetry import PREDICTIONS

INLINE_BYTES = 8 * 1024
INLINE_SECONDS = 0.001  # what one request may take from all the others, to save its own hop to a thread
THREAD_BYTES = 1 * MB
MODEL_TO_BODY = 16  # a worker loads the model afresh, which is not worth it for a body this many times smaller

_predictions_of = lru_cache(1024)(PREDICTIONS.labels)


async def answer(parts: Runtime, name: str, codec: Codec) -> Reply:
    loaded = parts.models.peek(name) or await to_thread.run_sync(parts.models.load, name)
    settings = parts.settings
    if len(codec.body) <= INLINE_BYTES and not codec.reasons:
        rows = codec.read(loaded, settings.max_predict_rows)
        if loaded.latency.seconds(len(rows)) > INLINE_SECONDS:
            work = partial(predict_and_write, codec, loaded, rows, settings.threads)
            reply = await to_thread.run_sync(work, limiter=parts.predict_slots)
        elif isinstance(rows, list) and (cells := loaded.model.read_few(rows)):
            reply = codec.write(loaded, rows, await parts.batcher.predict(loaded.model, cells), 1)
        else:
            reply = predict_and_write(codec, loaded, rows, 1)
    elif len(codec.body) <= THREAD_BYTES:
        reply = await to_thread.run_sync(read_and_answer, codec, loaded, settings, limiter=parts.predict_slots)
    else:
        stays = codec.is_csv or loaded.nbytes > MODEL_TO_BODY * len(codec.body)
        run = read_and_answer if stays else partial(_in_worker, parts)
        reply = await to_thread.run_sync(run, codec, loaded, settings, limiter=parts.bulk_slots)
    _predictions_of(loaded.id).inc(reply.rows)
    return reply


def as_response(reply: Reply) -> Response:
    return Response(reply.body, headers={name.decode(): value.decode() for name, value in reply.headers})


def _in_worker(parts: Runtime, codec: Codec, loaded: Loaded, settings: Settings) -> Reply:
    """A JSON parser holds the interpreter's lock from start to end, so in a thread it would still stop the loop."""
    task = Task(answer_in_worker, (codec, loaded.id, loaded.blob, settings))
    try:
        reply: Reply | None = parts.executor.run(task, Handle())
    except Crashed as error:
        raise Unavailable("The worker that was scoring these rows stopped; send them again, or fewer.") from error
    return reply or read_and_answer(codec, loaded, settings)  # a model deleted meanwhile is still at hand here

"""The log: a JSON object on each line, with the ids of the request or job that it belongs to."""

import logging
import traceback
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

import orjson

log_ids: ContextVar[Mapping[str, str]] = ContextVar("log_ids", default=MappingProxyType({}))


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(quotes_exceptions=level == "debug"))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for chatty in ("alembic", "distributed", "numba", "python_multipart"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    logging.getLogger("distributed").handlers.clear()  # Dask adds a plain-text handler of its own as it is imported
    logging.getLogger("distributed").propagate = True


def fields(**values: object) -> dict[str, object]:
    """The `extra` of a logging call, to put these members in its line."""
    return {"fields": values}


class JsonLines(logging.Formatter):
    """A library's exception may quote the cell that it choked on, so its text is left out unless asked for."""

    def __init__(self, quotes_exceptions: bool) -> None:
        super().__init__()
        self._quotes_exceptions = quotes_exceptions

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip().encode(errors="replace").decode(),
            "pid": record.process,
            **log_ids.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["exception"] = self._describe(error)
        return orjson.dumps(line).decode()

    def _describe(self, error: BaseException) -> dict[str, object]:
        frames = traceback.extract_tb(error.__traceback__)
        described: dict[str, object] = {
            "type": type(error).__name__,
            "stack": [f"{frame.filename}:{frame.lineno} in {frame.name}: {frame.line}" for frame in frames],
        }
        if self._quotes_exceptions:
            described["text"] = repr(error)
        if error.__cause__:
            described["cause"] = self._describe(error.__cause__)
        return described

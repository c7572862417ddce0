"""From the bytes of a predict request to the bytes of its reply, on the event loop, in a thread or in a worker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import orjson
import pyarrow as pa

from service.algorithms.arrays import Floats
from service.client_json import parse_json
from service.errors import Damaged, InvalidInput, TooLarge
from service.jobs.tasks import Context
from service.model import Model, Prediction, load_model
from service.model.reasons import coalitions_of, explain
from service.notices import Notice
from service.settings import Settings
from service.store.model_cache import Loaded
from service.tables import parse_csv, parse_records

MAX_EXPLAINED_ROWS = 10_000
MAX_EXPLAINING_SECONDS = 60
JSON_HEADERS = ((b"content-type", b"application/json"),)

Rows: TypeAlias = Sequence[Mapping[str, object]] | pa.Table


class Reply(NamedTuple):
    body: bytes
    rows: int
    headers: tuple[tuple[bytes, bytes], ...] = JSON_HEADERS


class Question(Protocol):
    """A request in one protocol or another. Reading comes first, since it shows how long the answer will take."""

    body: bytes
    is_csv: bool
    reasons: int

    def read(self, loaded: Loaded, max_rows: int) -> Rows: ...

    def write(self, loaded: Loaded, rows: Rows, prediction: Prediction, threads: int) -> Reply: ...


@dataclass
class RowsQuestion:
    body: bytes
    is_csv: bool
    reasons: int
    _warnings: Sequence[Notice] = ()  # from reading

    def read(self, loaded: Loaded, max_rows: int) -> Rows:
        rows, self._warnings = (
            parse_csv(self.body, loaded.model.columns) if self.is_csv else (_json_rows(self.body), ())
        )
        check_count(len(rows), max_rows)
        if not self.reasons:
            return rows
        _check_explaining(loaded, len(rows))
        return rows if self.is_csv else parse_records(rows, loaded.model.columns)

    def write(self, loaded: Loaded, rows: Rows, prediction: Prediction, threads: int) -> Reply:
        model = loaded.model
        reply: dict[str, Any] = {"model_id": loaded.id}
        if prediction.labels is None:
            reply["predictions"] = as_json(prediction.values.ravel())
        else:
            reply["classes"], reply["probabilities"] = model.card.classes, as_json(prediction.values)
            reply["labels"], reply["calibrated"] = prediction.labels, model.card.calibrated
        if self.reasons:
            reply["reasons"] = _reasons(model, rows, prediction, self.reasons, threads)
        reply["warnings"] = [*prediction.warnings, *self._warnings]
        return Reply(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), len(rows))


def predict_and_write(question: Question, loaded: Loaded, rows: Rows, threads: int) -> Reply:
    predict = loaded.model.predict_rows if isinstance(rows, list) else loaded.model.predict_table
    return question.write(loaded, rows, predict(rows, threads), threads)


def read_and_answer(question: Question, loaded: Loaded, settings: Settings) -> Reply:
    return predict_and_write(question, loaded, question.read(loaded, settings.max_predict_rows), settings.threads)


def answer_in_worker(
    context: Context, question: Question, model_id: str, blob: str, settings: Settings
) -> Reply | None:
    """None if the model's file has gone since the request began."""
    try:
        with context.blobs.fetch(blob) as path:
            model = load_model(path)
    except (Damaged, FileNotFoundError):
        return None
    return read_and_answer(question, Loaded.of(model_id, blob, model), settings)


def as_json(values: Floats) -> object:
    """Orjson writes an array quicker than a list, but takes longer to get started."""
    return values.tolist() if values.size < 32 else values


def check_count(rows: int, max_rows: int) -> None:
    if rows > max_rows:
        raise TooLarge(f"The request has {rows:,} rows, over the limit of {max_rows:,}; send them in several requests.")


def _json_rows(body: bytes) -> list[dict[str, object]]:
    document = parse_json(body)
    rows = document.get("rows") if type(document) is dict else None
    if type(rows) is not list or not set(map(type, rows)) <= {dict}:
        raise InvalidInput('`rows` must be a list with an object for each row, as in {"rows": [{"amount": 12.5}]}.')
    if "reasons" in document:
        raise InvalidInput("`reasons` belongs in the query, as in /predict?reasons=3, and not in the body.")
    return rows


def _check_explaining(loaded: Loaded, rows: int) -> None:
    affordable = int(MAX_EXPLAINING_SECONDS / loaded.pace.seconds(coalitions_of(loaded.model).count))
    if rows > (limit := min(affordable, MAX_EXPLAINED_ROWS)):
        raise TooLarge(
            f"With `reasons`, the limit for this model is {limit:,} rows a request; send fewer, or use a scoring job."
        )


def _reasons(model: Model, table: pa.Table, prediction: Prediction, count: int, threads: int) -> list[dict[str, Any]]:
    found, classes = explain(model, table, prediction.values, threads), model.card.classes
    columns, strongest = found.strongest(count)
    rests = found.contributions.sum(axis=1) - strongest.sum(axis=1)
    rests[(found.contributions != 0).sum(axis=1) <= count] = 0  # and not a speck of rounding
    return [
        {
            "explains": classes[found.outputs[row]] if classes else model.card.target,
            "baseline": found.baselines[row],
            "columns": [
                {"name": model.columns[column].name, "contribution": contribution}
                for column, contribution in zip(columns[row], strongest[row], strict=True)
                if contribution
            ],
            "rest": rests[row],
        }
        for row in range(len(columns))
    ]

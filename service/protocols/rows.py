"""Our own protocol: rows as JSON or CSV in, and JSON out."""

from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

import orjson
import pyarrow as pa

from service.client_json import parse_json
from service.errors import InvalidInput, TooLarge
from service.model import Model, Prediction
from service.model.shapley import coalitions_of, explain
from service.protocols.codec import Reply, RequestRows, as_json, check_count
from service.store.model_cache import Loaded
from service.tables import NO_OPTIONS, Decoded, TextOptions, parse_csv, parse_records
from service.tables.formats.text import Text

MAX_EXPLAINED_ROWS = 10_000
MAX_EXPLAINING_SECONDS = 60


@dataclass
class RowsCodec:
    body: bytes
    is_csv: bool
    reasons: int
    options: TextOptions = NO_OPTIONS

    def read(self, loaded: Loaded, max_rows: int) -> RequestRows:
        columns, options = loaded.model.columns, self.options
        rows = parse_csv(self.body, columns, options) if self.is_csv else _json_rows(self.body, options.encoding)
        check_count(len(rows), max_rows)
        if self.reasons:
            _check_explaining(loaded, len(rows))
        if isinstance(rows, list) and (self.reasons or options is not NO_OPTIONS):
            return parse_records(rows, columns, options)
        return rows

    def write(self, loaded: Loaded, rows: RequestRows, prediction: Prediction, threads: int) -> Reply:
        model = loaded.model
        reply: dict[str, Any] = {"model_id": loaded.id}
        if prediction.labels is None:
            reply["predictions"] = as_json(prediction.values.ravel())
        else:
            reply["classes"], reply["probabilities"] = model.card.classes, as_json(prediction.values)
            reply["labels"], reply["calibrated"] = prediction.labels, model.card.calibrated
        if self.reasons and isinstance(rows, Decoded):
            reply["reasons"] = _reasons(model, rows.table, prediction, self.reasons, threads)
        reply["warnings"] = prediction.warnings
        return Reply(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), len(rows))


def _json_rows(body: bytes, encoding: str | None) -> list[dict[str, object]]:
    document = parse_json(Text(partial(BytesIO, body), encoding).whole().encode() if encoding else body)
    rows = document.get("rows") if type(document) is dict else None
    if type(rows) is not list or not set(map(type, rows)) <= {dict}:
        raise InvalidInput('`rows` must be a list with an object for each row, as in {"rows": [{"amount": 12.5}]}.')
    if "reasons" in document:
        raise InvalidInput("`reasons` belongs in the query, as in /predict?reasons=3, and not in the body.")
    return rows


def _check_explaining(loaded: Loaded, rows: int) -> None:
    affordable = int(MAX_EXPLAINING_SECONDS / loaded.latency.seconds(coalitions_of(loaded.model).count))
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

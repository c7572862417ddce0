"""Score a stored table into a Parquet file, a batch at a time."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from service import notices
from service.algorithms.methods.base import Specification
from service.errors import InvalidInput
from service.jobs.tasks import TaskContext
from service.model import Model, ModelCard, Prediction
from service.model.card import Described
from service.model.shapley import explain
from service.notices import Notice
from service.tables import Column, DatasetRows, Profile
from service.tables.column_matching import locate
from service.training.preparation.target import Source
from service.training.request import ColumnNames

BATCH_CELLS = 1_000_000
EXPLAINED_ROWS = 2_000  # reasons are slow, so they are written in smaller batches, which keeps the progress moving
REASON = re.compile(r"(reason|contribution)_\d+")


class ScoringRequest(Specification):
    keep: ColumnNames | Literal["all"] = []
    """Columns of the table, such as an id, to copy in front of the predictions as the file has them.

    `all` leaves out only older scores.
    """
    reasons: int = Field(0, ge=0, le=100)
    """How many reasons to give for each row. They take about a thousand times as long as the prediction."""


class Scores(Described):
    """The file that a scoring job made, which has a row for each of the table's, in the same order."""

    rows: int = Field(examples=[4000])
    """How many rows were scored."""
    columns: list[str] = Field(examples=[["card_id", "predicted_label", "probability_no", "probability_yes"]])
    """The file's header."""
    calibrated: bool
    """False if the numbers are only scores, as with validation `none`."""


def check_scoring(request: ScoringRequest, card: ModelCard, profile: Profile) -> None:
    locate([Column(name=f.name, type=f.type) for f in card.features], [column.name for column in profile.columns])
    if taken := set(_kept_names(request, card, profile)) & set(_added_fields(request, card).names):
        raise InvalidInput(f"The scores have their own column '{min(taken)}'; take it out of `keep`, or rename it.")


def write_scores(
    context: TaskContext, model: Model, source: Source, request: ScoringRequest, destination: Path
) -> tuple[Scores, list[Notice]]:
    """Give a description of the file, and the warnings."""
    kept, added = _kept_names(request, model.card, source.profile), _added_fields(request, model.card)
    batches = DatasetRows(source, model.columns, kept, every_row=True)
    size = min(EXPLAINED_ROWS if request.reasons else BATCH_CELLS, batch_rows(len(kept) + len(added)))
    warnings = dict.fromkeys([notices.UNCALIBRATED()] if model.card.classes and not model.card.calibrated else [])
    done, writer = 0, None
    with ExitStack() as stack:
        for batch in batches:
            schema = pa.schema([*zip(kept, (cells.type for cells in batch.kept), strict=True), *added])
            writer = writer or stack.enter_context(_open_writer(destination, schema))
            for start in range(0, len(batch.table), size):
                context.report(min(done / source.profile.rows, 1), "scoring")
                rows, copied = batch.table.slice(start, size), [cells.slice(start, size) for cells in batch.kept]
                prediction = model.predict_table(rows, context.threads)
                outputs = _outputs(prediction) + _reasons(model, rows, prediction, request.reasons, context.threads)
                writer.write_table(pa.table(copied + outputs, schema=schema))
                warnings |= dict.fromkeys(prediction.warnings)
                done += len(rows)
    scores = Scores(rows=done, columns=kept + added.names, calibrated=model.card.calibrated)
    return scores, [*warnings, *batches.warnings]


def _open_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Trying a dictionary on every column, and keeping its range, would take longer than the predictions do."""
    repeating = [name for name in schema.names if name == "predicted_label" or name.startswith("reason_")]
    return pq.ParquetWriter(path, schema, use_dictionary=repeating, write_statistics=False)


def batch_rows(columns: int) -> int:
    return max(BATCH_CELLS // columns, 1000)


def _kept_names(request: ScoringRequest, card: ModelCard, profile: Profile) -> list[str]:
    if request.keep != "all":
        return list(dict.fromkeys(profile.find(name).name for name in request.keep))
    # In a file that was scored before, the old outputs come last and in order. Any other column is the user's.
    names, outputs = [column.name for column in profile.columns], _added_fields(ScoringRequest(), card).names
    start = names.index(outputs[0]) if outputs[0] in names else len(names)
    old = list(takewhile(lambda name: name in outputs or REASON.fullmatch(name), names[start:]))
    was_scored = old[: len(outputs)] == outputs and outputs[0] not in {feature.name for feature in card.features}
    return names[:start] + names[start + len(old) :] if was_scored else names


def _added_fields(request: ScoringRequest, card: ModelCard) -> pa.Schema:
    fields = [("prediction", pa.float64())]
    if card.classes is not None:
        fields = [("predicted_label", pa.string()), *((f"probability_{name}", pa.float64()) for name in card.classes)]
    for rank in range(1, min(request.reasons, len(card.features)) + 1):
        fields += [(f"reason_{rank}", pa.string()), (f"contribution_{rank}", pa.float64())]
    return pa.schema(fields)


def _outputs(prediction: Prediction) -> list[Sequence[object]]:
    return [*([] if prediction.labels is None else [prediction.labels]), *prediction.values.T]


def _reasons(model: Model, rows: pa.Table, prediction: Prediction, count: int, threads: int) -> list[pa.Array]:
    if not count:
        return []
    names = pa.array([column.name for column in model.columns])
    columns, contributions = explain(model, rows, prediction.values, threads).strongest(count)
    arrays = []
    for column, contribution in zip(columns.T, contributions.T, strict=True):
        no_reason = np.asarray(contribution == 0)
        arrays += [names.take(pa.array(column, mask=no_reason)), pa.array(contribution, mask=no_reason)]
    return arrays

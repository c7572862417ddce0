"""Measure a stored model on the rows of a labelled table that it was not trained on."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from service import notices
from service.errors import InvalidInput
from service.model import Model, ModelCard, Report
from service.model.encoding import as_numbers
from service.native.arrays import Floats
from service.tables import Column, DatasetRows
from service.tables.decoding.cells import is_missing
from service.training.dependence.late_labels import unripe_warning
from service.training.dependence.split_ties import ripe_until
from service.training.evaluation.apply_threshold import judge_labels, mistake_costs
from service.training.evaluation.bootstrap import Bootstrap
from service.training.evaluation.curves import binned_means, class_curves, threshold_table
from service.training.evaluation.metrics import regression_metrics, score_metrics
from service.training.evaluation.seen_rows import find_overlap
from service.training.evaluation.threshold_curve import ThresholdCurve
from service.training.preparation.column_selection import LEAST_ROWS_TO_JUDGE
from service.training.preparation.target import (
    Source,
    TargetValues,
    labelled_rows,
    read_amounts,
    read_target,
    true_weights,
)
from service.training.request import EvaluationRequest
from service.training.request_checks import check_evaluation
from service.training.results import Evaluation

NOTABLE_UNDECIDED = 0.05


def evaluate(
    model: Model, training: Source | None, source: Source, request: EvaluationRequest, threads: int = 1
) -> Evaluation:
    """`training` is the dataset that the model learned from, if that is still stored."""
    card = model.card
    check_evaluation(request, card, source.profile)
    target = _read_truth(model, source, request.target or card.target)
    target, seen_rows = _without_seen_rows(model, training, source, target)
    target = _without_unripe_rows(card, source, target, request.gap)
    weights = true_weights(request, source, target, model.positive)
    bootstrap, parts, warnings = _bootstrap(card, source, target, weights), [], dict.fromkeys(target.warnings)
    for batch in (batches := DatasetRows(source, model.columns)):
        prediction = model.predict_table(batch.table, threads)
        parts.append(prediction.values)
        warnings |= dict.fromkeys(prediction.warnings)
    warnings |= dict.fromkeys(batches.warnings)
    outputs = np.concatenate(parts)[target.rows]
    if card.classes is None:
        report = Report(predicted_against_actual=binned_means(outputs[:, 0], target.y, weights, weights))
        metrics = regression_metrics(outputs[:, 0], target.y, bootstrap)
        return Evaluation(metrics=metrics, seen_rows=seen_rows, report=report, warnings=list(warnings))

    labels, rule, positive = target.y.astype(np.int64), card.threshold_rule, model.positive
    costs = mistake_costs(rule, labels == positive, read_amounts(rule.cost_columns if rule else [], source, target))
    metrics = score_metrics(outputs, outputs, labels, card.classes, positive, bootstrap)
    metrics = judge_labels(metrics, model, rule, labels, model.decide(outputs), weights, costs)
    report = Report(curves=class_curves(outputs, outputs, labels, weights, card.classes, positive))
    if card.threshold is not None:
        curve = ThresholdCurve.of(outputs[:, positive], labels == positive, weights, costs)
        report.thresholds = threshold_table(curve, card.threshold)
    if card.base_rate is not None and request.base_rate is None and request.weight_column is None:
        warnings[notices.BASE_RATE_NOT_GIVEN()] = None
    return Evaluation(metrics=metrics, seen_rows=seen_rows, report=report, warnings=list(warnings))


def _without_seen_rows(
    model: Model, training: Source | None, source: Source, target: TargetValues
) -> tuple[TargetValues, int | None]:
    """The rows to measure, and how many were left out."""
    overlap = None
    with suppress(FileNotFoundError):  # nothing keeps the training dataset from being deleted meanwhile
        overlap = find_overlap(model, training, source, target) if training else None
    if overlap is None:
        return target.with_warning(notices.SEEN_ROWS_UNCHECKED()), None

    rest = target.without(overlap.seen)
    if seen_rows := int(overlap.seen.sum()):
        _require_enough(rest.y, seen_rows)
        rest = rest.with_warning(notices.SEEN_ROWS(count=seen_rows, total=len(target.y)))
    if (undecided := overlap.undecided.sum()) > NOTABLE_UNDECIDED * len(rest.y):
        rest = rest.with_warning(notices.UNDECIDED_ROWS(count=undecided, total=len(rest.y)))
    return rest, seen_rows


def _without_unripe_rows(card: ModelCard, source: Source, target: TargetValues, gap: float | None) -> TargetValues:
    """The model's own gap does not apply, since this table may have been exported long after its last row."""
    clock, times = card.validation.clock, _times(card, source, target)
    if clock is None or times is None:
        if gap:
            raise InvalidInput("`gap` needs a model that has a clock, and that column in this table; leave it out.")
        return target
    if (last := ripe_until(source, clock, target, gap)) is None:
        return target
    ripe = target.without(times > last)
    if not np.ptp(ripe.y):
        raise InvalidInput(f"Only one label is left without the latest rows by '{clock}'; shorten the `gap`.")
    return ripe.with_warning(unripe_warning(int((times > last).sum()), clock, gap))


def _bootstrap(card: ModelCard, source: Source, target: TargetValues, weights: Floats) -> Bootstrap:
    """What tied the training rows together ties these too, as far as the table has those columns."""
    split, groups = card.validation, None
    if split.entity is not None and any(column.name == split.entity for column in source.profile.columns):
        groups = source.codes(split.entity)[target.rows]
    times = _times(card, source, target) if split.column == split.clock else None
    return Bootstrap(weights, groups, target.rows.astype(np.float64) if split.runs and times is None else times)


def _times(card: ModelCard, source: Source, target: TargetValues) -> Floats | None:
    for column in source.profile.columns:
        if column.name == card.validation.clock and column.type in ("number", "datetime"):
            return source.numbers(column.name)[target.rows]
    return None


def _require_enough(y: Floats, seen_rows: int) -> None:
    if not len(y):
        cause = "every labelled row of this table"
    elif len(y) < LEAST_ROWS_TO_JUDGE:
        cause = f"all but {len(y)} of this table's labelled rows, which is too few to measure"
    elif not np.ptp(y):
        cause = f"{seen_rows:,} of this table's rows, and the other {len(y):,} all have the same label"
    else:
        return
    raise InvalidInput(f"The model was trained on {cause}; evaluate it on newer rows, or read its own `metrics`.")


def _read_truth(model: Model, source: Source, name: str) -> TargetValues:
    """With the labels numbered as the model numbers them."""
    classes, column = model.card.classes, source.column(name)
    target = read_target(source, column, False) if classes is None else _read_classes(source, column.name, classes)
    if not len(target.y) or not np.ptp(target.y):
        raise InvalidInput(f"Column '{name}' has fewer than two values, so there is nothing to measure against.")
    return target


def _read_classes(source: Source, name: str, classes: list[str]) -> TargetValues:
    strays = tuple(word for word in source.column(name).gap_words if word not in classes)  # rows without a label
    kept = tuple(filter(is_missing, classes))
    column = Column(name=name, type="category", spellings=tuple(classes), gap_words=strays, kept_words=kept)
    cells = pa.concat_tables(batch.table for batch in DatasetRows(source, [column]))[0]
    y = as_numbers(cells, pa.array(classes))
    if np.isnan(y).sum() > cells.null_count:
        raise InvalidInput(f"Column '{name}' holds a class that the model does not know; use the model's `classes`.")
    return labelled_rows(name, y, classes)

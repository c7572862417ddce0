"""Apply a threshold rule to a model's held-out scores. Training ends with this, and a client can repeat it."""

from dataclasses import replace
from typing import Any

import numpy as np

from service import notices
from service.errors import InvalidInput
from service.model import Metrics, Model
from service.model.out_of_fold import OutOfFold
from service.model.specification_records import RuleRecord
from service.model.threshold_rules import FBeta, Fixed, ThresholdRule
from service.native.arrays import Flags, Floats, Ints
from service.training.evaluation.curves import threshold_table
from service.training.evaluation.metrics import confusion_matrix, with_label_metrics
from service.training.evaluation.threshold_curve import ThresholdCurve, f_beta, ratio
from service.training.request_checks import check_rule

# With several classes the label maximises probability / share^power. A power of 0 would ignore the rare classes.
POWERS = (0.25, 0.5, 0.75, 1.0)
RULE_WARNINGS = (notices.PRECISION_OUT_OF_REACH.code, notices.BUDGET_UNUSED.code)


def with_threshold(model: Model, rule: ThresholdRule) -> Model:
    """Each part of the held-out rows is labelled by what the rule chooses on the others, so no figure flatters."""
    card, out_of_fold, n_classes = model.card, model.out_of_fold, len(model.card.classes or ())
    check_rule(rule, n_classes, out_of_fold is not None)
    record = RuleRecord.of(rule)
    if out_of_fold is None or card.metrics is None or model.report is None:
        assert isinstance(rule, Fixed)
        return replace(model, card=card.model_copy(update={"threshold": rule.value, "threshold_rule": record}))
    if absent := [name for name in record.cost_columns if name not in out_of_fold.amounts]:
        raise InvalidInput(f"The model did not keep column '{absent[0]}'; train again with this cost rule.")

    costs, everything = (
        mistake_costs(record, out_of_fold.labels == model.positive, out_of_fold.amounts),
        out_of_fold.parts >= 0,
    )
    changes: dict[str, Any] = {"threshold_rule": record}
    warning, report = None, model.report
    if n_classes == 2:
        curve = _threshold_curve(out_of_fold, model.positive, costs, everything)
        changes["threshold"], warning = curve.choose(rule)
        report = report.model_copy(update={"thresholds": threshold_table(curve, changes["threshold"])})
    else:
        changes["label_weights"] = _label_weights(out_of_fold, rule, everything).tolist()

    scored = out_of_fold.cross_fit.scored
    decided = _decide_across(out_of_fold, rule, model.positive, costs)[scored]
    labels, weights = out_of_fold.labels[scored], out_of_fold.weights[scored]
    changes["metrics"] = judge_labels(card.metrics, model, record, labels, decided, weights, costs[scored])
    kept = [each for each in card.warnings if each.code not in RULE_WARNINGS]
    changes["warnings"] = [*kept, warning] if warning else kept
    return replace(model, card=card.model_copy(update=changes), report=report)


def mistake_costs(rule: RuleRecord | None, is_positive: Flags, amounts: dict[str, Floats]) -> Floats:
    """What it costs to get each row wrong."""
    if rule is None or rule.costs is None:
        return np.ones(len(is_positive))
    miss, false_alarm = (amounts[c] if isinstance(c, str) else c for c in rule.costs)
    return np.where(is_positive, miss, false_alarm)


def judge_labels(
    metrics: Metrics,
    model: Model,
    rule: RuleRecord | None,
    labels: Ints,
    decided: Ints,
    weights: Floats,
    costs: Floats,
) -> Metrics:
    confusion = confusion_matrix(labels, decided, weights, len(model.card.classes or ()))
    judged = with_label_metrics(metrics, confusion, model.positive, (rule and rule.beta) or 1.0)
    cost = float(np.average(costs * (decided != labels), weights=weights)) if rule and rule.costs else None
    return judged.model_copy(update={"cost": cost})


def _decide_across(out_of_fold: OutOfFold, rule: ThresholdRule, positive: int, costs: Floats) -> Ints:
    decided = np.zeros(len(out_of_fold.labels), np.int64)
    for seen, own in out_of_fold.cross_fit.turns():
        if out_of_fold.on_model_scale.shape[1] > 2:
            decided[own] = (out_of_fold.cross_fitted[own] * _label_weights(out_of_fold, rule, seen)).argmax(axis=1)
            continue
        # A learned threshold depends only on the order of the scores, but a fixed one depends on the calibrator.
        probabilities = out_of_fold.cross_fitted if isinstance(rule, Fixed) else out_of_fold.on_model_scale
        threshold, _ = _threshold_curve(out_of_fold, positive, costs, seen).choose(rule)
        decided[own] = np.where(probabilities[own, positive] >= threshold, positive, 1 - positive)
    return decided


def _threshold_curve(out_of_fold: OutOfFold, positive: int, costs: Floats, rows: Flags) -> ThresholdCurve:
    return ThresholdCurve.of(
        out_of_fold.on_model_scale[rows, positive],
        out_of_fold.labels[rows] == positive,
        out_of_fold.weights[rows],
        costs[rows],
    )


def _label_weights(out_of_fold: OutOfFold, rule: ThresholdRule, rows: Flags) -> Floats:
    probabilities, labels, weights = out_of_fold.cross_fitted[rows], out_of_fold.labels[rows], out_of_fold.weights[rows]
    shares = np.average(probabilities, axis=0, weights=weights).clip(1e-12)

    def merit(power: float) -> float:
        confusion = confusion_matrix(labels, (probabilities / shares**power).argmax(axis=1), weights, len(shares))
        precision, recall = (ratio(confusion.diagonal(), confusion.sum(axis=axis)) for axis in (0, 1))
        return float((f_beta(precision, recall, rule.beta) if isinstance(rule, FBeta) else recall).sum())

    return np.asarray((shares.max() / shares) ** max(POWERS, key=merit))

"""Apply a threshold rule to a model's held-out scores. Training ends with this, and a client can repeat it."""

from dataclasses import replace
from typing import Any

import numpy as np

from service import notices
from service.algorithms.arrays import Flags, Floats, Ints
from service.errors import InvalidInput
from service.model import Metrics, Model
from service.model.evidence import Evidence
from service.model.records import RuleRecord
from service.model.rules import FBeta, Fixed, ThresholdRule
from service.training.checks import check_rule
from service.training.curves import threshold_table
from service.training.metrics import confusion_matrix, with_label_metrics
from service.training.sweep import Sweep, f_beta, ratio

# With several classes the label maximises probability / share^power. A power of 0 would ignore the rare classes.
POWERS = (0.25, 0.5, 0.75, 1.0)
RULE_WARNINGS = (notices.PRECISION_OUT_OF_REACH.code, notices.BUDGET_UNUSED.code)


def with_threshold(model: Model, rule: ThresholdRule) -> Model:
    """Each part of the held-out rows is labelled by what the rule chooses on the others, so no figure flatters."""
    card, evidence, n_classes = model.card, model.evidence, len(model.card.classes or ())
    check_rule(rule, n_classes, evidence is not None)
    record = RuleRecord.of(rule)
    if evidence is None or card.metrics is None or model.report is None:
        assert isinstance(rule, Fixed)
        return replace(model, card=card.model_copy(update={"threshold": rule.value, "threshold_rule": record}))
    if absent := [name for name in record.cost_columns if name not in evidence.amounts]:
        raise InvalidInput(f"The model did not keep column '{absent[0]}'; train again with this cost rule.")

    costs, everything = mistake_costs(record, evidence.labels == model.positive, evidence.amounts), evidence.parts >= 0
    changes: dict[str, Any] = {"threshold_rule": record}
    warning, report = None, model.report
    if n_classes == 2:
        sweep = _sweep(evidence, model.positive, costs, everything)
        changes["threshold"], warning = sweep.choose(rule)
        report = report.model_copy(update={"thresholds": threshold_table(sweep, changes["threshold"])})
    else:
        changes["label_weights"] = _label_weights(evidence, rule, everything).tolist()

    scored = evidence.cross_fit.scored
    decided = _decide_across(evidence, rule, model.positive, costs)[scored]
    labels, weights = evidence.labels[scored], evidence.weights[scored]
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


def _decide_across(evidence: Evidence, rule: ThresholdRule, positive: int, costs: Floats) -> Ints:
    decided = np.zeros(len(evidence.labels), np.int64)
    for seen, own in evidence.cross_fit.turns():
        if evidence.on_model_scale.shape[1] > 2:
            decided[own] = (evidence.cross_fitted[own] * _label_weights(evidence, rule, seen)).argmax(axis=1)
            continue
        # A learned threshold depends only on the order of the scores, but a fixed one depends on the calibrator.
        chances = evidence.cross_fitted if isinstance(rule, Fixed) else evidence.on_model_scale
        threshold, _ = _sweep(evidence, positive, costs, seen).choose(rule)
        decided[own] = np.where(chances[own, positive] >= threshold, positive, 1 - positive)
    return decided


def _sweep(evidence: Evidence, positive: int, costs: Floats, rows: Flags) -> Sweep:
    return Sweep.of(
        evidence.on_model_scale[rows, positive], evidence.labels[rows] == positive, evidence.weights[rows], costs[rows]
    )


def _label_weights(evidence: Evidence, rule: ThresholdRule, rows: Flags) -> Floats:
    chances, labels, weights = evidence.cross_fitted[rows], evidence.labels[rows], evidence.weights[rows]
    shares = np.average(chances, axis=0, weights=weights).clip(1e-12)

    def merit(power: float) -> float:
        confusion = confusion_matrix(labels, (chances / shares**power).argmax(axis=1), weights, len(shares))
        precision, recall = (ratio(confusion.diagonal(), confusion.sum(axis=axis)) for axis in (0, 1))
        return float((f_beta(precision, recall, rule.beta) if isinstance(rule, FBeta) else recall).sum())

    return np.asarray((shares.max() / shares) ** max(POWERS, key=merit))

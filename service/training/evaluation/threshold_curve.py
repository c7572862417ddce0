"""What every threshold would give for one class against the rest, and the choice among them."""

from dataclasses import dataclass

import numpy as np

from service import notices
from service.model.threshold_rules import (
    AlertRate,
    BalancedAccuracy,
    FBeta,
    Fixed,
    LeastCost,
    MinPrecision,
    MinRecall,
    ThresholdRule,
)
from service.native.arrays import Flags, Floats
from service.native.sorting import falling
from service.notices import Notice

SLACK = 1e-9  # sums of weights round, and must not fail a floor that they meet exactly


def ratio(numerator: Floats, denominator: Floats | float) -> Floats:
    """Zero where the denominator is."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))


def f_beta(precision: Floats, recall: Floats, beta: float) -> Floats:
    return ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)


@dataclass(frozen=True)
class ThresholdCurve:
    """Entry i flags the i highest distinct scores, so tied rows are always flagged together."""

    thresholds: Floats
    caught: Floats
    false_alarms: Floats
    cost: Floats  # for each row

    @classmethod
    def of(
        cls, scores: Floats, is_positive: Flags, weights: Floats, mistake_costs: Floats | float = 1.0
    ) -> "ThresholdCurve":
        order = falling(scores)
        ranked = scores[order]
        ends = np.append(np.flatnonzero(np.diff(ranked)), len(ranked) - 1)

        def running(values: Floats) -> Floats:
            return np.append(0.0, values[order].cumsum()[ends])

        above, below = np.append(np.inf, ranked[ends]), np.append(ranked[ends], 0.0)
        halfway = (np.minimum(above, 1.0) + below) / 2  # leaves room for new rows on both sides
        thresholds = np.minimum(np.maximum(halfway, np.nextafter(below, np.inf)), above)
        thresholds[-1] = 0.0
        at_stake = weights * mistake_costs
        cost = (at_stake[is_positive].sum() + running(np.where(is_positive, -at_stake, at_stake))) / weights.sum()
        return cls(thresholds, running(weights * is_positive), running(weights * ~is_positive), cost.clip(0))

    @property
    def precision(self) -> Floats:
        return ratio(self.caught, self.caught + self.false_alarms)

    @property
    def recall(self) -> Floats:
        return ratio(self.caught, self.caught[-1])

    @property
    def false_positive_rate(self) -> Floats:
        return ratio(self.false_alarms, self.false_alarms[-1])

    @property
    def alert_rate(self) -> Floats:
        return ratio(self.caught + self.false_alarms, self.caught[-1] + self.false_alarms[-1])

    def choose(self, rule: ThresholdRule) -> tuple[float, Notice | None]:
        """The rule's threshold, and a warning if the rule could not be met."""
        warning = None
        match rule:
            case Fixed():
                return rule.value, None
            case FBeta():
                merit = f_beta(self.precision, self.recall, rule.beta)
            case BalancedAccuracy():
                merit = self.recall - self.false_positive_rate
            case LeastCost():
                merit = -self.cost
            case MinRecall():
                merit = np.where(self.recall >= rule.recall - SLACK, self.precision, -1)
            case MinPrecision():
                best = self.precision.max()
                merit = np.where(self.precision >= min(rule.precision, best) - SLACK, self.recall, -1)
                if best < rule.precision - SLACK:
                    warning = notices.PRECISION_OUT_OF_REACH(wanted=rule.precision, best=best)
            case AlertRate():
                merit = np.where(self.alert_rate <= rule.rate + SLACK, self.alert_rate, -1)
                if merit.max() < 0.8 * rule.rate:
                    warning = notices.BUDGET_UNUSED(budget=rule.rate, used=merit.max())
        return float(self.thresholds[merit.argmax()]), warning

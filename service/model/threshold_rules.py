"""The rules by which a probability becomes a label."""

from typing import Annotated, Literal

from pydantic import Field

from service.algorithms.methods.base import Specification, example, tag

Cost = Annotated[float, Field(ge=0, le=1e15)] | str
Floor = Annotated[float, Field(gt=0, le=1)]


class FBeta(Specification):
    """The best balance of precision and recall."""

    rule: Literal["f_beta"] = tag("f_beta")
    beta: float = Field(1.0, ge=0.01, le=100)
    """How many times as much recall matters as precision."""


class LeastCost(Specification):
    """The least total cost of mistakes."""

    model_config = example(rule="cost", false_positive=1, false_negative=50)

    rule: Literal["cost"] = tag("cost")
    false_positive: Cost
    """What a false alarm costs: a number, or the name of a number column."""
    false_negative: Cost
    """What a miss costs: a number, or the name of a number column."""


class MinPrecision(Specification):
    """The most recall at a given precision."""

    model_config = example(rule="min_precision", precision=0.8)

    rule: Literal["min_precision"] = tag("min_precision")
    precision: Floor
    """The least share of alerts that must be right."""


class MinRecall(Specification):
    """The most precision at a given recall."""

    model_config = example(rule="min_recall", recall=0.9)

    rule: Literal["min_recall"] = tag("min_recall")
    recall: Floor
    """The least share of the positive rows that must be caught."""


class AlertRate(Specification):
    """As many alerts as a budget allows."""

    model_config = example(rule="alert_rate", rate=0.02)

    rule: Literal["alert_rate"] = tag("alert_rate")
    rate: Floor
    """The greatest share of all rows that may be flagged."""


class BalancedAccuracy(Specification):
    """The best mean recall over the classes."""

    rule: Literal["balanced_accuracy"] = tag("balanced_accuracy")


class Fixed(Specification):
    """A threshold of your own."""

    rule: Literal["fixed"] = tag("fixed")
    value: float = Field(0.5, ge=0, le=1)
    """The least probability that gets the positive label."""


ThresholdRule = Annotated[
    FBeta | LeastCost | MinPrecision | MinRecall | AlertRate | BalancedAccuracy | Fixed, Field(discriminator="rule")
]

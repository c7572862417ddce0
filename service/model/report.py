"""The curves and tables behind a model's metrics, thinned for plotting."""

from pydantic import Field

from service.model.card import Described


class Curve(Described):
    """Points to join with a line."""

    x: list[float] = Field(examples=[[0, 0.5, 1]])
    """The horizontal coordinates."""
    y: list[float] = Field(examples=[[0, 0.9, 1]])
    """The vertical coordinates."""


class Curves(Described):
    """One class against the rest."""

    precision_recall: Curve
    """Precision (y) against recall (x)."""
    roc: Curve
    """Recall (y) against the false-positive rate (x)."""
    reliability: Curve
    """The observed rate (y) against the mean probability (x), in bins."""
    gain: Curve
    """Recall (y) against the share of rows flagged (x)."""


class ThresholdRow(Described):
    """What one threshold gives on the held-out rows. Counts are weighted to the true class rates."""

    threshold: float = Field(examples=[0.21])
    """The least probability that gets the positive label."""
    precision: float | None
    """The share of alerts that are right; null with no alerts."""
    recall: float
    """The share of positive rows that are caught."""
    alert_rate: float
    """The share of rows that are flagged."""
    true_positives: float
    """Positive rows that are flagged."""
    false_positives: float
    """Negative rows that are flagged."""
    false_negatives: float
    """Positive rows that are missed."""
    true_negatives: float
    """Negative rows that are not flagged."""
    cost: float
    """The mean cost for each row, under the model's `cost` rule or else with 1 for each mistake."""


class Importance(Described):
    """How much a model leans on one of the table's columns."""

    name: str = Field(examples=["amount"])
    """The column."""
    importance: float = Field(examples=[0.62])
    """Its share of the rise in held-out loss that comes from shuffling each column in turn."""


class Report(Described):
    """Curves, thresholds and importance, all from rows that the fit did not see."""

    curves: dict[str, Curves] = {}
    """By class: the positive one, or each of several."""
    thresholds: list[ThresholdRow] = []
    """With two classes, the outcome at each threshold, from the highest down."""
    predicted_against_actual: Curve | None = None
    """For a regression, the mean target (y) against the mean prediction (x), in bins."""
    importance: list[Importance] = []
    """The features, most important first."""

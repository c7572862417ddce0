"""What comparisons and evaluations return."""

from pydantic import Field

from service.model import Metrics, Report
from service.model.card import Described, Split
from service.model.specification_records import MethodRecord
from service.notices import Notice


class LeaderboardEntry(Described):
    """One method's result."""

    model_id: str | None = None
    """The model that it gave, trained on all rows."""
    ensemble: MethodRecord
    """Its specification."""
    is_baseline: bool
    """Whether this is the linear model that every comparison includes. It does not obey `monotonic`."""
    metrics: Metrics
    """Its held-out figures, with their intervals."""
    seconds: float = Field(examples=[0.8])
    """The time that its fits took, added up."""


class Leaderboard(Described):
    """Methods that were trained on the same folds."""

    ranked_by: str = Field(examples=["average_precision"])
    """The metric that orders the entries."""
    validation: Split | None = None
    """How rows were held out for all of them, and why."""
    entries: list[LeaderboardEntry]
    """The best first."""


class Evaluation(Described):
    """How a stored model does on another table."""

    metrics: Metrics
    """Its figures, at its own threshold."""
    seen_rows: int | None = Field(None, examples=[0])
    """How many rows were left out because the model was trained on them; null if that was not checked."""
    report: Report
    """The curves and the table of thresholds."""
    warnings: list[Notice] = []
    """What to know before trusting the figures."""

"""What a client asks for."""

from typing import Annotated, Literal

from pydantic import Field

from service.algorithms.catalogue import Ensemble
from service.algorithms.methods.auto import Auto
from service.algorithms.methods.base import LearningTask, RowsNeeded, Specification
from service.model.card import Direction
from service.model.specification_records import RuleRecord
from service.model.threshold_rules import FBeta, Fixed, ThresholdRule
from service.model.validation_methods import AutoValidation, ByGroup, ByTime, NoValidation, Validation
from service.training.search.specification import Search

MAX_COMPARED = 20
ColumnNames = Annotated[list[str], Field(max_length=20_000)]


class Population(Specification):
    """How the table's rows relate to the rows that the model will meet."""

    base_rate: float | None = Field(None, ge=1e-9, le=1 - 1e-9)
    """With two classes, the positive class's true share, if the table was sampled."""
    weight_column: str | None = None
    """A number column that says how many real rows each row stands for. It is not used as a feature."""


class Setup(Population):
    """All that defines a training job but its method."""

    target: str = Field(examples=["fraud"])
    """The column to predict."""
    task: LearningTask | None = None
    """Needed only when the target is whole numbers with more than 20 values, or to overrule the guess."""
    positive_label: str | None = Field(None, coerce_numbers_to_str=True)
    """With two classes, the one to detect. The default is the rarer."""
    exclude: ColumnNames = []
    """Columns not to learn from."""
    include: ColumnNames = []
    """Columns to learn from as they are, although they look like identifiers, names, clocks or leaks."""
    monotonic: dict[str, Direction] = Field({}, max_length=20_000, examples=[{}])
    """Number columns along which the positive class's probability, or the prediction, may move only one way, as in
    `{"wear": "increasing"}`. It takes a method that is made of trees, or `auto`."""
    copied_rows: Literal["detect", "group", "ignore"] = "detect"
    """What to do with identical rows. `group` keeps them on one side of every split. `detect` does so if they are too
    many to be chance, and counts each once in a class that was oversampled."""
    validation: Validation = AutoValidation()
    """How rows are held out to calibrate and measure the model."""
    threshold: ThresholdRule | None = None
    """How a probability becomes a label. The default is `f_beta`, or `fixed` with validation `none`."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The same table, specification and seed give the same model."""

    @property
    def is_validated(self) -> bool:
        return not isinstance(self.validation, NoValidation)

    @property
    def rows_needed(self) -> RowsNeeded:
        return "all"

    @property
    def split_column(self) -> str | None:
        return self.validation.column if isinstance(self.validation, ByGroup | ByTime) else None

    @property
    def rule(self) -> ThresholdRule:
        return self.threshold or (FBeta() if self.is_validated else Fixed())

    @property
    def cost_columns(self) -> list[str]:
        return RuleRecord.of(self.rule).cost_columns


class TrainingRequest(Setup):
    ensemble: Ensemble = Auto()
    """The method and its parameters."""
    search: Search | None = None
    """Tunes the method's parameters, for a number of trials or of seconds."""

    @property
    def rows_needed(self) -> RowsNeeded:
        return self.ensemble.rows_needed


class ComparisonRequest(Setup):
    ensembles: list[Ensemble] = Field(
        min_length=1,
        max_length=MAX_COMPARED,
        examples=[[{"algorithm": "balanced_random_forest"}, {"algorithm": "lightgbm"}]],
    )
    """The methods to train on the same folds. A linear baseline is added."""


class EvaluationRequest(Population):
    target: str | None = None
    """The column that holds the truth. The default is the model's own target."""
    gap: float | None = Field(None, ge=0)
    """As in validation by `time`: the rows of the last gap, by the model's clock, are left out. 0 keeps them all."""

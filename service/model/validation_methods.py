"""The ways in which a job holds rows out."""

from typing import Annotated, Literal

from pydantic import Field

from service.algorithms.methods.base import Specification, example, tag

MAX_FOLDS = 20
FoldCount = Annotated[int, Field(ge=2, le=MAX_FOLDS, description="How many folds; fewer are used if a class is tiny.")]


class AutoValidation(Specification):
    """Looks for a clock, repeated entities and runs of like rows, and picks among the other methods."""

    method: Literal["auto"] = tag("auto")
    folds: FoldCount = 5


class CrossValidation(Specification):
    """Stratified folds, so that every row is scored once by a model that did not see it."""

    method: Literal["cross_validation"] = tag("cross_validation")
    folds: FoldCount = 5


class Holdout(Specification):
    """One stratified split: quicker, and enough for a large table."""

    method: Literal["holdout"] = tag("holdout")
    test_size: float = Field(0.25, ge=0.01, le=0.9)
    """The share of the rows that is held out."""


class ByGroup(Specification):
    """Folds that keep the rows of one customer, patient or machine together."""

    model_config = example(method="group", column="customer")

    method: Literal["group"] = tag("group")
    column: str
    """The column that names each row's group. It is a feature only if the job includes it."""
    folds: FoldCount = 5


class ByTime(Specification):
    """Each period is scored by a model of the rows before it."""

    model_config = example(method="time", column="date", gap=30)

    method: Literal["time"] = tag("time")
    column: str
    """The date or number that orders the rows. Of a date, the model uses the cycles, such as hour and weekday."""
    folds: FoldCount = 5
    gap: float | None = Field(None, ge=0)
    """How long a label takes to arrive: in days for a date column, and otherwise in the column's own unit. The rows
    of the last gap are left out. With none, a final stretch is left out if events all but vanish in it."""


class NoValidation(Specification):
    """One fit, with no metrics and no calibration."""

    method: Literal["none"] = tag("none")


Validation = Annotated[
    AutoValidation | CrossValidation | Holdout | ByGroup | ByTime | NoValidation, Field(discriminator="method")
]

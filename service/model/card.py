"""What a model says about itself."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from service.algorithms.methods.base import LearningTask
from service.model.encoding import DatePart
from service.model.specification_records import MethodRecord, RuleRecord
from service.notices import Notice
from service.tables import ColumnType

Direction = Literal["increasing", "decreasing"]


class Described(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


class ClassMetrics(Described):
    """One class against the rest."""

    share: float = Field(examples=[0.01])
    """Its share of the rows, which is also the average precision of a guess."""
    average_precision: float | None
    """The area under its precision-recall curve; null if no held-out row has this class."""
    roc_auc: float | None
    """The area under its ROC curve."""
    precision: float = 0.0
    """The share of the rows given this label that have it."""
    recall: float = 0.0
    """The share of its rows that were given this label."""
    f_beta: float = 0.0
    """The weighted harmonic mean of precision and recall."""


class Metrics(Described):
    """From rows that the fit did not see, at the true class rates. With several classes, a figure is their mean."""

    rows: int = Field(examples=[5000])
    """How many rows were scored."""
    average_precision: float | None = Field(None, examples=[0.61])
    """The area under the precision-recall curve: the figure to compare for a rare class."""
    roc_auc: float | None = Field(None, examples=[0.96])
    """The chance that a positive row scores above a negative one."""
    brier: float | None = Field(None, examples=[0.006])
    """The mean squared error of the probabilities; lower is better."""
    log_loss: float | None = None
    """The mean negative logarithm of the true class's probability; lower is better."""
    precision: float | None = None
    """The share of alerts that were right."""
    recall: float | None = None
    """The share of positive rows that were caught."""
    f_beta: float | None = None
    """The weighted harmonic mean of the two, with the rule's beta or else 1."""
    balanced_accuracy: float | None = None
    """The mean recall over the classes."""
    g_mean: float | None = None
    """The geometric mean of the classes' recalls."""
    mcc: float | None = None
    """Matthews' correlation between labels and truth."""
    alert_rate: float | None = None
    """The share of rows that got the positive label."""
    cost: float | None = None
    """The mean cost of mistakes for each row, under the `cost` rule."""
    confusion_matrix: list[list[float]] | None = None
    """Weighted counts: a row for each true class and a column for each label, in the order of `classes`."""
    per_class: dict[str, ClassMetrics] | None = None
    """Each class's figures, where there are more than two."""
    rmse: float | None = None
    """The root mean squared error of a regression."""
    mae: float | None = None
    """The mean absolute error of a regression."""
    r2: float | None = None
    """The share of the target's variance that a regression explains."""
    intervals: dict[str, tuple[float, float]] = Field({}, examples=[{"average_precision": [0.52, 0.7]}])
    """95% bootstrap intervals of the headline figures."""
    baselines: dict[str, float] = Field({}, examples=[{"average_precision": 0.01}])
    """What the headline figures would be with no skill."""


class FeatureInfo(Described):
    """A column that a prediction needs."""

    name: str = Field(examples=["amount"])
    """Its name."""
    type: ColumnType
    """What its cells hold."""
    parts: list[DatePart] | None = Field(None, examples=[None])
    """What the model takes from a date. `instant` is the date itself."""


class ColumnNote(Described):
    """A column, and what was noticed about it."""

    name: str = Field(examples=["card_id"])
    """Its name."""
    reason: str = Field(examples=["It is an identifier."])
    """What was noticed."""


class Split(Described):
    """How rows were held out, and why."""

    method: Literal["cross_validation", "holdout", "group", "time", "none"]
    """The method that the job named, or that `auto` picked."""
    column: str | None = Field(None, examples=[None])
    """The column that the rows were grouped or ordered by; null if groups are runs of the file's own order."""
    reason: str | None = Field(None, examples=["No clock, entity or order ties the rows together."])
    """Why `auto` picked it; null if the job named it."""
    shuffled: dict[str, float] | None = Field(None, examples=[None])
    """Where `auto` found that rows depend on each other, what a quick forest claims on shuffled folds."""
    folds: int | None = Field(None, examples=[5])
    """How many folds were asked for."""
    test_size: float | None = Field(None, examples=[None])
    """The share of the rows in a holdout."""
    runs: int | None = Field(None, examples=[None])
    """How many runs of consecutive rows served as groups."""
    gap: float | None = Field(None, examples=[None])
    """How long before a tested period its training rows ended."""
    clock: str | None = Field(None, examples=[None])
    """The column that tells when each row was recorded."""
    entity: str | None = Field(None, examples=[None])
    """The column that identifies a customer, patient or machine with several rows."""
    unripe_rows: int = 0
    """How many of the latest rows were left out, because their labels may still change."""
    ripe_until: float | None = Field(None, examples=[None])
    """The clock's value in the last row that was kept, if any was left out. A date is given in seconds since 1970."""


class Trial(Described):
    """A candidate that `auto` tried."""

    ensemble: MethodRecord
    """Its specification."""
    weight: float = Field(examples=[0.25])
    """Its share of the blend; 0 if it was not kept."""
    score: float | None = None
    """Its held-out average precision, or R² for a regression."""
    seconds: float
    """The time that its fits took, added up."""
    skipped: str | None = None
    """Why it was not completed."""


class SearchTrial(Described):
    """A setting that a search tried."""

    parameters: dict[str, JsonValue] = Field(examples=[{"estimator.max_depth": 4}])
    """Its values of the parameters that were searched."""
    score: float | None = None
    """Its held-out average precision, or R². The best is flattered by the choice, so quote the model's `metrics`."""
    seconds: float
    """The time that its fits took, added up."""
    chosen: bool
    """Whether the model has these parameters."""
    skipped: str | None = None
    """Why it has no score."""


class ModelCard(Described):
    task: LearningTask
    """Whether it predicts a class or a number."""
    target: str = Field(examples=["fraud"])
    """The column that it predicts."""
    classes: list[str] | None = Field(None, examples=[["no", "yes"]])
    """The labels, in the order of the probabilities."""
    positive_label: str | None = Field(None, examples=["yes"])
    """With two classes, the one that the threshold applies to."""
    threshold: float | None = Field(None, examples=[0.21])
    """The least probability that gets the positive label."""
    label_weights: list[float] | None = None
    """With more than two classes, the label is the class whose probability times this weight is greatest."""
    threshold_rule: RuleRecord | None = None
    """The rule that chose the threshold or the label weights."""
    calibrated: bool
    """Whether the scores are probabilities."""
    base_rate: float | None = None
    """The positive class's true share, if the job gave one."""
    metrics: Metrics | None = None
    """How well it does; null with validation `none`."""
    features: list[FeatureInfo]
    """The columns that a prediction needs."""
    left_out: list[ColumnNote] = []
    """The columns that it does not use. A job's `include` brings one back."""
    monotonic: dict[str, Direction] = Field({}, examples=[{}])
    """The columns along which the positive class's probability, or the prediction, moves only one way."""
    leaks: list[ColumnNote] = []
    """Features that nearly give the label away. A job's `exclude` removes one."""
    without_leaks: dict[str, float] | None = Field(None, examples=[None])
    """If there are leaks, the held-out figure of a quick forest that does without them."""
    rows: int = Field(examples=[5000])
    """How many rows it was trained on."""
    sampled_rows: int | None = Field(None, examples=[None])
    """In a large table, how many of them made the weighted sample that trained and measured it."""
    ensemble: MethodRecord
    """Its specification, with every default filled in."""
    members: int = Field(examples=[100])
    """How many members were kept."""
    members_asked: int = Field(examples=[100])
    """How many were asked for."""
    stop_reason: str = Field(examples=["All members were trained."])
    """Why training stopped."""
    member_class_counts: dict[str, float] | None = Field(None, examples=[{"no": 50, "yes": 50}])
    """The rows of each class that a member trained on, on average."""
    trials: list[Trial] | None = None
    """What `auto` tried and kept."""
    search: list[SearchTrial] | None = None
    """What the job's `search` tried, in order. The first is the specification as given."""
    validation: Split
    """How rows were held out, and why."""
    seed: int
    """The seed of all its random choices."""
    warnings: list[Notice] = []
    """What to know before trusting it."""

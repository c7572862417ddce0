"""What every method's specification has in common."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.samples import Samples, Shape
from service.errors import InvalidInput

LearningTask = Literal["classification", "regression"]
Family = Literal["automatic", "bagging", "boosting", "gradient boosting", "nested", "mixed", "single"]
RowsNeeded = Literal["all", "even_sample", "hard_sample"]  # a sample has all the rare rows, if they are few
CLASSIFICATION: tuple[LearningTask, ...] = ("classification",)
REGRESSION: tuple[LearningTask, ...] = ("regression",)
BOTH_TASKS = CLASSIFICATION + REGRESSION

MAX_MEMBERS = 10_000
MAX_DEPTH = 1_000

Members = Annotated[int, Field(ge=1, le=MAX_MEMBERS, description="How many members to train.")]
SamplingRatio = Annotated[
    float, Field(ge=0.001, le=1, description="Rare rows for each common row after resampling; 1 is a full balance.")
]
LearningRate = Annotated[
    float, Field(ge=1e-4, le=2, description="How much each member counts; less needs more members.")
]
Share = Annotated[float, Field(gt=0, le=1)]
Depth = Annotated[int, Field(ge=1, le=MAX_DEPTH)]
NeighbourCount = Annotated[int, Field(ge=1, le=100, description="How many neighbours a synthetic row may lie toward.")]


class About(NamedTuple):
    family: Family
    source: str
    tasks: tuple[LearningTask, ...]


def _add_example(schema: dict[str, Any]) -> None:
    fields = schema["properties"]
    schema.setdefault("examples", [{name: field["const"] for name, field in fields.items() if "const" in field}])


class Specification(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, json_schema_extra=_add_example
    )


def example(**fields: Any) -> ConfigDict:
    """For a specification whose tag alone is not a working example."""
    return ConfigDict(json_schema_extra={"examples": [fields]})


def tag(name: str) -> Any:
    """The field by which a union tells its specifications apart."""
    return Field(name, description="Which one this is.")


class Candidate(NamedTuple):
    """A method that a job fits and blends."""

    method: "Method"
    prior: float = 1.0  # its share of the blend before any held-out score is known
    is_optional: bool = False  # whether the job can do without it
    budget_seconds: float | None = None  # from the start of the job
    per_fold: "Method | None" = None  # what each fold trains instead, if the folds' models may be served together
    is_for_large_tables: bool = False  # then it learns from a sample of the rows, and is raced against its like


class Recipe(Specification):
    """What a job's `ensemble` names. A subclass's docstring is the line on when to choose it, which clients see."""

    about: ClassVar[About]
    rows_needed: ClassVar[RowsNeeded] = "all"  # of a table that is too large to hold
    algorithm: str

    @abstractmethod
    def candidates(self, shape: Shape) -> list[Candidate]: ...

    def resolved(self, shape: Shape) -> Self:
        """With the defaults that depend on the table filled in."""
        return self

    def check(self, shape: Shape) -> None:
        """Refuse a task that this method, or one of its parts, cannot do."""
        require_task(self.algorithm, self.about.tasks, shape)

    def obeys_monotonic(self) -> bool:
        """Whether its model keeps to `Samples.directions`, as any mean or median of models that do will."""
        return False

    def slow_seconds(self, shape: Shape) -> float:
        """A rough time on one core for the work that grows faster than the rows. Trees have none."""
        return 0.0

    def total_members(self) -> int:
        return 1


class Method(Recipe):
    """A recipe that is fitted as it stands."""

    @abstractmethod
    def fit(self, samples: Samples, context: FitContext) -> Fitted: ...

    def candidates(self, shape: Shape) -> list[Candidate]:
        return [Candidate(self)]


class UnderSampling(Method):
    """A method whose members each see only a few of the common rows."""

    rows_needed = "even_sample"


def require_task(name: str, tasks: tuple[LearningTask, ...], shape: Shape) -> None:
    if shape.class_sizes and "classification" not in tasks:
        raise InvalidInput(f"'{name}' predicts numbers, but the target holds classes; choose a classifier.")
    if not shape.class_sizes and "regression" not in tasks:
        raise InvalidInput(
            f"'{name}' resamples or models classes, so it cannot do regression; choose one such as 'random_forest'."
        )

"""What a client asks of a search."""

from typing import Self

from pydantic import Field, JsonValue, model_validator

from service.algorithms.methods.base import Specification, example

MAX_TRIALS = 1_000


class Dimension(Specification):
    """The values to try for one parameter: a range, or a list of choices."""

    model_config = example(low=2, high=8)

    low: float | None = None
    """The least value. A parameter that takes only whole numbers gets only those."""
    high: float | None = None
    """The greatest value."""
    log: bool = False
    """Whether the range is searched by ratios, as suits a rate or a penalty."""
    choices: list[JsonValue] | None = Field(None, min_length=1, max_length=100)
    """The values themselves, in place of a range."""

    @model_validator(mode="after")
    def _require_range_or_choices(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.log:
                raise ValueError("give `choices` or a range, not both")
        elif self.low is None or self.high is None:
            raise ValueError("give `low` and `high`, or `choices`")
        elif self.low >= self.high:
            raise ValueError("`low` must be below `high`")
        elif self.log and self.low <= 0:
            raise ValueError("a `log` range must start above 0")
        return self


Space = dict[str, Dimension]


class Search(Specification):
    """Tries other parameters for the method, and keeps the best. It ends at whichever limit comes first."""

    model_config = example(trials=30)

    trials: int | None = Field(None, ge=2, le=MAX_TRIALS)
    """How many settings to try. The first is the specification as given."""
    seconds: float | None = Field(None, gt=0, le=1e6)
    """How long to try settings for. The first always completes, and training the best takes a little more."""
    space: Space | None = Field(None, min_length=1, max_length=100)
    """What to try, in place of the built-in space, by names such as `learning_rate` or `estimator.max_depth`."""

    @model_validator(mode="after")
    def _require_limit(self) -> Self:
        if self.trials is None and self.seconds is None:
            raise ValueError("give `trials`, `seconds` or both")
        return self

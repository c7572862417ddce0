"""Ensembles of different methods."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from service.algorithms.ensembles.stacking import fit_each, fit_nonnegative, fit_stacking
from service.algorithms.fitting import FitContext, Fitted, mean_counts
from service.algorithms.methods.base import BOTH_TASKS, CLASSIFICATION, About, Method, example, require_task, tag
from service.algorithms.methods.registry import Standalone
from service.algorithms.methods.single import LogisticRegression
from service.algorithms.predictors.combined import average, hardened
from service.algorithms.samples import Samples, Shape

MAX_NESTING = 3
MAX_MIXED_MEMBERS = 20
EXAMPLE_MEMBERS = [{"algorithm": "random_forest"}, {"algorithm": "lightgbm"}]


class Mixed(Method):
    members: list["Member"] = Field(min_length=1, max_length=MAX_MIXED_MEMBERS)
    """Any methods but `auto`. Voting and stacking nest three deep."""

    @model_validator(mode="after")
    def _limit_nesting(self) -> Self:
        if self.nesting() > MAX_NESTING:
            raise ValueError(f"voting and stacking nest at most {MAX_NESTING} deep")
        return self

    def nesting(self) -> int:
        return 1 + max(member.nesting() if isinstance(member, Mixed) else 0 for member in self.members)

    def resolved(self, shape: Shape) -> Self:
        return self.model_copy(update={"members": [member.resolved(shape) for member in self.members]})

    def check(self, shape: Shape) -> None:
        for member in self.members:
            member.check(shape)

    def slow_seconds(self, shape: Shape) -> float:
        return sum(member.slow_seconds(shape) for member in self.members)

    def total_members(self) -> int:
        return sum(member.total_members() for member in self.members)


class Voting(Mixed):
    """Averages methods that you have chosen. It gains most when they make different mistakes."""

    model_config = example(algorithm="voting", members=EXAMPLE_MEMBERS)
    about = About("mixed", "Kittler et al. 1998", BOTH_TASKS)
    algorithm: Literal["voting"] = tag("voting")

    voting: Literal["soft", "hard"] = "soft"
    """`soft` averages the members' scores, and `hard` counts their likeliest classes."""
    weights: list[Annotated[float, Field(ge=1e-9, le=1e9)]] | None = Field(None, max_length=MAX_MIXED_MEMBERS)
    """One for each member; null weighs them equally."""

    @model_validator(mode="after")
    def _match_weights(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.members):
            raise ValueError("weights needs one number for each member")
        return self

    def check(self, shape: Shape) -> None:
        super().check(shape)
        if self.voting == "hard":
            require_task("hard voting", CLASSIFICATION, shape)

    def obeys_monotonic(self) -> bool:
        return all(member.obeys_monotonic() for member in self.members)

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        fitted = fit_each([member.fit for member in self.members], samples, context)
        parts = [hardened(member.predictor) if self.voting == "hard" else member.predictor for member in fitted]
        predictor = average(parts, None if self.weights is None else np.array(self.weights))
        return Fitted(predictor, len(parts), len(parts), mean_counts([member.class_counts for member in fitted]))


class Stacking(Mixed):
    """Learns how to weigh methods that you have chosen. It needs more rare rows than voting, and more time."""

    model_config = example(algorithm="stacking", members=EXAMPLE_MEMBERS)
    about = About("mixed", "Wolpert 1992", BOTH_TASKS)
    algorithm: Literal["stacking"] = tag("stacking")

    cv: int = Field(5, ge=2, le=10)
    """The folds that give the final model its training scores."""

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        final = LogisticRegression().fit if samples.n_classes else fit_nonnegative
        return fit_stacking([member.fit for member in self.members], final, self.cv, samples, context)

    def slow_seconds(self, shape: Shape) -> float:
        return (self.cv + 1) * super().slow_seconds(shape)

    def total_members(self) -> int:
        return (self.cv + 1) * super().total_members()


Member = Annotated[Standalone | Voting | Stacking, Field(discriminator="algorithm")]

# Their members are of the union that they are part of.
Voting.model_rebuild()
Stacking.model_rebuild()

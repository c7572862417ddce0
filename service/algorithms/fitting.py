"""What a fit is given and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from service.algorithms.predictors.base import Predictor
from service.algorithms.samples import Bag, Samples
from service.native.arrays import Floats
from service.native.threads import Result, in_threads

COMPLETE = "All members were trained."


@dataclass(frozen=True)
class FitContext:
    seed: int = 0
    threads: int = 1
    progress: Callable[[float], None] = lambda share: None  # may raise, to stop the fit

    def rng(self, member: int) -> Generator:
        """Each member has a stream of its own, so the result does not depend on which thread trains it."""
        return np.random.default_rng([self.seed, member])

    def reseeded(self, index: int) -> "FitContext":
        return replace(self, seed=draw_seed(self.rng(index)))

    def part(self, index: int, parts: int) -> "FitContext":
        """For one of several fits that run one after another."""
        return FitContext(
            draw_seed(self.rng(index)), self.threads, lambda share: self.progress((index + share) / parts)
        )

    def each(self, members: int, fit: Callable[[int], Result]) -> list[Result]:
        """Fit independent members side by side."""
        done = count(1)

        def fit_and_report(index: int) -> Result:
            result = fit(index)
            self.progress(next(done) / members)
            return result

        return in_threads(fit_and_report, range(members), min(self.threads, members))

    def nested(self, rng: Generator) -> "FitContext":
        """For a fit inside one of those members."""
        return replace(self, seed=draw_seed(rng), threads=1, progress=lambda share: self.progress(0.0))


class Fitted(NamedTuple):
    predictor: Predictor
    asked: int
    kept: int
    class_counts: Floats  # the rows of each class that a member trained on, on average
    stop_reason: str = COMPLETE
    vote: float = 1.0  # the weight that it carries beside others of its kind


class Learner(Protocol):
    def prepare(self, samples: Samples, threads: int) -> None:
        """Do the work that all members share, while every thread is free for it."""

    def fit_bags(self, samples: Samples, bags: Sequence[Bag], rngs: Sequence[Generator]) -> Sequence[Predictor]: ...


def draw_seed(rng: Generator) -> int:
    return int(rng.random() * 2**31)


def mean_counts(counts: Sequence[Floats]) -> Floats:
    return np.asarray(np.mean(counts, axis=0))

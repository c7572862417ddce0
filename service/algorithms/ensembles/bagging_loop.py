"""The bagging loop: independent members, each on its own bag, averaged."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import numpy as np
from numpy.random import Generator

from service.algorithms.fitting import FitContext, Fitted, Learner, mean_counts
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.combined import average
from service.algorithms.samples import Bag, Samples
from service.algorithms.sampling.samplers import Sampler
from service.native.arrays import Floats

# Fits a member to each bag, and returns each with the weight of its vote.
MembersFit = Callable[[Sequence[Bag], Sequence[Generator]], list[tuple[Predictor, float]]]


def fit_bagging(
    samples: Samples, sampler: Sampler, fit_members: MembersFit, members: int, context: FitContext, at_once: int = 1
) -> Fitted:
    """Small members are fitted several `at_once`, which changes only the time."""
    at_once = min(at_once, -(-members // (2 * context.threads)))

    def draw_and_fit(turn: int) -> list[tuple[Predictor, float, Floats]]:
        rngs = {index: context.rng(index) for index in range(members)[turn * at_once :][:at_once]}
        bags = [sampler(index, rng) for index, rng in rngs.items()]
        fitted = fit_members(bags, list(rngs.values()))
        return [(*member, samples.class_counts(bag)) for member, bag in zip(fitted, bags, strict=True)]

    predictors, votes, counts = zip(*chain(*context.each(-(-members // at_once), draw_and_fit)), strict=True)
    return Fitted(average(predictors, np.array(votes)), members, members, mean_counts(counts))


def equal_members(samples: Samples, learner: Learner, context: FitContext) -> MembersFit:
    learner.prepare(samples, context.threads)
    weigh = partial(samples.weigh, within_classes=True)
    return lambda bags, rngs: [(each, 1.0) for each in learner.fit_bags(samples, list(map(weigh, bags)), rngs)]

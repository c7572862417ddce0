"""The bagging loop: independent members, each on its own bag, averaged."""

from collections.abc import Callable

import numpy as np

from service.algorithms.arrays import Floats
from service.algorithms.fitting import Context, Fitted, Learner, mean_counts
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.combined import average
from service.algorithms.samples import Bag, Samples
from service.algorithms.sampling import Sampler

# Fits one member to a bag, and returns it with the weight of its vote.
MemberFit = Callable[[Bag, np.random.Generator], tuple[Predictor, float]]


def fit_bagging(samples: Samples, sampler: Sampler, fit_member: MemberFit, members: int, context: Context) -> Fitted:
    def draw_and_fit(index: int) -> tuple[Predictor, float, Floats]:
        rng = context.rng(index)
        bag = sampler(index, rng)
        return *fit_member(bag, rng), samples.class_counts(bag)

    predictors, votes, counts = zip(*context.each(members, draw_and_fit), strict=True)
    return Fitted(average(predictors, np.array(votes)), members, members, mean_counts(counts))


def equal_members(samples: Samples, learner: Learner, context: Context) -> MemberFit:
    learner.prepare(samples, context.threads)
    return lambda bag, rng: (learner.fit_bag(samples, samples.weigh(bag), rng), 1.0)

"""The boosting loop: each member trains under the weights that the ones before it left."""

import numpy as np

from service.algorithms.ensembles.adaboost_updates import Rule
from service.algorithms.fitting import COMPLETE, FitContext, Fitted, Learner, mean_counts
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.combined import average
from service.algorithms.samples import Bag, Samples
from service.algorithms.sampling.samplers import Sampler
from service.native.arrays import Floats, Ints
from service.native.jit import brief_kernel

MAX_FAILED_DRAWS = 25
LEAST_WEIGHT = 1e-30  # a row whose weight has vanished must still occupy its bin
PERFECT = "A member made no mistake, so there was nothing left to correct."
NO_BETTER = "No further member did better than chance."


def fit_boosting(
    samples: Samples, rule: Rule, sampler: Sampler | None, learner: Learner, members: int, context: FitContext
) -> Fitted:
    """With a sampler, each round trains on a fresh resample, and a bad round is drawn again."""
    learner.prepare(samples, context.threads)
    rng, whole = context.rng(0), samples.whole()
    predictors: list[Predictor] = []
    votes: list[float] = []
    counts: list[Floats] = []
    stop_reason, failures = COMPLETE, 0
    while len(predictors) < members:
        bag = whole if sampler is None else sampler(len(predictors), rng)
        (member,) = learner.fit_bags(samples, [_reweigh(samples, bag, rule.weights)], [rng])
        verdict = rule.judge(member)
        if verdict is None:
            failures += 1
            if failures < (1 if sampler is None else MAX_FAILED_DRAWS):
                continue
            stop_reason = NO_BETTER
            break
        predictors.append(verdict.member)
        votes.append(verdict.vote)
        if sampler is not None:
            counts.append(samples.class_counts(bag))
        failures = 0
        context.progress(len(predictors) / members)
        if verdict.is_perfect and sampler is None and len(predictors) < members:
            stop_reason = PERFECT
            break
    if not predictors:  # the best that there is, and validation will show how little that is
        predictors, votes = [member], [LEAST_WEIGHT]
    predictor = average(predictors, np.array(votes), rule.pooling)
    class_counts = mean_counts(counts or [samples.class_counts(bag)])
    return Fitted(predictor, members, len(predictors), class_counts, stop_reason, sum(votes))


def _reweigh(samples: Samples, bag: Bag, row_weights: Floats) -> Bag:
    """Apply the boosting weights, keeping the bag's total. A synthetic row gets the mean weight of its class."""
    added = np.zeros(0)
    if bag.synthetic is not None:
        added = (np.bincount(samples.labels, row_weights) / samples.sizes)[bag.synthetic.labels]
    return Bag(bag.rows, _multiply(bag.weights, bag.rows, row_weights, added), bag.synthetic)


@brief_kernel
def _multiply(weights: Floats, rows: Ints, row_weights: Floats, added: Floats) -> Floats:
    product, before, after = np.empty(len(weights)), 0.0, 0.0
    for i in range(len(weights)):
        product[i] = weights[i] * max(row_weights[rows[i]] if i < len(rows) else added[i - len(rows)], LEAST_WEIGHT)
        before, after = before + weights[i], after + product[i]
    for i in range(len(weights)):
        product[i] *= before / after
    return product

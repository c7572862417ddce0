"""Ensembles whose next bag depends on the rows that the members so far find hard."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from service.algorithms.ensembles.bagging_loop import MembersFit
from service.algorithms.fitting import FitContext, Fitted, mean_counts
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.combined import average
from service.algorithms.samples import Bag, Samples
from service.algorithms.sampling.samplers import draw, join, reduced_sizes, without_replacement
from service.native.arrays import Floats, Ints
from service.native.jit import kernel

# Given the stage and each row's error, the next bag.
HardnessSampler = Callable[[int, Floats, Generator], Bag]


def fit_cascade(
    samples: Samples, sampler: HardnessSampler, fit: MembersFit, members: int, context: FitContext, *, remember: bool
) -> Fitted:
    """A row's error is that of all the members so far if `remember` is set, and otherwise that of the last one."""
    predictors: list[Predictor] = []
    votes, counts = [], []
    errors = np.zeros(len(samples))
    for stage in range(members):
        rng = context.rng(stage)
        bag = sampler(stage, errors, rng)
        ((predictor, vote),) = fit([bag], [rng])
        predictors.append(predictor)
        votes.append(vote)
        counts.append(samples.class_counts(bag))
        context.progress((stage + 1) / members)
        if stage + 1 < members:
            share = vote / sum(votes) if remember else 1.0
            _update_errors(predictor.predict(samples.x), samples.labels, share, errors)
    return Fitted(average(predictors, np.array(votes)), members, members, mean_counts(counts))


def cascade_sampler(samples: Samples, ratio: float, stages: int) -> HardnessSampler:
    """BalanceCascade: each class's pool shrinks to its hardest rows, geometrically, to one bag's worth at the end."""
    sizes = reduced_sizes(samples.sizes, ratio)
    pools = list(samples.strata)

    def sample(stage: int, errors: Floats, rng: Generator) -> Bag:
        remaining = np.round(samples.sizes * (sizes / samples.sizes) ** (stage / max(stages - 1, 1))).astype(np.int64)
        for label, (pool, size) in enumerate(zip(pools, remaining, strict=True)):
            if size < len(pool):
                shuffled = rng.permutation(pool)  # so that the file's order does not break ties
                pools[label] = np.sort(shuffled[np.argpartition(-errors[shuffled], size - 1)[:size]])
        return draw(pools, sizes, rng, replace=False)

    return sample


def self_paced_sampler(samples: Samples, ratio: float, members: int, n_bins: int) -> HardnessSampler:
    """Self-paced: the bins of hardness get equal total error at first, and equal numbers of rows at the end."""
    sizes = reduced_sizes(samples.sizes, ratio).tolist()

    def sample(stage: int, errors: Floats, rng: Generator) -> Bag:
        pace = np.tan(np.pi / 2 * stage / max(members - 1, 1))
        parts = []
        for rows, size in zip(samples.strata, sizes, strict=True):
            if size == len(rows):
                parts.append(without_replacement(rows, size, rng))
                continue
            by_bin, counts, mean_errors = _bin_by_error(rows, errors, n_bins)
            quotas = _share_out(size, 1 / (mean_errors + pace + 1e-12), counts)
            parts.append(draw(np.split(by_bin, counts.cumsum()[:-1]), quotas, rng, replace=False))
        return join(parts)

    return sample


def _share_out(size: int, claims: Floats, available: Ints) -> Ints:
    """Split `size` in proportion to the claims. What a bin cannot supply goes to the others."""
    quotas, left = np.zeros(len(claims), np.int64), size
    waiting = np.flatnonzero(available)
    waiting = waiting[np.argsort(available[waiting] / claims[waiting], kind="stable")]
    for turn, index in enumerate(waiting):
        quotas[index] = min(available[index], round(left * claims[index] / claims[waiting[turn:]].sum()))
        left -= quotas[index]
    return quotas


@kernel
def _update_errors(scores: Floats, labels: Ints, share: float, errors: Floats) -> None:
    for row in range(len(labels)):
        errors[row] += share * (max(1 - scores[row, labels[row]], 0.0) - errors[row])


@kernel
def _bin_by_error(rows: Ints, errors: Floats, n_bins: int) -> tuple[Ints, Ints, Floats]:
    """Sort rows into bins of equal width. Return them bin by bin, with each bin's size and mean error."""
    lowest, highest = np.inf, -np.inf
    for row in rows:
        lowest, highest = min(lowest, errors[row]), max(highest, errors[row])
    stretch = n_bins / (highest - lowest) if highest > lowest + 1e-12 else 0.0
    bins, counts, sums = np.empty(len(rows), np.int64), np.zeros(n_bins, np.int64), np.zeros(n_bins)
    for i, row in enumerate(rows):
        bins[i] = min(int((errors[row] - lowest) * stretch), n_bins - 1)
        counts[bins[i]] += 1
        sums[bins[i]] += errors[row]
    by_bin, free = np.empty(len(rows), np.int64), np.zeros(n_bins, np.int64)
    for index in range(n_bins):
        free[index] = free[index - 1] + counts[index - 1] if index else 0
        sums[index] /= max(counts[index], 1)
    for i, row in enumerate(rows):
        by_bin[free[bins[i]]] = row
        free[bins[i]] += 1
    return by_bin, counts, sums

"""Samplers: each draws one member's bag. They draw within each class, so that no bag loses one."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from service.algorithms.samples import Bag, Samples, Synthetic, sizes_of
from service.native.arrays import Floats, Ints
from service.native.jit import brief_kernel, kernel

# Given a member's index and generator, its bag.
Sampler = Callable[[int, Generator], Bag]


def reduced_sizes(sizes: Ints, ratio: float) -> Ints:
    """Class sizes after under-sampling: none exceeds the rarest class divided by the ratio."""
    return sizes.clip(max=round(min(sizes.min() / ratio, sizes.max())))


def raised_sizes(sizes: Ints, ratio: float) -> Ints:
    """Class sizes after over-sampling: none is below the commonest class times the ratio."""
    return sizes.clip(min=round(sizes.max() * ratio))


def draw(strata: Sequence[Ints], sizes: Ints, rng: Generator, *, replace: bool) -> Bag:
    """So many rows from each class."""
    pick = with_replacement if replace else without_replacement
    return join([pick(rows, int(size), rng) for rows, size in zip(strata, sizes, strict=True)])


def with_replacement(rows: Ints, size: int, rng: Generator) -> Bag:
    picks = rng.integers(len(rows), size=size)
    if size * 16 < len(rows):  # sorting a few picks beats counting over the whole class
        picks.sort()
        return Bag(*_tally_sorted(rows, picks))
    return Bag(*_tally(rows, picks))


def without_replacement(rows: Ints, size: int, rng: Generator) -> Bag:
    if size < len(rows):
        rows = rows[np.sort(rng.choice(len(rows), size, replace=False, shuffle=False))]
    return Bag(rows, np.ones(len(rows)))


def topped_up(rows: Ints, size: int, rng: Generator) -> Bag:
    """Every row once, and random repeats up to the size."""
    repeats = np.bincount(rng.integers(len(rows), size=size - len(rows)), minlength=len(rows))
    return Bag(rows, repeats.astype(np.float64) + 1)


def join(parts: Sequence[Bag], synthetic: Synthetic | None = None) -> Bag:
    added = np.ones(0 if synthetic is None else len(synthetic.labels))
    weights = np.concatenate([*(part.weights for part in parts), added])
    return Bag(np.concatenate([part.rows for part in parts]), weights, synthetic)


def plain_sampler(samples: Samples, share: float, *, replace: bool) -> Sampler:
    sizes = np.maximum(np.round(samples.sizes * share), 1).astype(np.int64)
    return lambda _, rng: draw(samples.strata, sizes, rng, replace=replace)


def under_sampler(strata: Sequence[Ints], ratio: float, *, replace: bool = False) -> Sampler:
    sizes = reduced_sizes(sizes_of(strata), ratio)
    return lambda _, rng: draw(strata, sizes, rng, replace=replace)


def over_sampler(strata: Sequence[Ints], ratio: float, *, bootstrap: bool) -> Sampler:
    sizes = raised_sizes(sizes_of(strata), ratio).tolist()
    pick = with_replacement if bootstrap else topped_up
    return lambda _, rng: join([pick(rows, size, rng) for rows, size in zip(strata, sizes, strict=True)])


def with_columns(sampler: Sampler, columns: int, kept: int) -> Sampler:
    """Also give each bag a random subset of the columns."""
    if kept >= columns:
        return sampler
    return lambda index, rng: sampler(index, rng)._replace(columns=np.sort(rng.choice(columns, kept, replace=False)))


def repeats_for(weights: Floats, labels: Ints, rng: Generator) -> Ints:
    """How often to repeat each row for a learner that takes no weights. Each class keeps its share and a row."""
    if (weights == np.round(weights)).all():
        return weights.astype(np.int64)
    repeats = np.zeros(len(weights), np.int64)
    for label in np.unique(labels):
        own = weights[labels == label]
        repeats[labels == label] = rng.multinomial(max(round(own.sum()), 1), own / own.sum())
    return repeats


@brief_kernel
def _tally_sorted(rows: Ints, picks: Ints) -> tuple[Ints, Floats]:
    picked, repeats, last = np.empty(len(picks), np.int64), np.zeros(len(picks)), -1
    for i in range(len(picks)):
        last += i == 0 or picks[i] != picks[i - 1]
        picked[last] = rows[picks[i]]
        repeats[last] += 1
    return picked[: last + 1], repeats[: last + 1]


@kernel
def _tally(rows: Ints, picks: Ints) -> tuple[Ints, Floats]:
    picked, repeats, times = np.empty(len(rows), np.int64), np.empty(len(rows)), np.zeros(len(rows), np.int32)
    for pick in picks:
        times[np.uint64(pick)] += 1
    found = 0
    for i in range(len(rows)):
        picked[np.uint64(found)], repeats[np.uint64(found)] = rows[i], times[i]
        found += times[i] > 0
    return picked[:found], repeats[:found]

"""Synthetic rows between neighbours of a class (SMOTE; Chawla et al. 2002).

Neighbours are found once per fit, on scaled columns and before any bootstrap, so that neither the largest column nor
a row's own copy picks them.
"""

import numpy as np
from numpy.random import Generator

from service.algorithms.distances import as_points, nearest
from service.algorithms.fitting import FitContext
from service.algorithms.samples import Bag, Samples, Synthetic
from service.algorithms.sampling.samplers import Sampler, join, raised_sizes, with_replacement
from service.native.arrays import Flags, Floats, Ints
from service.native.jit import kernel
from service.native.threads import in_threads

# Beyond this many rows, neighbours come from a random part of them, which keeps the time linear.
SEARCH_POOL = 20_000


class Smote:
    def __init__(self, samples: Samples, ratio: float, k: int, context: FitContext) -> None:
        self.samples, self.context = samples, context
        self.sizes = raised_sizes(samples.sizes, ratio)
        self.raised = np.flatnonzero(self.sizes > samples.sizes).tolist()
        self.neighbours = {label: self.search(samples.strata[label], samples.strata[label], k) for label in self.raised}

    def search(self, rows: Ints, among: Ints, k: int) -> Ints:
        """Each row's `k` nearest other rows in the sorted `among`. A row that is alone is its own neighbour."""
        if len(among) == 1:
            return rows[:, None]
        if len(among) > SEARCH_POOL:
            among = np.sort(np.random.default_rng(self.context.seed).choice(among, SEARCH_POOL, replace=False))
        design, x_of = self.samples.design(), self.samples.x_of
        points = as_points(design.apply(x_of(among)))

        def search_share(share: Ints) -> Ints:
            place = np.searchsorted(among, share) % len(among)
            itself = np.where(among[place] == share, place, -1)
            return among[nearest(design.apply(x_of(share)), points, min(k, len(among) - 1), itself)]

        threads = self.context.threads
        return np.concatenate(in_threads(search_share, np.array_split(rows, threads), threads))

    def synthesise(self, counts: dict[int, int], rng: Generator, probabilities: dict[int, Floats]) -> Synthetic | None:
        """So many new rows for each class. `probabilities` may favour some of a class's rows as seeds."""
        if not sum(counts.values()):
            return None
        seeds, partners = [], []
        for label, count in counts.items():
            rows, neighbours = self.samples.strata[label], self.neighbours[label]
            picks = rng.choice(len(rows), count, p=probabilities.get(label))
            seeds.append(rows[picks])
            partners.append(neighbours[picks, rng.integers(neighbours.shape[1], size=count)])
        starts, ends = np.concatenate(seeds), np.concatenate(partners)
        columns = _interpolate(self.samples.x.T, self.samples.levels > 0, starts, ends, rng.random(len(starts)))
        return Synthetic(columns.T, self.samples.labels[starts])


def smote_bag_sampler(smote: Smote) -> Sampler:
    """SMOTEBagging: a raised class is 10%, 20% … 100% real rows in successive bags, and synthetic for the rest."""

    def sample(index: int, rng: Generator) -> Bag:
        real = smote.sizes.copy()
        real[smote.raised] = np.ceil(real[smote.raised] * (index % 10 + 1) / 10)
        drawn = [with_replacement(rows, size, rng) for rows, size in zip(smote.samples.strata, real, strict=True)]
        return join(drawn, smote.synthesise({k: smote.sizes[k] - real[k] for k in smote.raised}, rng, {}))

    return sample


def smote_sampler(smote: Smote, probabilities: dict[int, Floats] | None = None) -> Sampler:
    """Every row, and fresh synthetic ones."""
    whole = smote.samples.whole()
    counts = {label: smote.sizes[label] - smote.samples.sizes[label] for label in smote.raised}
    return lambda _, rng: join([whole], smote.synthesise(counts, rng, probabilities or {}))


def ramo_probabilities(smote: Smote, k: int, alpha: float) -> dict[int, Floats]:
    """RAMOBoost's seeds: in proportion to 1/(1+exp(-alpha·d)), where d counts the other classes among k neighbours."""
    samples, probabilities = smote.samples, {}
    for label in smote.raised:
        found = smote.search(samples.strata[label], np.arange(len(samples)), k)
        odds = 1 / (1 + np.exp(-alpha * (samples.labels[found] != label).sum(axis=1)))
        probabilities[label] = odds / odds.sum()
    return probabilities


@kernel
def _interpolate(columns: Floats, categorical: Flags, starts: Ints, ends: Ints, steps: Floats) -> Floats:
    """A category, or a missing value at either end, cannot be interpolated, so it is taken from the nearer end."""
    made = np.empty((len(columns), len(starts)))
    for column in range(len(columns)):
        values = columns[column]
        for i in range(len(starts)):
            start, end = values[starts[i]], values[ends[i]]
            between = start + steps[i] * (end - start)
            if categorical[column] or not np.isfinite(between):
                between = start if steps[i] < 0.5 else end
            made[column, i] = between
    return made

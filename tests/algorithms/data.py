"""Small seeded problems for the algorithms' tests."""

import numpy as np
from pydantic import TypeAdapter

from service.algorithms.catalogue import Ensemble
from service.algorithms.fitting import FitContext
from service.algorithms.matrix import Columns
from service.algorithms.samples import Samples

_ENSEMBLE = TypeAdapter(Ensemble)


def method(algorithm, **parameters):
    return _ENSEMBLE.validate_python({"algorithm": algorithm} | parameters)


def fit(algorithm, samples, threads=1, seed=0, **parameters):
    return method(algorithm, **parameters).fit(samples, FitContext(seed, threads))


def samples_of(x, y, n_classes=2, levels=None, **fields):
    x = np.asfortranarray(np.reshape(x, (len(y), -1)), dtype=float)
    levels = np.zeros(x.shape[1], np.int64) if levels is None else np.array(levels)
    return Samples(Columns(x), levels, np.asarray(y, float), n_classes, **fields)


def mixed(rows, n_classes, seed=0):
    """A number, at times missing, and a category decide the target, beside noise. Classes but the first are rare."""
    rng = np.random.default_rng(seed)
    amount, country = rng.normal(size=rows), rng.integers(0, 6, rows)
    signal = 2 * amount + 3 * (country % 3 == 1) + 0.5 * rng.logistic(size=rows)
    y = {0: signal, 2: signal > 4.8, 3: (signal > 4.8) + 2 * (signal < -2.8)}[n_classes]
    amount[rng.random(rows) < 0.05] = np.nan
    return samples_of(np.c_[amount, country, rng.normal(size=rows)], y, n_classes, [0, 6, 0])


def blobs(sizes, columns=3, seed=0):
    """Overlapping classes of exactly these sizes."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    return samples_of(np.random.default_rng(seed).normal(size=(len(y), columns)) + y[:, None], y, len(sizes))


class Spy:
    """A learner that keeps the bags it is given."""

    def __init__(self, learner):
        self.learner, self.bags = learner, []

    def prepare(self, samples, threads):
        self.learner.prepare(samples, threads)

    def fit_bags(self, samples, bags, rngs):
        self.bags += bags
        return self.learner.fit_bags(samples, bags, rngs)

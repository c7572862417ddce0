"""A bounded sample of a column's texts, and text models fitted to parts of it.

A model is logistic or ridge regression on TF-IDF, by dual coordinate ascent (Shalev-Shwartz and Zhang 2013), which
needs only a few passes over rows of unit length.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.algorithms.samples import Samples
from service.algorithms.text.batches import take_texts
from service.algorithms.text.terms import MOST_BYTES, PHRASE_BIT, Hashes, Vocabulary, hash_terms
from service.algorithms.text.text_model import MAX_SCORES, TextModel
from service.native.arrays import Flags, Floats, Ints, Singles
from service.native.jit import inner_kernel, kernel

SAMPLED_BYTES = 8_000_000
RARE_VALUES = 0.05  # the share of a regression's rows, furthest from the median, that is kept as a rare class is
LEAST_ROWS = 3  # with a term, for it to be learned
MAX_TERMS = 200_000
PHRASE_SCALE = 0.5  # pairs outnumber words and mostly say nothing, so they are trusted less
LOGISTIC_COST, RIDGE_COST = 4.0, 0.5  # of a row's loss against the penalty: scikit-learn's C, and 1 / alpha
HEAVIEST_ROW = 10.0  # in average rows; a heavier one would take many more passes
INTERCEPT_SCALE = 0.5
PASSES = 5
RUN_ROWS = 32  # that a pass takes in their stored order, since each jump waits for memory


class Corpus:
    def __init__(self, cells: pa.ChunkedArray, samples: Samples, weights: Floats, seed: int) -> None:
        rng = np.random.default_rng(seed)
        sizes = pc.binary_length(cells).fill_null(0).to_numpy().clip(max=MOST_BYTES)
        shares = _shares(_strata(samples), sizes)
        self._rows = rng.permutation(np.flatnonzero((rng.random(len(sizes)) < shares) & (sizes > 0) & (weights > 0)))
        self._y, self._weights = samples.y[self._rows], (weights / shares)[self._rows]
        self._classes = _scored_classes(samples)
        terms = hash_terms(take_texts(cells, self._rows).cast(pa.large_string()).combine_chunks())
        self.vocabulary = Vocabulary(_common_terms(terms.values))
        self._terms = self.vocabulary.find(terms)
        self.width = max(len(self._classes), 1)

    def fit(self, may_see: Flags) -> TextModel:
        """From the flagged rows of the table alone. The model has the whole vocabulary, with no scale for some terms.

        Its scores are log odds or values less those of these rows, so that a model that knows nothing gives zero.
        """
        rows, hashes = np.flatnonzero(may_see[self._rows]), self.vocabulary.hashes
        counts = _count_rows(*self._terms, rows, len(hashes))
        scales = (1 + np.log((1 + len(rows)) / (1 + counts))) * np.where(hashes & PHRASE_BIT, PHRASE_SCALE, 1)
        scales = np.where(counts < LEAST_ROWS, 0, scales).astype(np.float32)
        weights, intercepts = np.zeros((len(hashes), self.width), np.float32), np.zeros(self.width)
        y, is_logistic, order = self._y[rows], bool(self._classes), _visiting_order(len(rows))
        for output, targets in enumerate([(y == label) * 1.0 for label in self._classes] or [y]):
            if scales.any() and np.ptp(targets):
                costs, base = (_logistic_costs if is_logistic else _ridge_costs)(targets, self._weights[rows])
                solved = _solve(*self._terms, rows, order, scales**2, targets, costs, base, is_logistic)
                weights[:, output], intercepts[output] = solved
        return TextModel(hashes=hashes, scales=scales, weights=weights, intercepts=intercepts)


def _scored_classes(samples: Samples) -> list[int]:
    """Each is told from all the others. Of two, the rarer speaks for both."""
    by_size = np.argsort(-samples.sizes, kind="stable").tolist()
    return by_size[1:] if samples.n_classes <= 2 else sorted(by_size[:MAX_SCORES])


def _strata(samples: Samples) -> Ints:
    if samples.n_classes:
        return samples.labels
    distances = np.abs(samples.y - np.median(samples.y))
    return np.asarray(distances > np.quantile(distances, 1 - RARE_VALUES), np.int64)


def _shares(strata: Ints, sizes: Ints) -> Floats:
    """Each row's chance of being sampled. Strata get equal room, and the small ones leave theirs to the others."""
    totals, room = np.bincount(strata, sizes), float(SAMPLED_BYTES)
    shares = np.ones(len(totals))
    for done, stratum in enumerate(np.argsort(totals, kind="stable")):
        shares[stratum] = min(room / (len(totals) - done) / max(totals[stratum], 1), 1)
        room -= shares[stratum] * totals[stratum]
    return shares[strata]


def _common_terms(hashes: Hashes) -> Hashes:
    terms, counts = np.unique(hashes, return_counts=True)
    terms, counts = terms[counts >= LEAST_ROWS], counts[counts >= LEAST_ROWS]
    return np.sort(terms[np.argsort(-counts, kind="stable")[:MAX_TERMS]])


def _logistic_costs(targets: Floats, weights: Floats) -> tuple[Floats, float]:
    """Each row's cost, and the log odds that they make. The two sides are brought half way to balance."""
    sides = targets.astype(np.int64)
    sizes = np.bincount(sides)
    costs = (weights * (sizes / np.bincount(sides, weights))[sides]).clip(max=HEAVIEST_ROW)
    costs *= LOGISTIC_COST * np.sqrt(sizes.min() / sizes)[sides]
    against, in_favour = np.bincount(sides, costs)
    return costs, float(np.log(in_favour / against))


def _ridge_costs(targets: Floats, weights: Floats) -> tuple[Floats, float]:
    costs = RIDGE_COST * (weights / weights.mean()).clip(max=HEAVIEST_ROW)
    return costs, float((costs * targets).sum() / costs.sum())


def _visiting_order(count: int) -> Ints:
    """Pass after pass over shuffled rows. In one fixed order, rows that are alike converge far more slowly."""
    rng, runs = np.random.default_rng(0), -(-count // RUN_ROWS)
    firsts = np.concatenate([rng.permutation(runs) for _ in range(PASSES)]) * RUN_ROWS
    order = (firsts[:, None] + np.arange(RUN_ROWS)).ravel()
    return np.asarray(order[order < count])


@kernel
def _count_rows(starts: Ints, places: Hashes, rows: Ints, terms: int) -> Ints:
    counts = np.zeros(terms, np.int64)
    for row in rows:
        for entry in range(starts[row], starts[row + 1]):
            counts[places[entry]] += 1
    return counts


@kernel
def _solve(
    starts: Ints,
    places: Hashes,
    rows: Ints,
    order: Ints,
    squared_scales: Singles,
    targets: Floats,
    costs: Floats,
    base: float,
    is_logistic: bool,
) -> tuple[Singles, float]:
    """The weights, which already hold their terms' scales, and the intercept less `base`."""
    weights, intercept = np.zeros(len(squared_scales), np.float32), 0.0
    residuals, shrinks = np.zeros(len(rows)), np.zeros(len(rows))
    for index, row in enumerate(rows):
        length = 0.0
        for entry in range(starts[row], starts[row + 1]):
            length += squared_scales[places[entry]]
        shrinks[index] = 1 / np.sqrt(length) if length else 0.0
    for index in order:
        first, stop, total = starts[rows[index]], starts[rows[index] + 1], 0.0
        for entry in range(first, stop):
            total += weights[places[entry]]
        reach = costs[index] * ((shrinks[index] > 0) + INTERCEPT_SCALE**2)
        without_row = base + intercept + total * shrinks[index] - reach * residuals[index]
        residual = _residual(targets[index], without_row, reach, is_logistic)
        step, residuals[index] = costs[index] * (residual - residuals[index]), residual
        intercept += step * INTERCEPT_SCALE**2
        step *= shrinks[index]
        for entry in range(first, stop):
            weights[places[entry]] += step * squared_scales[places[entry]]
    return weights, intercept


@inner_kernel
def _residual(target: float, score: float, reach: float, is_logistic: bool) -> float:
    """The residual that is left once it has itself moved the score by `reach` times its size."""
    if not is_logistic:
        return (target - score) / (1 + reach)
    moved, chance = 0.0, 0.5  # from the curve's inflection, Newton's method cannot overshoot
    for _ in range(20):
        step = (score + reach * (target - chance) - moved) / (1 + reach * chance * (1 - chance))
        moved += step
        chance = 1 / (1 + np.exp(-moved))
        if abs(step) < 0.01:
            break
    return target - chance

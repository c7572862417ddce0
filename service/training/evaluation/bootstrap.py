"""95% intervals from a Bayesian bootstrap (Rubin 1981), which no class can drop out of.

Resampling alone is too sure of itself in two ways. It cannot draw a row unlike those in the sample, and a few rare rows
often include no bad miss; so each end of an interval allows for one unseen row at that extreme, as Clopper and
Pearson's does for a proportion. And it takes the spread between a few clusters for the true one; so that spread is
widened, as in Student's interval for a mean.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

from service.native.arrays import Flags, Floats, Ints
from service.native.jit import kernel
from service.native.sorting import falling
from service.training.evaluation.threshold_curve import ratio

REPLICATES = 200
TAIL = 0.025
BUCKETS = 2_048
PERIODS = 10  # few and long, since how far dependence reaches in time is not known


class Estimate(NamedTuple):
    """A metric of the sample, and how it might have differed."""

    value: float
    replicates: Floats
    fall: Floats  # what an unseen row at the low extreme adds to each replicate
    rise: Floats  # and one at the high extreme

    def with_interval(self) -> Floats:
        """The value and the two ends of its interval."""
        # Weibull's quantiles leave the whole tail outside. Numpy's default would make this a 94% interval.
        low = np.quantile(self.replicates + self.fall, TAIL, method="weibull")
        high = np.quantile(self.replicates + self.rise, 1 - TAIL, method="weibull")
        return np.array([self.value, np.clip(low, 0, self.value), max(high, self.value)])


def macro_average(estimates: Sequence[Estimate]) -> Estimate:
    """The mean over classes. There is still one unseen row, in the class where it matters most."""
    values, replicates, falls, rises = (np.array(field) for field in zip(*estimates, strict=True))
    fall, rise = falls.min(axis=0) / len(estimates), rises.max(axis=0) / len(estimates)
    return Estimate(float(values.mean()), replicates.mean(axis=0), fall, rise)


class _Scale(NamedTuple):
    """On which replicates can be spread without leaving a metric's range."""

    forward: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]


_LOG = _Scale(lambda losses: np.log(losses.clip(1e-300)), np.exp)
_LOGIT = _Scale(lambda areas: logit(areas.clip(1e-15, 1 - 1e-15)), expit)


class Bootstrap:
    """Resamples clusters of rows that may depend on each other: groups, periods of time, or else single rows.

    Clusters are dealt into buckets, and a replicate draws a weight for each bucket. That varies as much as a weight for
    each cluster would, at a cost that does not grow with the table.

    A resampled metric has a row for each clustering and a column for each replicate. Column 0 is the sample itself.
    """

    def __init__(self, weights: Floats, groups: Ints | None = None, times: Floats | None = None) -> None:
        clusterings = [] if groups is None else [_renumbered(groups)]
        if times is not None:
            clusterings.append(_periods(times))
        if len(clusterings) == 2:  # and each group within each period, for `_widened`
            clusterings.append(_renumbered(np.ravel_multi_index(clusterings, (len(weights), len(weights)))))
        self.weights, self._clusterings = weights, clusterings or [np.arange(len(weights))]
        self._buckets = [_deal(clusters) for clusters in self._clusterings]

    def mean(self, losses: Floats, worst: float = 0.0) -> Estimate:
        """An unseen row may lose nothing, or as much as `worst` or any row here."""
        resampled = self._means(losses)
        replicates = self._widened(resampled, _LOG, losses)
        return _estimate(resampled, replicates, self._independent_rows(losses), 0.0, max(worst, losses.max()))

    def unexplained_share(self, errors: Floats, deviations: Floats) -> Estimate:
        """One less R², from the rows' errors and the target's deviations from its mean."""
        squared, variance = self._means(errors**2), self._means(deviations**2) - self._means(deviations) ** 2
        resampled = np.where(variance > 0, ratio(squared, variance), 1.0)
        # A ratio moves as the mean of these would.
        share = resampled[0, 0]
        terms = share + ratio(errors**2 - share * deviations**2, variance[0, 0])
        replicates = self._widened(resampled, _LOG, errors**2)
        return _estimate(resampled, replicates, self._independent_rows(terms), terms.min(), terms.max())

    def areas(self, scores: Floats, is_positive: Flags) -> tuple[Estimate, Estimate]:
        """Average precision, a mean over the positive rows, and ROC AUC, which is one over either class."""
        order, steps = falling(scores), np.empty(len(scores), np.int64)
        # Only the scores of positive rows need a step of their own. The negative rows between two of them share one.
        marks, ranked = np.unique(scores[is_positive]), scores[order]
        steps[order] = np.searchsorted(marks, ranked) + np.searchsorted(marks, ranked, "right")
        rows = steps[order], is_positive[order], self.weights[order]
        precision, auc = np.stack([_areas(*rows, buckets[order], _draws()) for buckets in self._buckets], axis=1)

        def estimate(resampled: Floats, own: Flags) -> Estimate:
            # Ranks within the class show how alike a cluster's rows are even where every one is ranked rightly.
            ranks = np.searchsorted(np.sort(scores[own]), scores[own]).astype(np.float64)
            replicates = self._widened(resampled, _LOGIT, own.astype(np.float64))
            return _estimate(resampled, replicates, self._independent_rows(ranks, own), 0.0, 1.0)

        return estimate(precision, is_positive), estimate(auc, min(is_positive, ~is_positive, key=np.count_nonzero))

    def _means(self, values: Floats) -> Floats:
        def totals(weighted: Floats) -> Floats:
            by_bucket = (np.bincount(buckets, weighted) for buckets in self._buckets)
            return np.array([np.einsum("b,br->r", sums, _draws()[: len(sums)]) for sums in by_bucket])

        return totals(self.weights * values) / totals(self.weights)

    def _widened(self, resampled: Floats, scale: _Scale, stakes: Floats) -> Floats:
        """One set of replicates, spread as every clustering warrants. `stakes` say which rows the metric rests on."""
        replicates, stakes = scale.forward(resampled[:, 1:]), stakes * self.weights
        # The unseen row already allows for few rows, so only what clustering takes from their number counts here.
        factors = np.array([_student(stakes, clusters) for clusters in self._clusterings])
        observed = replicates.var(axis=1)
        variances = observed * (factors / _student(stakes, np.arange(len(stakes)))) ** 2
        widest = variances[:2].argmax()
        # Groups and periods add up, less what both count (Cameron, Gelbach and Miller 2011).
        variance = max(variances[:2].sum() - variances[2:].sum(), variances[widest])
        centre = scale.forward(resampled[widest, 1:].mean(keepdims=True))
        return scale.back(centre + (replicates[widest] - centre) * np.sqrt(ratio(variance, observed[widest])))

    def _independent_rows(self, values: Floats, rows: Flags | slice = slice(None)) -> float:
        """The effective sample size of a mean of these rows' values. It falls as the rows of a cluster grow alike."""
        weights = self.weights[rows]
        deviations = values - np.average(values, weights=weights) if np.ptp(values) else np.ones(len(values))
        deviations = deviations / np.abs(deviations).max()  # so that their squares stay finite
        terms = weights * deviations
        sums = [terms, *(np.bincount(clusters[rows], terms) for clusters in self._clusterings)]
        return float(weights.sum() * (terms * deviations).sum() / max((each**2).sum() for each in sums))


def _estimate(resampled: Floats, replicates: Floats, rows: float, lowest: float, highest: float) -> Estimate:
    """Beside so many rows, the share of an unseen one is distributed as Beta(1, rows)."""
    share = -np.expm1(-_draws()[BUCKETS, 1:] / rows)
    return Estimate(float(resampled[0, 0]), replicates, share * (lowest - replicates), share * (highest - replicates))


def _student(stakes: Floats, clusters: Ints) -> float:
    """Student's quantile for Kish's effective number of clusters, over the bootstrap's shortfall in deviation."""
    count = max(1 / (np.bincount(clusters, stakes / stakes.sum()) ** 2).sum(), 2) if stakes.any() else 2
    return float(stdtrit(count - 1, 1 - TAIL) * np.sqrt((count + 1) / (count - 1)))


def _renumbered(codes: Ints) -> Ints:
    return np.unique(codes, return_inverse=True)[1]


def _periods(times: Floats) -> Ints:
    """Runs of about equally many rows. Tied times stay together, and a row with no time is a period by itself."""
    missing, periods = np.isnan(times), PERIODS + np.arange(len(times))
    if len(known := times[~missing]):
        periods[~missing] = np.searchsorted(
            np.sort(known)[len(known) * np.arange(1, PERIODS) // PERIODS], known, "right"
        )
    return _renumbered(periods)


def _deal(clusters: Ints) -> Ints:
    return np.random.default_rng(0).permutation(int(clusters.max()) + 1)[clusters] % BUCKETS


@cache
def _draws() -> Floats:
    """Exponential weights: a row for each bucket, and a last one for the unseen row.

    Every table meets the same draws, so their luck would not average out. Each row therefore holds the distribution's
    own quantiles, in an order of its own.
    """
    quantiles = -np.log((np.arange(REPLICATES) + 0.5) / REPLICATES)
    shuffled = np.random.default_rng(0).permuted(np.tile(quantiles, (BUCKETS + 1, 1)), axis=1)
    return np.hstack([np.ones((BUCKETS + 1, 1)), shuffled])


@kernel
def _areas(steps: Ints, is_positive: Flags, weights: Floats, buckets: Ints, draws: Floats) -> Floats:
    """One pass down the ranked rows, with all replicates side by side in the inner loops.

    Average precision counts each positive row toward its own precision, which flatters a weak model when such rows are
    few. The sample keeps that definition, but the replicates leave the row out, unless it is the first of all.
    """
    replicates, tied_positives = draws.shape[1], 0
    areas, passed, tied = np.zeros((2, replicates)), np.zeros((2, replicates)), np.zeros((2, replicates))
    for row in range(len(steps)):
        side, drawn, weight = tied[np.int64(is_positive[row])], draws[buckets[row]], weights[row]
        tied_positives += is_positive[row]
        for i in range(replicates):
            side[i] += weight * drawn[i]
        if row + 1 < len(steps) and steps[row + 1] == steps[row]:
            continue
        others = 1 - 1 / tied_positives if tied_positives and row else 1.0
        for i in range(replicates):
            areas[1, i] += tied[0, i] * (passed[1, i] + tied[1, i] / 2)
            hits = passed[1, i] + tied[1, i] * (others if i else 1.0)
            passed[0, i], passed[1, i] = passed[0, i] + tied[0, i], passed[1, i] + tied[1, i]
            areas[0, i] += tied[1, i] * hits / (passed[0, i] + hits)
            tied[0, i] = tied[1, i] = 0
        tied_positives = 0
    for i in range(replicates):
        areas[0, i] /= passed[1, i]
        areas[1, i] /= passed[0, i] * passed[1, i]
    return areas

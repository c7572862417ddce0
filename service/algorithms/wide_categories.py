"""Categories with more values than a byte holds, turned into numbers by target encoding."""

from dataclasses import replace

import numpy as np

from service.algorithms.arrays import Columns, Floats, Ints
from service.algorithms.fitting import Context, Fitted
from service.algorithms.predictors.combined import Recoded, look_up
from service.algorithms.samples import Samples
from service.algorithms.splits import Ties
from service.algorithms.trees.edges import MAX_BINS
from service.algorithms.validation import FitFunction

ENCODING_FOLDS = 5
PRIOR_ROWS = 20  # a value seen this often is trusted half way


def fit_with_wide_categories(fit: FitFunction, samples: Samples, context: Context) -> Fitted:
    """A training row is encoded from other rows alone, so that its own label never reaches its features."""
    wide = np.flatnonzero(samples.levels > MAX_BINS)
    if not len(wide):
        return fit(samples, context)
    # With classes the target is how rare a row's class is, which for two classes orders values by their rate.
    targets = -np.log(samples.sizes[samples.labels]) - samples.labels * 1e-3 if samples.n_classes else samples.y
    folds = Ties(samples.ties.groups).folds(samples.labels, ENCODING_FOLDS, context.seed)
    x, numbers = samples.x.copy(order="F"), []
    for column in wide:
        codes, levels = samples.x[:, column], samples.levels[column]
        x[:, column] = np.nan
        for train, test in folds:
            x[test, column] = look_up(codes[test], _shrunken_means(codes[train], targets[train], levels))
        numbers.append(_shrunken_means(codes, targets, levels))
    narrow: Ints = np.where(samples.levels > MAX_BINS, 0, samples.levels)
    fitted = fit(replace(samples, cells=Columns(x), levels=narrow), context)
    return fitted._replace(predictor=Recoded(columns=wide, numbers=numbers, inner=fitted.predictor))


def _shrunken_means(codes: Floats, targets: Floats, levels: int) -> Floats:
    """Each value's distance from the overall mean, or a gap for a value that was not seen."""
    known = ~np.isnan(codes)
    seen = codes[known].astype(np.int64)
    counts = np.bincount(seen, minlength=levels)
    sums = np.bincount(seen, targets[known] - targets.mean(), levels)
    return np.where(counts > 0, sums / (counts + PRIOR_ROWS), np.nan)

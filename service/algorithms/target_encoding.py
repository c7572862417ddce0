"""Categories with more values than a byte holds, turned into numbers by target encoding."""

from dataclasses import replace

import numpy as np

from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.fold_fitting import FitFunction
from service.algorithms.matrix import Columns
from service.algorithms.predictors.combined import TargetEncoded, look_up
from service.algorithms.samples import Samples
from service.algorithms.trees.edges import MAX_BINS
from service.native.arrays import Floats, Ints

ENCODING_FOLDS = 5
PRIOR_ROWS = 20  # a value seen this often is trusted half way


def fit_with_target_encoding(fit: FitFunction, samples: Samples, context: FitContext) -> Fitted:
    encoded, numbers = target_encode(samples, context.seed)
    fitted = fit(encoded, context)
    if not numbers:
        return fitted
    predictor = TargetEncoded(columns=np.array(list(numbers)), numbers=list(numbers.values()), inner=fitted.predictor)
    return fitted._replace(predictor=predictor)


def target_encode(samples: Samples, seed: int) -> tuple[Samples, dict[int, Floats]]:
    """The rows with their wide columns encoded, and for each of those the numbers to encode new rows with.

    A training row is encoded from other rows alone, so that its own label never reaches its features. In time those
    are rows of earlier periods, as they will be when the model is served.
    """
    wide = np.flatnonzero(samples.levels > MAX_BINS).tolist()
    if not wide:
        return samples, {}
    # With classes the target is how rare a row's class is, which for two classes orders values by their rate.
    targets = -np.log(samples.sizes[samples.labels]) - samples.labels * 1e-3 if samples.n_classes else samples.y
    folds = samples.ties.folds(samples.labels, ENCODING_FOLDS, seed)
    x, numbers = samples.x_of(np.arange(len(samples))), {}
    for column in wide:
        codes, levels = x[:, column].copy(), samples.levels[column]
        x[:, column] = np.nan
        for train, test in folds:
            x[test, column] = look_up(codes[test], _shrunken_means(codes[train], targets[train], levels))
        numbers[column] = _shrunken_means(codes, targets, levels)
    narrow: Ints = np.where(samples.levels > MAX_BINS, 0, samples.levels)
    return replace(samples, cells=Columns(x), levels=narrow), numbers


def _shrunken_means(codes: Floats, targets: Floats, levels: int) -> Floats:
    """Each value's distance from the overall mean, or a missing value for a value that was not seen."""
    known = ~np.isnan(codes)
    seen = codes[known].astype(np.int64)
    counts = np.bincount(seen, minlength=levels)
    sums = np.bincount(seen, targets[known] - targets.mean(), levels)
    return np.where(counts > 0, sums / (counts + PRIOR_ROWS), np.nan)

"""Imbalanced-learn's samplers, made to draw our bags."""

from typing import Any

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE
from imblearn.under_sampling import EditedNearestNeighbours, NearMiss, TomekLinks
from numpy.random import Generator

from service.algorithms.distances import as_points, nearest
from service.algorithms.fitting import draw_seed
from service.algorithms.predictors.design import Term
from service.algorithms.samples import Bag, Samples, Synthetic
from service.algorithms.sampling.samplers import (
    Sampler,
    over_sampler,
    raised_sizes,
    reduced_sizes,
    under_sampler,
    with_replacement,
)
from service.native.arrays import Floats, Ints

SYNTHESISERS = {
    "smote": SMOTE,
    "smote_enn": SMOTE,
    "smote_tomek": SMOTE,
    "borderline_smote": BorderlineSMOTE,
    "adasyn": ADASYN,
}
FEWEST_TO_BOOTSTRAP = 20  # a smaller class goes into every bag whole, or it would have no neighbours left


def library_sampler(samples: Samples, name: str, ratio: float, k: int) -> Sampler:
    """The sampler sees the distinct rows of a bootstrap, so that no row's own copy is its neighbour."""

    def sample(index: int, rng: Generator) -> Bag:
        drawn = [
            with_replacement(rows, len(rows), rng).rows if len(rows) >= FEWEST_TO_BOOTSTRAP else rows
            for rows in samples.strata
        ]
        # Ours draw what the library's random samplers do, whose checks of the input alone take longer than a tree.
        if name == "random_under":
            return under_sampler(drawn, ratio)(index, rng)
        if name == "random_over":
            return over_sampler(drawn, ratio, bootstrap=False)(index, rng)
        rows, seed = np.concatenate(drawn), draw_seed(rng)
        labels, x = samples.labels[rows], samples.design().apply(samples.x_of(rows))
        if name in SYNTHESISERS:
            x, labels = _synthesise(name, x, labels, ratio, k, seed)
        repeats = np.bincount(_select(name, x, labels, ratio), minlength=len(labels))
        repeats[~np.isin(labels, labels[repeats > 0])] = 1  # cleaning must not remove a whole class
        made = len(rows) + np.flatnonzero(repeats[len(rows) :])
        synthetic = _unscale(samples, rows, x, labels, made) if len(made) else None
        return Bag(rows[repeats[: len(rows)] > 0], repeats[repeats > 0].astype(np.float64), synthetic)

    return sample


def _synthesise(name: str, x: Floats, labels: Ints, ratio: float, k: int, seed: int) -> tuple[Floats, Ints]:
    """The rows, followed by new ones. Each class gets as many neighbours as it can supply."""
    sizes = np.bincount(labels)
    wanted = raised_sizes(sizes, ratio)
    all_x, all_labels = [x], [labels]
    for label in np.flatnonzero(wanted > sizes).tolist():
        missing = wanted[label] - sizes[label]
        if sizes[label] == 1:
            made = np.repeat(x[labels == label], missing, axis=0)
        else:
            made = _new_rows(SYNTHESISERS[name], x, labels, {label: wanted[label]}, min(k, sizes[label] - 1), seed)
        all_x.append(made)
        all_labels.append(np.full(len(made), label))
    return np.concatenate(all_x), np.concatenate(all_labels)


def _new_rows(kind: Any, x: Floats, labels: Ints, wanted: dict[int, int], k: int, seed: int) -> Floats:
    neighbours = {"n_neighbors" if kind is ADASYN else "k_neighbors": k}
    if kind is BorderlineSMOTE:
        neighbours["m_neighbors"] = min(10, len(x) - 1)
    try:
        made: Floats = kind(sampling_strategy=wanted, random_state=seed, **neighbours).fit_resample(x, labels)[0]
    except (RuntimeError, ValueError):  # ADASYN raises when no rare row has a common neighbour, or it would add none
        if kind is not ADASYN:
            raise
        made = x
    # With no borderline to concentrate on, every row is as good a seed as another.
    return made[len(x) :] if len(made) > len(x) or kind is SMOTE else _new_rows(SMOTE, x, labels, wanted, k, seed)


def _select(name: str, x: Floats, labels: Ints, ratio: float) -> Ints:
    sizes = np.bincount(labels)
    reduced = dict(enumerate(reduced_sizes(sizes, ratio).tolist()))
    cleaned = "all" if name in SYNTHESISERS else "auto"  # as in SMOTEENN and SMOTETomek, which hide the indices
    match name:
        case "near_miss":
            sampler = NearMiss(sampling_strategy=reduced, n_neighbors=min(3, int(sizes.min())))
        case "tomek_links" | "smote_tomek":
            sampler = TomekLinks(sampling_strategy=cleaned)
        case "enn" | "smote_enn":
            sampler = EditedNearestNeighbours(sampling_strategy=cleaned, n_neighbors=min(3, len(x) - 1))
        case _:
            return np.arange(len(labels))
    sampler.fit_resample(x, labels)
    return np.asarray(sampler.sample_indices_, np.int64)


def _unscale(samples: Samples, rows: Ints, x: Floats, labels: Ints, made: Ints) -> Synthetic:
    """Back from the design matrix. Categories and missing values come from the nearest real row of the same class."""
    design = samples.design()
    is_number = design.term == Term.NUMBER
    raw = np.zeros((len(made), len(samples.levels)), order="F")
    if not is_number.all():
        for label in np.unique(labels[made]):
            real, own = np.flatnonzero(labels[: len(rows)] == label), labels[made] == label
            closest = nearest(x[made[own]], as_points(x[real]), 1, np.full(own.sum(), -1))[:, 0]
            raw[own] = samples.x[rows[real[closest]]]
    numbers, columns = (
        x[made][:, is_number] * design.scale[is_number] + design.centre[is_number],
        design.source[is_number],
    )
    raw[:, columns] = np.where(np.isnan(raw[:, columns]), np.nan, numbers)
    return Synthetic(raw, labels[made])

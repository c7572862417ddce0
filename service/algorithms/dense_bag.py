"""A bag as a dense, scaled matrix, for the learners that are not trees."""

from typing import NamedTuple

import numpy as np

from service.algorithms.predictors.design import Design
from service.algorithms.samples import Bag, Samples
from service.native.arrays import Floats


class DenseBag(NamedTuple):
    design: Design
    x: Floats
    y: Floats
    weights: Floats
    n_classes: int


def densify(samples: Samples, bag: Bag, robust: bool) -> DenseBag:
    design = samples.design(robust)
    if bag.columns is not None:
        design = design.select(np.flatnonzero(np.isin(design.source, bag.columns)))
    x = design.apply(samples.x_of(bag.rows))
    if bag.synthetic is not None:
        x = np.concatenate([x, design.apply(bag.synthetic.x)])
    return DenseBag(design, x, samples.targets_of(bag), bag.weights, samples.n_classes)

"""Learn how to combine candidates from their held-out scores."""

from collections.abc import Sequence
from typing import NamedTuple

from service.algorithms.arrays import Floats
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.combined import average, pool


class Blender(NamedTuple):
    weights: Floats

    def apply(self, scores: Sequence[Floats]) -> Floats:
        return pool(scores, self.weights, "mean")

    def wrap(self, predictors: Sequence[Predictor]) -> Predictor:
        return average(predictors, self.weights)


def learn_blender(scores: Sequence[Floats], y: Floats, weights: Floats, priors: Floats) -> Blender:
    return Blender(priors / priors.sum())

"""Predictors over a design matrix: linear, nearest-neighbour and kernel models."""

import numpy as np

from service.algorithms.distances import TILE, nearest, squared_distances
from service.algorithms.matrix import Matrix
from service.algorithms.predictors.base import FloatTable, FloatVector, Predictor, SingleTable, finite, require, softmax
from service.algorithms.predictors.design import Design
from service.native.arrays import Floats, Singles
from service.native.jit import kernel

MAX_NEIGHBOURS = 1_000


class Linear(Predictor, tag="linear"):
    design: Design
    coefficients: FloatTable  # outputs by design columns
    intercepts: FloatVector
    logits: bool

    def predict(self, x: Matrix) -> Floats:
        sums = _affine(self.design.apply(x), self.coefficients, self.intercepts)
        return softmax(sums) if self.logits else sums

    def check(self, columns: int) -> int:
        self.design.check(columns)
        require(self.coefficients.shape == (len(self.intercepts), self.design.width), "coefficients")
        require(finite(self.coefficients, self.intercepts), "coefficients")
        return len(self.intercepts)


class Neighbours(Predictor, tag="neighbours"):
    design: Design
    points: SingleTable
    outcomes: FloatTable  # for each point, its class as an indicator row, or its target
    k: int

    @property
    def holds_rows(self) -> bool:
        return True

    def predict(self, x: Matrix) -> Floats:
        found = nearest(self.design.apply(x), self.points, self.k, np.full(len(x), -1))
        sums = np.zeros((len(x), self.outcomes.shape[1]))
        for neighbour in found.T:
            sums += self.outcomes[neighbour]
        return sums / self.k

    def check(self, columns: int) -> int:
        self.design.check(columns)
        require(self.points.shape == (self.design.width, len(self.outcomes)) and finite(self.outcomes), "points")
        require(1 <= self.k <= min(len(self.outcomes), MAX_NEIGHBOURS), "number of neighbours")
        return int(self.outcomes.shape[1])


class RadialBasis(Predictor, tag="radial_basis"):
    """A support-vector machine with the Gaussian kernel."""

    design: Design
    points: SingleTable
    coefficients: FloatTable  # outputs by points
    intercepts: FloatVector
    gamma: float
    logits: bool

    @property
    def holds_rows(self) -> bool:
        return True

    def predict(self, x: Matrix) -> Floats:
        sums = _kernel_sums(self.design.apply(x), self.points, self.coefficients, self.intercepts, self.gamma)
        return softmax(sums) if self.logits else sums

    def check(self, columns: int) -> int:
        self.design.check(columns)
        require(len(self.points) == self.design.width and self.gamma > 0, "support vectors")
        require(self.coefficients.shape == (len(self.intercepts), self.points.shape[1]), "coefficients")
        require(finite(self.points, self.coefficients, self.intercepts), "coefficients")
        return len(self.intercepts)


@kernel
def _affine(dense: Floats, coefficients: Floats, intercepts: Floats) -> Floats:
    sums = np.empty((len(dense), len(intercepts)))
    for row in range(len(dense)):
        for output in range(len(intercepts)):
            total = intercepts[output]
            for column in range(dense.shape[1]):
                total += dense[row, column] * coefficients[output, column]
            sums[row, output] = total
    return sums


@kernel
def _kernel_sums(dense: Floats, points: Singles, coefficients: Floats, intercepts: Floats, gamma: float) -> Floats:
    sums = np.zeros((len(dense), len(intercepts)))
    buffer = np.empty(TILE, np.float32)
    for first in range(0, points.shape[1], TILE):
        closeness = buffer[: min(TILE, points.shape[1] - first)]
        for row in range(len(dense)):
            squared_distances(dense[row], points, first, closeness)
            for i in range(len(closeness)):
                closeness[i] = np.exp(np.float32(-gamma) * closeness[i])
            for output in range(len(intercepts)):
                total = intercepts[output] if first == 0 else sums[row, output]
                for i in range(len(closeness)):
                    total += coefficients[output, first + i] * closeness[i]
                sums[row, output] = total
    if points.shape[1] == 0:
        for row in range(len(dense)):
            for output in range(len(intercepts)):
                sums[row, output] = intercepts[output]
    return sums

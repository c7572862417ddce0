"""Predictors that are made of other predictors."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from service.algorithms.matrix import Matrix
from service.algorithms.predictors.base import (
    AnyPredictor,
    FloatVector,
    IntVector,
    Predictor,
    finite,
    require,
    softmax,
    within,
)
from service.algorithms.predictors.limits import Limits
from service.algorithms.predictors.trees import Trees, merge_trees
from service.native.arrays import Floats
from service.native.jit import kernel

Pooling = Literal["mean", "median", "geometric"]
LEAST_PROBABILITY = 1e-6


class Blend(Predictor, tag="blend"):
    parts: list[AnyPredictor]
    weights: FloatVector  # they sum to one
    pooling: Pooling

    def predict(self, x: Matrix) -> Floats:
        return pool((part.predict(x) for part in self.parts), self.weights, self.pooling)

    def check(self, columns: int) -> int:
        outputs = {part.check(columns) for part in self.parts}
        require(len(outputs) == 1 and len(self.weights) == len(self.parts) and finite(self.weights), "blend")
        require(self.pooling != "median" or outputs == {1}, "blend")
        return outputs.pop()


class Vote(Predictor, tag="vote"):
    """All of the score goes to the likeliest class."""

    voter: AnyPredictor

    def predict(self, x: Matrix) -> Floats:
        scores = self.voter.predict(x)
        return np.asarray(np.eye(scores.shape[1])[scores.argmax(axis=1)])

    def check(self, columns: int) -> int:
        return self.voter.check(columns)


class Stack(Predictor, tag="stack"):
    members: list[AnyPredictor]
    final: AnyPredictor
    limits: Limits | None = None  # of the final model's inputs; a model of format 1 has none

    def predict(self, x: Matrix) -> Floats:
        inputs = stacked([member.predict(x) for member in self.members])
        return self.final.predict(inputs if self.limits is None else np.asfortranarray(self.limits.apply(inputs)))

    def check(self, columns: int) -> int:
        require(self.members, "stack")
        inputs = sum(member.check(columns) for member in self.members)
        if self.limits is not None:
            self.limits.check(inputs)
        return self.final.check(inputs)


class TargetEncoded(Predictor, tag="target_encoded"):
    """Replaces the codes of some columns by numbers that were learned for them, before `inner` sees them."""

    columns: IntVector
    numbers: list[FloatVector]
    inner: AnyPredictor

    def predict(self, x: Matrix) -> Floats:
        encoded = x.copy(order="F")
        for column, numbers in zip(self.columns, self.numbers, strict=True):
            encoded[:, column] = look_up(x[:, column], numbers)
        return self.inner.predict(encoded)

    def check(self, columns: int) -> int:
        require(within(self.columns, columns) and len(self.numbers) == len(self.columns), "target-encoded column")
        return self.inner.check(columns)


def look_up(codes: Floats, numbers: Floats) -> Floats:
    """`numbers[codes]`, where a missing value stays missing."""
    known = (codes >= 0) & (codes < len(numbers))
    found = np.full(len(codes), np.nan)
    found[known] = numbers[codes[known].astype(np.int64)]
    return found


def average(parts: Sequence[Predictor], weights: Floats | None = None, pooling: Pooling = "mean") -> Predictor:
    """Combine the parts, as a single set of trees wherever that gives the same result."""
    shares = np.full(len(parts), 1 / len(parts)) if weights is None else weights / weights.sum()
    if len(parts) == 1:
        return parts[0]
    trees = [part for part in parts if isinstance(part, Trees) and not part.logits]
    if pooling == "mean" and len(trees) == len(parts):
        return merge_trees(trees, shares)
    return Blend(parts=list(parts), weights=shares, pooling=pooling)


def hardened(part: Predictor) -> Predictor:
    if isinstance(part, Trees) and len(part.roots) == 1 and not part.logits:
        return part.hardened()
    return Vote(voter=part)


def pool(scores: Iterable[Floats], weights: Floats, pooling: Pooling) -> Floats:
    if pooling == "median":
        values = np.hstack(list(scores))
        order = values.argsort(axis=1, kind="stable")
        middle = (weights[order].cumsum(axis=1) >= 0.5).argmax(axis=1, keepdims=True)
        return np.take_along_axis(values, np.take_along_axis(order, middle, axis=1), axis=1)
    terms = map(_logarithms, scores) if pooling == "geometric" else scores  # one in memory at a time
    total = np.asarray(sum(weight * term for term, weight in zip(terms, weights, strict=True)))
    return softmax(total) if pooling == "geometric" else total


def stacked(scores: Sequence[Floats]) -> Matrix:
    """A stacker's input. Class scores go in as logarithms, the scale on which a logistic model adds evidence."""
    return np.asfortranarray(np.hstack([part if part.shape[1] == 1 else _logarithms(part) for part in scores]))


@kernel
def _logarithms(scores: Floats) -> Floats:
    return np.log(scores + LEAST_PROBABILITY)

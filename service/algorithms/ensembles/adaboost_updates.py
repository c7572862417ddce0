"""How each kind of AdaBoost scores a member and moves the weights. Every rule judges on all the original rows."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.combined import Pooling, hardened
from service.algorithms.samples import Samples
from service.native.arrays import Flags, Floats, Ints
from service.native.jit import brief_kernel, kernel

LEAST_ERROR = 1e-10


class Verdict(NamedTuple):
    member: Predictor
    vote: float
    is_perfect: bool


class Rule(ABC):
    pooling: ClassVar[Pooling] = "mean"

    def __init__(self, samples: Samples, learning_rate: float) -> None:
        self.samples, self.learning_rate = samples, learning_rate
        self.weights = np.ones(len(samples)) if samples.weights is None else samples.weights.copy()
        self.weights /= self.weights.sum()

    @abstractmethod
    def judge(self, member: Predictor) -> Verdict | None:
        """Update the weights and return the member's vote, or None if it is no better than chance."""

    def _vote(self, error: float, odds: float = 1.0) -> float:
        error = max(error, LEAST_ERROR)
        return self.learning_rate * math.log(odds * (1 - error) / error)

    def _scale(self, factors: Floats) -> None:
        self.weights *= factors
        self.weights /= self.weights.sum()


class Samme(Rule):
    """Zhu et al. 2009: a member votes for one class, and the rows that it got wrong gain weight."""

    def judge(self, member: Predictor) -> Verdict | None:
        n_classes = self.samples.n_classes
        wrong, error = _mistakes(member.predict(self.samples.x), self.samples.labels, self.weights)
        if error >= 1 - 1 / n_classes - LEAST_ERROR:
            return None
        vote = self._vote(error, n_classes - 1)
        _scale_by_outcome(self.weights, wrong, self.samples.labels, self._factors(vote))
        return Verdict(hardened(member), vote, error <= 0)

    def _factors(self, vote: float) -> Floats:
        """What a row's weight is multiplied by, for each class: if the member got it right, and if wrong."""
        return np.array([[math.exp(-vote)] * self.samples.n_classes, [1.0] * self.samples.n_classes])


class AdaCostRule(Samme):
    """Fan et al. 1999: a costly row gains more weight when it is missed, and loses less when it is not."""

    def __init__(self, samples: Samples, learning_rate: float, class_costs: Floats) -> None:
        super().__init__(samples, learning_rate)
        self.class_costs = class_costs / class_costs.max()
        self._scale(self.class_costs[samples.labels])

    def _factors(self, vote: float) -> Floats:
        return np.asarray(np.exp(vote / 4 * np.array([self.class_costs - 1, self.class_costs + 1])))


class M2(Rule):
    """Freund and Schapire 1997: a weight for each row and each wrong label, and a member votes its probabilities."""

    def __init__(self, samples: Samples, learning_rate: float) -> None:
        super().__init__(samples, learning_rate)
        self.pair_weights = np.repeat(self.weights[:, None] / (samples.n_classes - 1), samples.n_classes, axis=1)
        self.pair_weights[np.arange(len(samples)), samples.labels] = 0

    def judge(self, member: Predictor) -> Verdict | None:
        scores, labels = member.predict(self.samples.x), self.samples.labels
        loss = _pseudo_loss(scores, labels, self.pair_weights)
        if loss >= 0.5 - LEAST_ERROR:
            return None
        vote = self._vote(loss)
        _shrink_pairs(scores, labels, vote, self.pair_weights, self.weights)
        return Verdict(member, vote, loss <= 0)


class R2(Rule):
    """Drucker 1997, with the linear loss. The ensemble predicts the weighted median."""

    pooling = "median"

    def judge(self, member: Predictor) -> Verdict | None:
        losses = np.abs(member.predict(self.samples.x)[:, 0] - self.samples.y)
        losses /= losses.max() or 1.0
        error = float((self.weights * losses).sum())
        if error >= 0.5:
            return None
        vote = self._vote(error)
        self._scale(np.exp(-vote * (1 - losses)))
        return Verdict(member, vote, error <= 0)


@brief_kernel
def _scale_by_outcome(weights: Floats, wrong: Flags, labels: Ints, factors: Floats) -> None:
    total = 0.0
    for row in range(len(labels)):
        weights[row] *= factors[np.uint8(wrong[row]), np.uint8(labels[row])]
        total += weights[row]
    for row in range(len(labels)):
        weights[row] *= 1 / total


@brief_kernel
def _mistakes(scores: Floats, labels: Ints, weights: Floats) -> tuple[Flags, float]:
    wrong = np.empty(len(labels), np.bool_)
    error = 0.0
    for row in range(len(labels)):
        best = int(scores[row, 1] > scores[row, 0])
        for label in range(2, scores.shape[1]):
            best = label if scores[row, label] > scores[row, best] else best
        wrong[row] = best != labels[row]
        error += weights[row] * wrong[row]
    return wrong, error


@kernel
def _pseudo_loss(scores: Floats, labels: Ints, pair_weights: Floats) -> float:
    loss = 0.0
    for row in range(len(labels)):
        for label in range(scores.shape[1]):
            loss += pair_weights[row, label] * (1 - scores[row, labels[row]] + scores[row, label])
    return loss / 2


@kernel
def _shrink_pairs(scores: Floats, labels: Ints, vote: float, pair_weights: Floats, row_weights: Floats) -> None:
    """Multiply each pair's weight by beta^((1 + h(true) - h(wrong)) / 2), where ln(1/beta) is the vote."""
    total = 0.0
    for row in range(len(labels)):
        row_weights[row] = 0
        for label in range(scores.shape[1]):
            if label != labels[row]:
                pair_weights[row, label] *= np.exp(-vote * (1 + scores[row, labels[row]] - scores[row, label]) / 2)
                row_weights[row] += pair_weights[row, label]
        total += row_weights[row]
    for row in range(len(labels)):
        row_weights[row] /= total
        for label in range(scores.shape[1]):
            pair_weights[row, label] /= total

"""A small neural network, which sees the slanted and curved boundaries that trees must approximate in steps."""

from typing import Literal

import numpy as np
from pydantic import Field

from service.algorithms.backpropagation import Schedule, train_network
from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.methods.base import BOTH_TASKS, About, Method, SamplingRatio, tag
from service.algorithms.predictors.network import Network
from service.algorithms.samples import Samples

BATCH_SIZES = (32, 256)
LEAST_BATCHES = 30  # in a pass over the rows


class NeuralNetwork(Method):
    """For many rows of numbers that act together, such as sensor readings; the model stores no rows."""

    about = About("single", "Rumelhart, Hinton and Williams 1986", BOTH_TASKS)
    algorithm: Literal["neural_network"] = tag("neural_network")

    hidden_units: int = Field(128, ge=2, le=1024)
    """The width of the first hidden layer. The second is half as wide."""
    n_steps: int = Field(1_000, ge=10, le=1_000_000)
    """How many batches of up to 256 rows it learns from."""
    learning_rate: float = Field(0.02, ge=1e-5, le=0.1)
    """The size of its steps at their largest."""
    weight_decay: float = Field(0.3, ge=0, le=9)
    """How strongly each step draws the weights toward zero."""
    sampling_ratio: SamplingRatio = 0.3
    """A batch has at least so many rows of each rare class for each row of the commonest."""

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        design, weights = samples.design(robust=True), samples.row_weights
        centre, unit = (0.0, 1.0) if samples.n_classes else (samples.y.mean(), samples.y.std() or 1.0)
        targets = (
            np.eye(samples.n_classes)[samples.labels] if samples.n_classes else (samples.y[:, None] - centre) / unit
        )
        totals = np.bincount(samples.labels, weights)
        boosts = np.maximum(self.sampling_ratio * totals.max() / totals, 1)
        batch_size = int(np.clip(len(samples) // LEAST_BATCHES, *BATCH_SIZES))
        layers = train_network(
            design.apply_single(samples.x),
            targets.astype(np.float32),
            weights * boosts[samples.labels],
            (self.hidden_units, self.hidden_units // 2),
            Schedule(self.n_steps, batch_size, self.learning_rate, self.weight_decay),
            context.rng(0),
            context.progress,
        )
        if samples.n_classes:
            layers[-1][-1] -= np.log(boosts)  # back to the classes' true odds
        network = Network(design=design, layers=layers, logits=samples.n_classes > 0, centre=centre, unit=unit)
        return Fitted(network, 1, 1, samples.class_counts(samples.whole()))

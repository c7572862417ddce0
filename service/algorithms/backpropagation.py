"""Train a network of two hidden layers with AdamW (Loshchilov and Hutter 2019).

Scikit-learn's perceptron spends most of a small batch in Python, holding the GIL, and has no schedule that ends.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from service.native.arrays import Floats, Ints, Singles
from service.native.jit import inner_kernel, kernel

BETA_1, BETA_2, EPSILON = 0.9, 0.99, 1e-8
WARM_UP = 0.1  # of the steps, over which the rate rises; it then falls evenly to nothing
STEPS_BETWEEN_REPORTS = 200


class Schedule(NamedTuple):
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float


def train_network(
    x: Singles,
    targets: Singles,
    weights: Floats,
    hidden: tuple[int, int],
    schedule: Schedule,
    rng: Generator,
    progress: Callable[[float], None],
) -> list[Singles]:
    """Each layer's weights, as inputs by outputs with the biases in a last row.

    With several columns of `targets` the loss is the softmax's, and with one it is the squared error. A row is drawn
    as often as its weight says, which makes for steadier steps than weighing it would.
    """
    sizes = np.array([x.shape[1], *hidden, targets.shape[1]])
    layers = [
        np.vstack([rng.normal(0, np.sqrt(1 / inputs), (inputs, outputs)), np.zeros(outputs)])
        for inputs, outputs in pairwise(sizes)
    ]
    mean = np.average(targets, axis=0, weights=weights)
    layers[-1] *= 0.1
    layers[-1][-1] = np.log(mean + 1e-9) if len(mean) > 1 else mean
    state = np.zeros((3, sum(layer.size for layer in layers)), np.float32)  # the parameters and their two moments
    state[0] = np.concatenate([layer.ravel() for layer in layers])

    cumulative = weights.cumsum() / weights.sum()
    for first in range(0, schedule.steps, STEPS_BETWEEN_REPORTS):
        steps = min(STEPS_BETWEEN_REPORTS, schedule.steps - first)
        # Evenly spaced draws give each row its due, to within one.
        evenly = (np.arange(steps * schedule.batch_size) + rng.random()) / (steps * schedule.batch_size)
        batches = rng.permutation(cumulative.searchsorted(evenly).clip(max=len(x) - 1)).reshape(steps, -1)
        _descend(x, targets, batches, sizes, state, first, schedule)
        progress((first + steps) / schedule.steps)
    return list(_layers(state[0], sizes))


@kernel
def _layers(flat: Singles, sizes: Ints) -> tuple[Singles, Singles, Singles]:
    first, second = (sizes[0] + 1) * sizes[1], (sizes[1] + 1) * sizes[2]
    return (
        flat[:first].reshape(sizes[0] + 1, sizes[1]),
        flat[first : first + second].reshape(sizes[1] + 1, sizes[2]),
        flat[first + second :].reshape(sizes[2] + 1, sizes[3]),
    )


@kernel
def _descend(
    x: Singles, targets: Singles, batches: Ints, sizes: Ints, state: Singles, first_step: int, schedule: Schedule
) -> None:
    gradient, batch = np.empty_like(state[0]), np.empty((batches.shape[1], x.shape[1]), np.float32)
    layers, gradients = _layers(state[0], sizes), _layers(gradient, sizes)
    for offset in range(len(batches)):
        rows = batches[offset]
        for i in range(len(rows)):
            for column in range(x.shape[1]):
                batch[i, column] = x[rows[i], column]
        lower = _forward(batch, layers[0], 0.0)
        upper = _forward(lower, layers[1], 0.0)
        errors = _errors(_forward(upper, layers[2], -np.inf), targets, rows)
        _accumulate(upper, errors, gradients[2])
        errors = _backward(errors, layers[2], upper)
        _accumulate(lower, errors, gradients[1])
        _accumulate(batch, _backward(errors, layers[1], lower), gradients[0])
        _step(state, gradient, first_step + offset + 1, schedule)


@inner_kernel
def _forward(inputs: Singles, layer: Singles, floor: float) -> Singles:
    outputs, biases = inputs @ layer[:-1], layer[-1]
    for row in range(len(outputs)):
        for unit in range(len(biases)):
            outputs[row, unit] = max(outputs[row, unit] + biases[unit], np.float32(floor))
    return outputs


@inner_kernel
def _errors(outputs: Singles, targets: Singles, rows: Ints) -> Singles:
    """In place, the mean loss's derivative by each output."""
    for row in range(len(rows)):
        own, total = outputs[row], 1.0
        if len(own) > 1:
            largest, total = own.max(), 0.0
            for output in range(len(own)):
                own[output] = np.exp(own[output] - largest)
                total += own[output]
        for output in range(len(own)):
            error = own[output] / total - targets[rows[row], output]
            own[output] = error / len(rows) if abs(error) > 1e-12 else 0.0  # denormal numbers are slow
    return outputs


@inner_kernel
def _accumulate(inputs: Singles, errors: Singles, gradient: Singles) -> None:
    np.dot(inputs.T, errors, gradient[:-1])
    biases = gradient[-1]
    biases[:] = 0
    for row in range(len(errors)):
        for unit in range(len(biases)):
            biases[unit] += errors[row, unit]


@inner_kernel
def _backward(errors: Singles, layer: Singles, inputs: Singles) -> Singles:
    earlier = errors @ layer[:-1].T
    for row in range(len(earlier)):
        for unit in range(earlier.shape[1]):
            earlier[row, unit] = earlier[row, unit] if inputs[row, unit] > 0 else np.float32(0)
    return earlier


@inner_kernel
def _step(state: Singles, gradient: Singles, step: int, schedule: Schedule) -> None:
    done = step / (schedule.steps + 1)
    rate = schedule.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
    kept = np.float32(1 - rate * schedule.weight_decay)
    size = np.float32(rate * np.sqrt(1 - BETA_2**step) / (1 - BETA_1**step))
    beta_1, beta_2, one, tiny = np.float32(BETA_1), np.float32(BETA_2), np.float32(1), np.float32(EPSILON**2)
    values, means, squares = state[0], state[1], state[2]
    for i in range(len(gradient)):
        # The tiny terms keep the moments of an idle unit from decaying into denormal numbers.
        means[i] = beta_1 * means[i] + (one - beta_1) * gradient[i] + tiny * tiny
        squares[i] = beta_2 * squares[i] + (one - beta_2) * gradient[i] * gradient[i] + tiny
        values[i] = kept * values[i] - size * means[i] / np.sqrt(squares[i])

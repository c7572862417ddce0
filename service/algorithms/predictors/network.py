"""A neural network over a design matrix."""

import numpy as np

from service.algorithms.matrix import Matrix
from service.algorithms.predictors.base import Predictor, SingleTable, finite, require, softmax
from service.algorithms.predictors.design import Design
from service.native.arrays import Floats, Singles
from service.native.jit import inner_kernel, kernel

ROWS_AT_ONCE = 2_048  # so that the design matrix stays in the cache


class Network(Predictor, tag="network"):
    """Layers with a rectifier between each two. A layer is inputs by outputs, with the biases in a last row."""

    design: Design
    layers: list[SingleTable]
    logits: bool
    centre: float = 0.0  # a regression learns standard scores, since its layers are in single precision
    unit: float = 1.0

    def predict(self, x: Matrix) -> Floats:
        sums = np.empty((len(x), self.layers[-1].shape[1]))
        for start in range(0, len(x), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            values = self.design.apply_single(x[rows])
            for layer in self.layers[:-1]:
                values = _apply_layer(values, layer, 0.0)
            sums[rows] = _apply_layer(values, self.layers[-1], -np.inf)
        return softmax(sums) if self.logits else self.centre + self.unit * sums

    def check(self, columns: int) -> int:
        self.design.check(columns)
        inputs = [self.design.width, *(layer.shape[1] for layer in self.layers)]
        require(self.layers and [len(layer) - 1 for layer in self.layers] == inputs[:-1], "layers")
        require(finite(*self.layers), "layers")
        return int(inputs[-1])


@kernel
def _apply_layer(inputs: Singles, layer: Singles, floor: float) -> Singles:
    """Not BLAS, whose order of adding, and so a row's last bits, would depend on the size of the batch."""
    outputs, active = np.empty((len(inputs), layer.shape[1]), np.float32), np.empty(inputs.shape[1], np.uint32)
    for row in range(len(inputs)):
        count = 0
        for unit in range(inputs.shape[1]):  # most indicators and rectified units are zero
            active[np.uint32(count)] = unit
            count += inputs[row, unit] != 0
        _add_rows(inputs[row], active[:count], layer, outputs[row])
        for output in range(layer.shape[1]):
            outputs[row, output] = max(outputs[row, output], np.float32(floor))
    return outputs


@inner_kernel
def _add_rows(values: Singles, units: np.ndarray, layer: Singles, sums: Singles) -> None:
    """Four at a time, which spares three loads and stores of the sums."""
    for output in range(len(sums)):
        sums[output] = layer[-1, output]
    whole = len(units) - len(units) % 4
    for i in range(0, whole, 4):
        a, b, c, d = units[i], units[i + 1], units[i + 2], units[i + 3]
        va, vb, vc, vd = values[a], values[b], values[c], values[d]
        for o in range(len(sums)):
            sums[o] += (va * layer[a, o] + vb * layer[b, o]) + (vc * layer[c, o] + vd * layer[d, o])
    for unit in units[whole:]:
        value = values[unit]
        for output in range(len(sums)):
            sums[output] += value * layer[unit, output]

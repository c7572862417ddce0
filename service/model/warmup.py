"""Load the kernels that prediction needs, so that no request waits for the compiler."""

import numpy as np
import pyarrow as pa

from service.algorithms.predictors.calibrated import Calibrated, Calibrator
from service.algorithms.predictors.combined import average
from service.algorithms.predictors.dense import Linear, Neighbours, RadialBasis
from service.algorithms.predictors.design import learn_design
from service.algorithms.predictors.limits import Limits
from service.algorithms.predictors.network import Network
from service.algorithms.predictors.trees import NODE, Trees
from service.algorithms.text.text_model import TextModel, TextScorer
from service.tables import warm_up_tables


def warm_up_prediction() -> None:
    warm_up_tables()
    TextScorer(TextModel.blank()).of(pa.array(["a note"]))
    x, pair, none = np.zeros((1, 1)), np.zeros(2), np.zeros(0, np.int64)
    design, point = learn_design(x, np.zeros(1, np.int64), robust=False), np.zeros((1, 1), np.float32)
    nodes, subsets = np.zeros(0, NODE), np.zeros((0, 32), np.uint8)
    parts = [
        Trees(nodes=nodes, subsets=subsets, values=point, roots=none, first_output=none, baseline=pair),
        Linear(design=design, coefficients=np.zeros((2, 1)), intercepts=pair, logits=True),
        Neighbours(design=design, points=point, outcomes=np.zeros((1, 2)), k=1),
        RadialBasis(design=design, points=point, coefficients=np.zeros((2, 1)), intercepts=pair, gamma=1, logits=True),
        Network(design=design, layers=[np.zeros((2, 2), np.float32)], logits=True),
    ]
    calibrator = Calibrator(curves=np.ones((3, 2)), floor=1, limits=Limits(low=pair, high=pair, margin=pair))
    Calibrated(inner=average(parts, pooling="geometric"), calibrator=calibrator).predict(x)

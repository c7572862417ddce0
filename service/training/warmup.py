"""Load every kernel and library once, so that forked children start with them ready.

This runs in the forkserver, so it must start no thread and run no OpenMP code.
"""

import contextlib
from typing import get_args

import numpy as np
import pyarrow as pa

from service.algorithms.calibration import learn_calibrator
from service.algorithms.fitting import FitContext
from service.algorithms.libraries import resamplers, sklearn_learners  # noqa: F401
from service.algorithms.libraries.boosters import Library, load_library
from service.algorithms.matrix import Columns
from service.algorithms.methods.bagging import BalancedRandomForest, SmoteBagging
from service.algorithms.methods.boosting import AdaBoost, RusBoost
from service.algorithms.methods.nested import SelfPaced
from service.algorithms.methods.neural_network import NeuralNetwork
from service.algorithms.samples import Samples
from service.algorithms.text.corpus import Corpus
from service.errors import Unavailable
from service.model import warm_up_prediction
from service.training.evaluation.bootstrap import Bootstrap
from service.training.preparation.duplicates import row_patterns
from service.training.preparation.leaks import find_leaks


def warm_up() -> None:
    for library in get_args(Library):
        with contextlib.suppress(Unavailable):  # the job that asks for it will say what to install
            load_library(library)

    warm_up_prediction()
    x = np.asfortranarray(np.random.default_rng(0).normal(size=(200, 2)))
    samples = Samples(Columns(x), np.zeros(2, np.int64), np.repeat([1.0, 0.0], [10, 190]), 2)
    for method in (BalancedRandomForest, SmoteBagging, AdaBoost, RusBoost, SelfPaced):
        method(n_estimators=2).fit(samples, FitContext())
    NeuralNetwork(n_steps=10).fit(samples, FitContext())
    learn_calibrator(np.full((200, 2), 0.5), samples.labels, np.ones(200))
    row_patterns(x)
    Corpus(pa.chunked_array([["a note"] * 200]), samples, np.ones(200), seed=0).fit(np.ones(200, np.bool_))
    find_leaks(samples, 2, threads=1)
    Bootstrap(np.ones(200), None).areas(x[:, 0], samples.y == 1)

"""Fit one peer in a process of its own, which may belong to another environment.

    python benchmarks/peer.py FOLDER SPECIFICATION

FOLDER holds x_train.npy, y_train.npy and x_test.npy. The scores of the test rows are saved there, and the seconds that
the fit took are printed.
"""

import json
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np


def build(specification: Any) -> Any:
    """`{"class": "module.Name", ...}` becomes an instance, and so do any such values inside it."""
    if not isinstance(specification, dict):
        return specification
    module, _, name = specification["class"].rpartition(".")
    parameters = {key: build(value) for key, value in specification.items() if key != "class"}
    return getattr(import_module(module), name)(**parameters)


def main(folder: Path, specification: dict[str, Any]) -> None:
    warnings.simplefilter("ignore")
    peer = build(specification)
    x, y = np.load(folder / "x_train.npy"), np.load(folder / "y_train.npy")
    few = np.concatenate([np.flatnonzero(y == label)[: 40 + 20 * (label == 0)] for label in np.unique(y)])
    peer.fit(x[few], y[few])  # starts its worker processes, which a user pays for only once
    started = time.perf_counter()
    peer.fit(x, y)
    print(time.perf_counter() - started)
    np.save(folder / "scores.npy", peer.predict_proba(np.load(folder / "x_test.npy")))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]))

"""Fit one peer in a process of its own, which may belong to another environment.

    python benchmarks/peer.py FOLDER SPECIFICATION

FOLDER holds x_train.npy, y_train.npy and x_test.npy. It prints a line once it has warmed up, waits for one, and then
prints the seconds that the fit took. The scores of the test rows are saved in FOLDER.
"""

import json
import sys
import time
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
    peer = build(specification)
    few = np.repeat([0, 1], [60, 40])
    # This starts its worker processes, which a user pays for only once.
    peer.fit(np.random.default_rng(0).normal(few[:, None], size=(100, 4)).astype(np.float32), few)
    print("ready", flush=True)
    input()
    x, y = np.load(folder / "x_train.npy"), np.load(folder / "y_train.npy")
    started = time.perf_counter()
    peer.fit(x, y)
    print(time.perf_counter() - started, flush=True)
    np.save(folder / "scores.npy", peer.predict_proba(np.load(folder / "x_test.npy")))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]))

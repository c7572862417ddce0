"""Time a job, from its submission to its stored model, beside a peer's fit on every core.

    python -m benchmarks.training [METHOD ...] [--shape NAME ...] [--calibrated] [--peer-python PYTHON]

The peers from imbalanced-ensemble and scikit-learn-intelex need an environment of their own: name its interpreter.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np
import pyarrow.csv
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Json, Server, running
from benchmarks.shapes import SHAPES, Table, generate


class Match(NamedTuple):
    ours: Json
    peer: Json


def match(algorithm: str, members: int, peer_class: str, ours: Json | None = None, **peer: object) -> Match:
    return Match(
        {"algorithm": algorithm, "n_estimators": members} | (ours or {}),
        {"class": peer_class, "n_estimators": members, "random_state": 0} | peer,
    )


BAGS = "imblearn.ensemble.BalancedBaggingClassifier"
IMBENS = "imbens.ensemble."
DEPTH_3 = {"class": "sklearn.tree.DecisionTreeClassifier", "max_depth": 3}
ADABOOST = {"class": "sklearn.ensemble.AdaBoostClassifier", "n_estimators": 50}
HEADLINE = {
    "balanced_random_forest": match(
        "balanced_random_forest", 100, "imblearn.ensemble.BalancedRandomForestClassifier", n_jobs=-1
    ),
    "under_bagging": match("under_bagging", 100, BAGS, n_jobs=-1),
    "over_bagging": match(
        "over_bagging", 10, BAGS, n_jobs=-1, sampler={"class": "imblearn.over_sampling.RandomOverSampler"}
    ),
    "smote_bagging": match("smote_bagging", 10, BAGS, n_jobs=-1, sampler={"class": "imblearn.over_sampling.SMOTE"}),
    "random_forest": match("random_forest", 100, "sklearn.ensemble.RandomForestClassifier", n_jobs=-1),
    "adaboost": match("adaboost", 50, "sklearn.ensemble.AdaBoostClassifier"),
    "easy_ensemble": match("easy_ensemble", 10, "imblearn.ensemble.EasyEnsembleClassifier", n_jobs=-1),
}
OTHERS = {
    "bagging": match("bagging", 10, "sklearn.ensemble.BaggingClassifier", n_jobs=-1),
    "extra_trees": match("extra_trees", 100, "sklearn.ensemble.ExtraTreesClassifier", n_jobs=-1),
    "balanced_bagging": match("balanced_bagging", 100, BAGS, n_jobs=-1),
    "lightgbm": match("lightgbm", 1000, "lightgbm.LGBMClassifier", reg_lambda=1.0, verbosity=-1),
    "xgboost": match("xgboost", 1000, "xgboost.XGBClassifier", {"learning_rate": 0.03}, learning_rate=0.03),
}
ELSEWHERE = {
    "rusboost": match("rusboost", 50, IMBENS + "RUSBoostClassifier", estimator=DEPTH_3),
    "overboost": match("overboost", 10, IMBENS + "OverBoostClassifier", estimator=DEPTH_3),
    "smoteboost": match("smoteboost", 10, IMBENS + "SMOTEBoostClassifier", estimator=DEPTH_3),
    "adacost": match("adacost", 10, IMBENS + "AdaCostClassifier", estimator=DEPTH_3),
    "balance_cascade": match("balance_cascade", 10, IMBENS + "BalanceCascadeClassifier", estimator=ADABOOST, n_jobs=-1),
    "self_paced": match("self_paced", 50, IMBENS + "SelfPacedEnsembleClassifier", n_jobs=-1),
    "intelex_forest": match("random_forest", 100, "sklearnex.ensemble.RandomForestClassifier", n_jobs=-1),
}
MATCHES = HEADLINE | OTHERS | ELSEWHERE


def mean_auc(y: np.ndarray, scores: np.ndarray) -> float:
    return float(np.mean([roc_auc_score(y == label, scores[:, label]) for label in range(1, scores.shape[1])]))


def time_job(server: Server, dataset: str, ensemble: Json, calibrated: bool, test: Table) -> tuple[float, float]:
    """The median seconds of three jobs, or of one if it is long, and the last model's AUC."""
    validation, times = {"method": "cross_validation" if calibrated else "none"}, list[float]()
    while len(times) < 3 and sum(times) < 5:
        started = time.perf_counter()
        model = server.train(dataset, "target", ensemble=ensemble, validation=validation, seed=len(times))
        times.append(time.perf_counter() - started)
    rows = io.BytesIO()
    pyarrow.csv.write_csv(test.arrow(), rows)
    return median(times), mean_auc(test.y, np.array(server.predict(model, rows.getvalue())["probabilities"]))


def time_peer(python: str, folder: Path, peer: Json, calibrated: bool, test: Table) -> tuple[float, float]:
    if calibrated:
        peer = {"class": "sklearn.calibration.CalibratedClassifierCV", "estimator": peer, "ensemble": False}
    script = Path(__file__).with_name("peer.py")
    printed = subprocess.check_output([python, script, folder, json.dumps(peer)], text=True)
    return float(printed.split()[-1]), mean_auc(test.y, np.load(folder / "scores.npy"))


def race(server: Server, shape_name: str, options: argparse.Namespace) -> None:
    shape = SHAPES[shape_name]
    shape = shape._replace(rows=options.rows or shape.rows, columns=options.columns or shape.columns)
    train, test = generate(shape, options.seed)
    test = test._replace(x=test.x[: 3_000_000 // shape.columns], y=test.y[: 3_000_000 // shape.columns])
    dataset, ratios = server.upload(train.parquet(), "table.parquet"), []
    print(f"{shape_name}: {shape.rows:,} rows, {shape.columns:,} columns")
    with tempfile.TemporaryDirectory() as folder:
        for name, array in {"x_train": train.for_peers(), "y_train": train.y, "x_test": test.for_peers()}.items():
            np.save(Path(folder) / name, array)
        for name in options.methods:
            python = options.peer_python if name in ELSEWHERE else sys.executable
            theirs, their_auc = time_peer(python, Path(folder), MATCHES[name].peer, options.calibrated, test)
            ours, our_auc = time_job(server, dataset, MATCHES[name].ours, options.calibrated, test)
            ratios.append(theirs / ours)
            figures = (
                f"{ours:7.3f} s, peer {theirs:7.2f} s: {ratios[-1]:6.1f}x; AUC {our_auc:.3f}, peer {their_auc:.3f}"
            )
            print(f"  {name:24}{figures}", flush=True)
    print(f"  geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("methods", nargs="*", default=list(HEADLINE), help=f"any of: {', '.join(MATCHES)}")
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=["standard"])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--columns", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--calibrated", action="store_true", help="a default job, against CalibratedClassifierCV")
    parser.add_argument("--peer-python", default=sys.executable)
    options = parser.parse_args()
    with running() as server:
        for shape_name in options.shape:
            race(server, shape_name, options)


if __name__ == "__main__":
    main()

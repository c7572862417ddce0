"""Average precision and Brier skill on public tables, beside a peer with its defaults on the same three folds.

    python -m benchmarks.quality [METHOD ...] [--tables FOLDER] [--peer catboost|lightgbm|xgboost]

CatBoost is not a dependency: install it to compare with it.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, brier_score_loss
from sklearn.model_selection import StratifiedKFold

from benchmarks.harness import running
from benchmarks.peer import build
from benchmarks.public import FOLDER_HELP, Folds, held_out_probabilities, public_tables

PEERS = {
    "catboost": {"class": "catboost.CatBoostClassifier", "verbose": 0, "allow_writing_files": False},
    "lightgbm": {"class": "lightgbm.LGBMClassifier", "verbosity": -1},
    "xgboost": {"class": "xgboost.XGBClassifier"},
}


def peer_probabilities(peer: str, table: pd.DataFrame, folds: Folds) -> list[np.ndarray]:
    x, y = pd.get_dummies(table.drop(columns="target")).to_numpy(np.float32), table["target"].to_numpy()
    return [build(PEERS[peer]).fit(x[train], y[train]).predict_proba(x[test])[:, 1] for train, test in folds]


def judge(y: np.ndarray, folds: Folds, probabilities: list[np.ndarray]) -> tuple[float, float]:
    truths = [y[test] for _, test in folds]
    precision = np.mean([average_precision_score(*fold) for fold in zip(truths, probabilities, strict=True)])
    return float(precision), 1 - brier_score_loss(np.concatenate(truths), np.concatenate(probabilities)) / y.var()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("methods", nargs="*", default=["auto"])
    parser.add_argument("--tables", type=Path, help=FOLDER_HELP)
    parser.add_argument("--only", nargs="+", default=[], help="the names of the tables to use")
    parser.add_argument("--peer", choices=PEERS, default="lightgbm")
    options = parser.parse_args()
    scores, seconds = defaultdict(list), Counter()
    with running() as server:
        for table_name, table in public_tables(options.tables, options.only):
            y = table["target"].to_numpy()
            folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(y, y))
            for name in [*options.methods, f"peer {options.peer}"]:
                started = time.perf_counter()
                if name in options.methods:
                    probabilities = held_out_probabilities(
                        server, table, folds, {name: {"ensemble": {"algorithm": name}}}
                    )[name]
                else:
                    probabilities = peer_probabilities(options.peer, table, folds)
                seconds[name] += time.perf_counter() - started
                scores[name].append(judge(y, folds, probabilities))
            print(f"{table_name:24}", *(f"{name} {each[-1][0]:.3f}" for name, each in scores.items()), flush=True)
    for name, each in scores.items():
        precision, skill = np.mean(each, axis=0)
        print(f"{name}: average precision {precision:.3f}, Brier skill {skill:.3f}, {seconds[name]:.0f} s")


if __name__ == "__main__":
    main()

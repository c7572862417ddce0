"""Rerun the table in chapter 4 of Machine Learning for Imbalanced Data (Abhishek and Abdelaziz, Packt, 2023).

    python -m benchmarks.published [--tables FOLDER]

Each cell is our mean average precision over 45 folds, its standard error, and the published figure.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.harness import running
from benchmarks.public import FOLDER_HELP, held_out_probabilities, public_tables

SPLITS = 15
PUBLISHED = {
    "logistic_regression": (0.271, 0.633, 0.579, 0.058),
    "xgboost": (0.302, 0.604, 0.968, 0.127),
    "bagging": (0.218, 0.513, 0.932, 0.050),
    "under_bagging": (0.254, 0.510, 0.883, 0.048),
    "over_bagging": (0.216, 0.525, 0.943, 0.078),
    "smote_bagging": (0.206, 0.507, 0.943, 0.070),
    "adaboost": (0.237, 0.597, 0.793, 0.069),
    "rusboost": (0.224, 0.544, 0.703, 0.058),
    "easy_ensemble": (0.275, 0.643, 0.670, 0.092),
}


def synthetic(separation: float) -> pd.DataFrame:
    x, y = make_classification(
        5000, 2, n_redundant=0, n_clusters_per_class=1, weights=[0.92], class_sep=separation, random_state=1
    )
    return pd.DataFrame(x).add_prefix("x").assign(target=y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", type=Path, help=FOLDER_HELP)
    tables = {f"separation {separation}": synthetic(separation) for separation in (0.5, 0.9)}
    tables |= public_tables(parser.parse_args().tables, ["thyroid_sick", "abalone_19"])
    jobs = {name: {"ensemble": {"algorithm": name}, "validation": {"method": "none"}} for name in PUBLISHED}
    cells: dict[str, list[str]] = {name: [] for name in PUBLISHED}
    with running() as server:
        for place, table in enumerate(tables.values()):
            y = table["target"].to_numpy()
            folds = list(RepeatedStratifiedKFold(n_splits=SPLITS, n_repeats=3, random_state=1).split(y, y))
            for name, probabilities in held_out_probabilities(server, table, folds, jobs).items():
                scores = [
                    average_precision_score(y[test], own) for (_, test), own in zip(folds, probabilities, strict=True)
                ]
                error = np.std(scores) / np.sqrt(SPLITS)  # the repeats reuse the same rows, so they do not count
                cells[name].append(f"{np.mean(scores):.3f} ± {error:.3f} ({PUBLISHED[name][place]:.3f})")
    print("| Method |", " | ".join(tables), "|\n|---|---|---|---|---|")
    for name, row in cells.items():
        print(f"| `{name}` |", " | ".join(row), "|")


if __name__ == "__main__":
    main()

"""Public two-class tables, and the service's scores on given folds of one."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.datasets import fetch_datasets

from benchmarks.harness import Json, Server

FOLDER_HELP = "a folder of CSV files whose label is named `target`; without it, imbalanced-learn downloads its tables"
Folds = Sequence[tuple[np.ndarray, np.ndarray]]


def public_tables(folder: Path | None, names: Sequence[str] = ()) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table with two classes, its label made 1 for the rarer."""
    if folder is None:
        fetched = fetch_datasets(filter_data=tuple(names) or None).items()
        tables = ((name, pd.DataFrame(each.data).add_prefix("x").assign(target=each.target)) for name, each in fetched)
    else:
        files = {file.name.split(".")[0]: file for file in sorted(folder.glob("*.csv*"))}
        tables = ((name, pd.read_csv(files[name], na_values=["?", "na", " "])) for name in names or files)
    for name, table in tables:
        counts = table["target"].value_counts()
        if len(counts) == 2:
            yield name, table.assign(target=(table["target"] == counts.index[-1]).astype(int))


def held_out_probabilities(
    server: Server, table: pd.DataFrame, folds: Folds, jobs: dict[str, Json]
) -> dict[str, list[np.ndarray]]:
    """For each job's fields, the rare class's probabilities on each fold's test rows."""
    probabilities: dict[str, list[np.ndarray]] = {name: [] for name in jobs}
    for train, test in folds:
        dataset = server.upload(table.iloc[train].to_csv(index=False).encode())
        rows = table.iloc[test].to_csv(index=False).encode()
        for name, fields in jobs.items():
            reply = server.predict(server.train(dataset, "target", **fields), rows)
            probabilities[name].append(np.array(reply["probabilities"])[:, 1])
    return probabilities

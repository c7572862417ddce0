"""The default job on large tables beside one bare fit of CatBoost, and on a table that is larger than its memory.

CatBoost is not a dependency: install it to compare with it.
"""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import average_precision_score, r2_score

from benchmarks.harness import Server, running
from benchmarks.measure import Cost, print_heading, print_row, renew_worker, seconds_of, watching
from benchmarks.shapes import TEST_ROWS, Shape, generate

SHAPES = {
    "1:250": Shape(rows=300_000, columns=30, rare=0.004),
    "1:20, half categories": Shape(rows=150_000, rare=0.05, categories=0.5),
    "5 classes": Shape(rows=150_000, classes=5),
}
REGRESSION_ROWS = 300_000
STREAMED_ROWS, STREAMED_COLUMNS, STREAMED_RARE, MEMORY_MB = 20_000_000, 30, 0.001, 2000
ROWS_AT_ONCE = 250_000


def _tables(seed: int) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    for name, shape in SHAPES.items():
        train, test = (table.arrow().to_pandas() for table in generate(shape, seed))
        yield name, train, test
    # Smooth terms, steps and a category, so that neither trees nor a network have it all their way.
    rng, rows = np.random.default_rng(seed), REGRESSION_ROWS + TEST_ROWS
    x, kind = rng.random((20, rows)).round(5), rng.integers(30, size=rows)
    signal = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 6 * (x[3] > 0.7) * (x[4] < 0.4)
    target = signal + 3 * rng.normal(size=30)[kind] * x[5] + rng.normal(0, 2, rows)
    table = pd.DataFrame(x.T).add_prefix("x").assign(kind=np.char.add("kind ", kind.astype(str)), target=target)
    yield "Regression", table[:REGRESSION_ROWS], table[REGRESSION_ROWS:]


def _figure(truth: pd.Series, outputs: np.ndarray) -> float:
    """R², or the average precision of the rare classes."""
    if outputs.ndim == 1:
        return float(r2_score(truth, outputs))
    return float(np.mean([average_precision_score(truth == k, outputs[:, k]) for k in range(1, outputs.shape[1])]))


def _train_and_test(server: Server, dataset_id: str, test: pd.DataFrame) -> tuple[Cost, float, float]:
    """The job's cost, the figure that it claims, and the one that it gets."""
    models: list[str] = []
    renew_worker(server)
    with watching(server.process, own_pages=True) as growth:
        seconds = seconds_of(lambda: models.append(server.train(dataset_id, "target")))
    metrics = server.get(f"/v1/models/{models[0]}")["metrics"]
    rare = [own["average_precision"] for own in (metrics["per_class"] or {}).values()][1:]
    claim = float(np.mean(rare)) if rare else metrics["average_precision"] or metrics["r2"]
    reply = server.predict(models[0], test.to_csv(index=False).encode())
    return (
        Cost(seconds, max(growth)),
        claim,
        _figure(test["target"], np.array(reply.get("probabilities") or reply["predictions"])),
    )


def large_tables(server: Server, options: Namespace) -> None:
    from catboost import CatBoostClassifier, CatBoostRegressor

    print_heading("The default job beside CatBoost's fit", "Claims", "Gets", "CatBoost gets")
    for name, train, test in _tables(options.seed):
        ours, claim, figure = _train_and_test(server, server.upload(train.to_parquet(index=False)), test)
        is_regression, x = name == "Regression", train.drop(columns="target")
        settings = {"cat_features": list(x.select_dtypes(exclude="number")), "one_hot_max_size": 255}
        peer = (CatBoostRegressor if is_regression else CatBoostClassifier)(
            verbose=0, allow_writing_files=False, **settings
        )
        with watching() as growth:
            seconds = seconds_of(partial(peer.fit, x, train["target"]))
        theirs = _figure(test["target"], (peer.predict if is_regression else peer.predict_proba)(test[x.columns]))
        figures = (f"{each:.3f}" for each in (claim, figure, theirs))
        print_row(f"{name}, {len(train):,} rows", ours, Cost(seconds, max(growth)), *figures)


def _clustered_rows(rows: int, seed: int, part: int) -> pa.Table:
    """Two stretched clouds for each class. The numbers are whole, which keeps the file under the upload limit."""
    shapes, rng = np.random.default_rng(seed), np.random.default_rng([seed, part])
    centres, stretches = shapes.choice([-0.9, 0.9], (4, 15)), shapes.uniform(-1, 1, (4, 15, 15))
    is_rare = rng.random(rows) < STREAMED_RARE
    x, cloud = rng.standard_normal((rows, STREAMED_COLUMNS), np.float32), 2 * is_rare + rng.integers(2, size=rows)
    for index in range(4):
        x[cloud == index, :15] = x[cloud == index, :15] @ stretches[index] + centres[index]
    return pa.table({f"x{i}": (100 * values).round() for i, values in enumerate(x.T)} | {"target": is_rare * 1})


def streaming(server: Server, options: Namespace) -> None:
    rows, test = options.rows or STREAMED_ROWS, _clustered_rows(1_000_000, options.seed, 0).to_pandas()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet")
        with pq.ParquetWriter(path, _clustered_rows(1, 0, 0).schema) as writer:
            for part in range(rows // ROWS_AT_ONCE):
                writer.write_table(_clustered_rows(ROWS_AT_ONCE, options.seed, part + 1))
        dataset_id = server.upload(path)
    print(f"\n| {rows:,} rows by {STREAMED_COLUMNS} | Seconds | MiB | Claims | Gets |\n|---|--:|--:|--:|--:|")

    def report(name: str, on: Server) -> None:
        cost, claim, figure = _train_and_test(on, dataset_id, test)
        print(f"| {name} | {cost.seconds:.3g} | {cost.megabytes:,.0f} | {claim:.3f} | {figure:.3f} |", flush=True)

    report("With the default limit", server)
    server.kill()
    with running(server.data_dir, job_memory_mb=MEMORY_MB) as bounded:
        report(f"With a limit of {MEMORY_MB:,} MB", bounded)

"""Seeded synthetic tables of different shapes."""

import io
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from sklearn.datasets import make_classification


class Shape(NamedTuple):
    rows: int = 72_000
    columns: int = 20
    rare: float = 0.01  # the share of each class but the first
    classes: int = 2
    categories: float = 0.0  # the share of the columns that are categories
    missing: float = 0.0
    zeros: float = 0.0


SHAPES = {
    "standard": Shape(),
    "tiny": Shape(rows=500, rare=0.05),
    "tall": Shape(rows=2_000_000, columns=30, rare=0.001),
    "wide": Shape(rows=5_000, columns=2_000, rare=0.03),
    "categories": Shape(rows=40_000, categories=0.8),
    "missing": Shape(rows=40_000, missing=0.7),
    "zeros": Shape(rows=40_000, columns=100, zeros=0.95),
    "classes": Shape(rows=30_000, classes=20),
    "mild": Shape(rows=40_000, rare=0.2),
}
TEST_ROWS = 30_000
LEVELS = 12


class Table(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    n_categories: int  # the first columns

    def arrow(self) -> pa.Table:
        names = pa.array([f"kind {level}" for level in range(LEVELS)])
        columns = [
            names.take(values.astype(int)) if index < self.n_categories else pa.array(values, from_pandas=True)
            for index, values in enumerate(self.x.T)
        ]
        return pa.table([*columns, self.y], names=[*(f"x{index}" for index in range(len(columns))), "target"])

    def parquet(self) -> bytes:
        file = io.BytesIO()
        pyarrow.parquet.write_table(self.arrow(), file, use_dictionary=False)
        return file.getvalue()

    def for_peers(self) -> np.ndarray:
        """As a peer's user would encode it: indicators for categories, and missing values filled in."""
        indicators = [np.eye(LEVELS, dtype=np.float32)[codes.astype(int)] for codes in self.x.T[: self.n_categories]]
        return np.hstack([*indicators, np.nan_to_num(self.x[:, self.n_categories :])], dtype=np.float32)


def generate(shape: Shape, seed: int) -> tuple[Table, Table]:
    """A table to train on, and one to test on."""
    x, y = make_classification(
        shape.rows + TEST_ROWS,
        shape.columns,
        n_informative=min(shape.columns // 2, 15),
        n_classes=shape.classes,
        weights=[1 - shape.rare * (shape.classes - 1), *[shape.rare] * (shape.classes - 1)],
        flip_y=0,
        class_sep=0.9,
        random_state=seed,
    )
    rng, n_categories = np.random.default_rng(seed), round(shape.columns * shape.categories)
    x = x.round(5)
    for column in range(n_categories):
        edges = np.quantile(x[:, column], np.arange(1, LEVELS) / LEVELS)
        x[:, column] = rng.permutation(LEVELS)[np.digitize(x[:, column], edges)]
    if shape.zeros:
        x[x < np.quantile(x, shape.zeros, axis=0)] = 0
    if shape.missing:
        x[rng.random(x.shape) < shape.missing] = np.nan
    return Table(x[: shape.rows], y[: shape.rows], n_categories), Table(x[shape.rows :], y[shape.rows :], n_categories)

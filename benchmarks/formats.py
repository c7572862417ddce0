"""Upload one table in each format, beside the library call that would only read it."""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from scipy.io.arff import loadarff

from benchmarks.harness import Server
from benchmarks.measure import cost_of, print_heading, print_row, served_cost
from benchmarks.shapes import Shape, generate

SHAPE = Shape(rows=100_000, categories=0.25)
SHEET_ROWS = 20_000  # writing a sheet is slow


def _write_arff(table: pd.DataFrame, path: Path) -> None:
    table = table.replace(" ", "_", regex=True)
    kinds = {
        name: "numeric" if cells.dtype == float else f"{{{','.join(map(str, cells.unique()))}}}"
        for name, cells in table.items()
    }
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    path.write_text(f"@relation table\n{header}@data\n{table.to_csv(index=False, header=False)}")


to_csv = partial(pd.DataFrame.to_csv, index=False)
FORMATS: dict[str, tuple[Callable[[pd.DataFrame, Path], object], Callable[[Path], object]]] = {
    "csv": (to_csv, pd.read_csv),
    "csv.gz": (partial(to_csv, compression={"method": "gzip", "compresslevel": 1}), pd.read_csv),
    "zip": (to_csv, pd.read_csv),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "json": (partial(pd.DataFrame.to_json, orient="records"), pd.read_json),
    "jsonl": (partial(pd.DataFrame.to_json, orient="records", lines=True), partial(pd.read_json, lines=True)),
    "arff": (_write_arff, loadarff),
    "xlsx": (
        lambda table, path: table[:SHEET_ROWS].to_excel(path, index=False),
        partial(pd.read_excel, engine="calamine"),
    ),
}


def uploads(server: Server, options: Namespace) -> None:
    table = generate(SHAPE._replace(rows=options.rows or SHAPE.rows), options.seed)[0].arrow().to_pandas()
    print_heading(f"Upload, {len(table):,} by {table.shape[1]}")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (write, read) in FORMATS.items():
            write(table, path := Path(folder, f"table.{suffix}"))
            print_row(suffix, served_cost(server, partial(server.upload, path)), cost_of(partial(read, path)))

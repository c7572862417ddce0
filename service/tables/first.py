"""Plain CSV, gzip and Parquet."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from service.errors import InvalidInput
from service.tables.schema import Column, ColumnProfile, Profile, ReadOptions, TableLimits

GAPS = ["", " ", "?", "na", "NA", "N/A"]


@dataclass(frozen=True)
class Labels:
    codes: NDArray[np.int32]
    classes: list[str]
    warnings: list[str]


def ingest(source: Path, name: str, destination: Path, options: ReadOptions, limits: TableLimits) -> Profile:
    with source.open("rb") as file:
        magic = file.read(4)
    try:
        stream = pa.input_stream(source, compression="gzip" if magic[:2] == b"\x1f\x8b" else None)
        convert = csv.ConvertOptions(null_values=GAPS, strings_can_be_null=True, true_values=[], false_values=[])
        table = pq.read_table(source) if magic == b"PAR1" else csv.read_csv(stream, convert_options=convert)
    except pa.ArrowException as error:
        raise InvalidInput("The file is not a table; upload CSV or Parquet.") from error
    if not len(table):
        raise InvalidInput("The file has no rows; upload a table with data.")
    arrays, columns = {}, []
    for title, cells in zip(table.column_names, table.columns, strict=True):
        number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        cells = arrays[title] = cells.cast(pa.float64() if number else pa.string(), safe=False)
        counts = pc.value_counts(cells.drop_null())
        counts = counts.take(pc.sort_indices(counts.field(0)))
        few = counts if len(counts) <= 100 else counts[:0]
        values = dict(zip(few.field(0).cast(pa.string()).to_pylist(), few.field(1).to_pylist(), strict=True))
        columns.append(
            ColumnProfile(
                name=title,
                type="number" if number else "category",
                missing=cells.null_count,
                distinct=len(counts),
                values=values if len(counts) <= 50 else None,
                spellings=tuple(values),
                whole=number and bool(pc.all(pc.equal(cells, pc.floor(cells))).as_py()),
            )
        )
    pq.write_table(pa.table(arrays), destination, compression="none", use_dictionary=False)
    return Profile(rows=len(table), columns=columns)


def read_table(path: Path, names: Sequence[str]) -> pa.Table:
    return pq.ParquetFile(path).read(list(names))


def read_labels(path: Path, column: ColumnProfile) -> Labels:
    cells = read_table(path, [column.name])[0]
    codes = pc.index_in(cells, pa.array(column.spellings).cast(cells.type)).fill_null(-1)
    return Labels(codes.to_numpy(), list(column.spellings), [])


def read_batches(path: Path, profile: Profile, columns: Sequence[Column]) -> Iterator[pa.Table]:
    for batch in pq.ParquetFile(path).iter_batches(columns=[profile.find(column.name).name for column in columns]):
        yield pa.Table.from_batches([batch])


def parse_cell(value: object, column: Column) -> float | str | None:
    if value is None or value in GAPS:
        return None
    try:
        return float(str(value)) if column.type == "number" else str(value)
    except ValueError:
        raise InvalidInput(f"Column '{column.name}' holds something that is not a number; send a number.") from None


def parse_records(rows: Sequence[Mapping[str, object]], columns: Sequence[Column]) -> pa.Table:
    try:
        cells = {c.name: [parse_cell(row[c.name], c) for row in rows] for c in columns}
    except KeyError as error:
        raise InvalidInput(f"Column {error} is absent; send null for a missing value.") from None
    return pa.table(cells, pa.schema({c.name: pa.float64() if c.type == "number" else pa.string() for c in columns}))


def parse_csv(body: bytes, columns: Sequence[Column]) -> pa.Table:
    types = {c.name: pa.float64() if c.type == "number" else pa.string() for c in columns}
    convert = csv.ConvertOptions(
        column_types=types, include_columns=list(types), null_values=GAPS, strings_can_be_null=True
    )
    try:
        return csv.read_csv(io.BytesIO(body), convert_options=convert)
    except pa.ArrowException as error:
        raise InvalidInput("The body does not fit the model's columns; check its header.") from error

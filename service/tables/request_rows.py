"""The rows of a prediction under a model's schema: a CSV body, JSON records, or typed columns."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate

import pyarrow as pa

from service.errors import InvalidInput
from service.native.threads import in_threads
from service.notices import Notice
from service.tables.column_matching import locate
from service.tables.decoding.cell_arrays import all_finite
from service.tables.decoding.cells import misfit_error
from service.tables.formats.columnar.arrow_cells import arrow_part
from service.tables.formats.delimited.body_header import read_body
from service.tables.formats.json_records import flatten
from service.tables.formats.layout.headers import no_rows
from service.tables.formats.layout.non_data_rows import RowFilter
from service.tables.formats.raw import Part
from service.tables.formats.text import BLOCK_BYTES, Text
from service.tables.formats.value_cells import ValueCells, value_part
from service.tables.schema import NO_OPTIONS, CellOptions, Column, TextOptions
from service.tables.table_decoder import TableDecoder


@dataclass(frozen=True)
class Decoded:
    table: pa.Table
    warnings: list[Notice]

    def __len__(self) -> int:
        return len(self.table)


def parse_csv(body: bytes, columns: Sequence[Column], options: TextOptions = NO_OPTIONS) -> Decoded:
    """A CSV body, however it was saved."""
    raw = read_body(body, Text(lambda: io.BytesIO(body), options.encoding), columns, options)
    decoder, threads = TableDecoder.under(raw.header, columns), min(pa.cpu_count(), len(body) // BLOCK_BYTES + 1)

    def load_all(rows: RowFilter) -> list[Part]:
        return in_threads(lambda load: load(), list(rows.parts(raw)), threads)

    rows = decoder.row_filter(len(raw.header), keep_footer=options.keep_footer)
    if not any(map(len, parts := load_all(rows))):  # then a row of nothing but missing values is a real row
        parts = load_all(replace(rows, keep_empty=True))
    if not any(map(len, parts)):
        raise no_rows()
    warnings = raw.warnings + raw.describe(part.notes for part in parts)
    warnings += decoder.survey(parts, raw.reading()["delimiter"], options)
    placed = list(zip(parts, accumulate(map(len, parts), initial=0), strict=False))
    return Decoded(pa.concat_tables(in_threads(lambda each: decoder.decode(*each), placed, threads)), warnings)


def parse_records(
    rows: Sequence[Mapping[str, object]], columns: Sequence[Column], options: CellOptions = NO_OPTIONS
) -> Decoded:
    try:
        values = [[row[column.name] for row in rows] for column in columns]
    except KeyError:
        values = list(map(list, zip(*_match_keys(rows, columns), strict=True)))
    return parse_columns(values, columns, options)


def parse_columns(cells: Sequence[pa.Array | list[object]], columns: Sequence[Column], options: CellOptions) -> Decoded:
    """For each of the columns, an array of any type or a list of Python's values."""
    part = value_part([_as_cells(*each) for each in zip(cells, columns, strict=True)])
    decoder = TableDecoder(columns, range(len(columns)))
    warnings = decoder.survey([part], None, options)
    return Decoded(decoder.decode(part), warnings)


def _match_keys(rows: Sequence[Mapping[str, object]], columns: Sequence[Column]) -> list[list[object]]:
    known: dict[tuple[str, ...], list[int]] = {}
    matched = []
    for number, row in enumerate(rows, 1):
        flat = flatten(row)
        for column in columns:  # the fields of a null object are missing, not absent
            if flat.get(column.name.rpartition(".")[0], "") is None:
                flat.setdefault(column.name)
        if (keys := tuple(flat)) not in known:
            try:
                known[keys] = locate(columns, keys)
            except InvalidInput as error:
                raise InvalidInput(f"Row {number}: {error}") from None
        values = list(flat.values())
        matched.append([values[position] for position in known[keys]])
    return matched


def _as_cells(values: pa.Array | list[object], column: Column) -> ValueCells:
    if not isinstance(values, list):
        part = arrow_part([values], [column.name])
        return ValueCells(part.cells(0), part.stored_numbers(0))
    kinds = set(map(type, values))
    if column.type == "number" and kinds <= {int, float, type(None)}:
        with suppress(pa.ArrowInvalid, OverflowError):  # an integer that a float cannot hold exactly
            if all_finite(numbers := pa.array(values, pa.float64())):
                return ValueCells(numbers, None)
    if kinds & {list, dict}:
        row = next(row for row, value in enumerate(values) if isinstance(value, list | dict))
        raise misfit_error("is a list or an object; send a single value", column, row)
    return ValueCells.of(values)

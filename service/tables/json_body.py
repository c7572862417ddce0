"""The JSON rows of a predict request, typed by the model's stored schema."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import pyarrow as pa

from service.errors import InvalidInput
from service.tables.arrow_file import arrow_schema
from service.tables.column_matching import locate
from service.tables.decoding.cell_arrays import ARROW_TYPES, all_finite, convert_strictly, drop_missing_numbers
from service.tables.decoding.cells import misfit_error, parse_value
from service.tables.formats.json_records import flatten
from service.tables.schema import Column


def parse_records(rows: Sequence[Mapping[str, object]], columns: Sequence[Column]) -> pa.Table:
    try:
        cells = [[row[column.name] for row in rows] for column in columns]
    except KeyError:
        cells = list(map(list, zip(*_match_keys(rows, columns), strict=True)))
    arrays = [_parse_values(values, column) for values, column in zip(cells, columns, strict=True)]
    return pa.Table.from_arrays(arrays, schema=arrow_schema(columns))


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


def _parse_values(values: list[object], column: Column) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    with suppress(pa.ArrowInvalid, OverflowError, UnicodeError):
        if column.type == "number" and kinds <= {int, float}:
            if all_finite(numbers := pa.array(values, pa.float64())):
                return drop_missing_numbers(numbers, column)
        elif kinds == {str}:
            return convert_strictly(pa.array(values, pa.string()), column)
    parsed = []
    for row, value in enumerate(values):
        try:
            parsed.append(parse_value(value, column))
        except ValueError as error:
            raise misfit_error(error, column, row) from None
    return pa.array(parsed, ARROW_TYPES[column.type])

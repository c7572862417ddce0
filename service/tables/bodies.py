"""The rows of a predict request, typed by the model's stored schema."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from service.errors import InvalidInput
from service.tables.arrays import ARROW_TYPES, all_finite, convert_strictly, has_numeric_gaps, spread
from service.tables.cells import GAPS, misfit_error, parse_value
from service.tables.formats.delimited import Splitter, head_lines, lines_above
from service.tables.formats.dialect import DELIMITERS, Dialect, sniff
from service.tables.formats.layout import Layout, Row, find_layout, no_rows, place_header
from service.tables.formats.raw import describe_left_out, unique_names
from service.tables.formats.records import flatten
from service.tables.formats.text import Text
from service.tables.formats.tidy import TOTAL
from service.tables.guess import Evidence, Habits, adapt
from service.tables.names import locate, loose
from service.tables.schema import Column, ReadOptions
from service.tables.stored import arrow_schema

_THREADED_BYTES = 2**20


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
        if column.type == "number" and kinds <= {int, float} and not has_numeric_gaps(column):
            if all_finite(numbers := pa.array(values, pa.float64())):
                return numbers
        elif kinds == {str}:
            return convert_strictly(pa.array(values, pa.string()), column)
    parsed = []
    for row, value in enumerate(values):
        try:
            parsed.append(parse_value(value, column))
        except ValueError as error:
            raise misfit_error(error, column, row) from None
    return pa.array(parsed, ARROW_TYPES[column.type])


def parse_csv(body: bytes, columns: Sequence[Column]) -> pa.Table:
    """A CSV body, however it was saved. `csv_warnings` tells of any rows that were left out."""
    cells, delimiter, warnings = _read_plain(body, columns) or _read_as_saved(body, columns)
    evidence = {
        i: Evidence((text, 1) for text in _telling_texts(cells[i], column))
        for i, column in enumerate(columns)
        if column.type in ("number", "datetime") and pa.types.is_string(cells[i].type)
    }
    habits = Habits.of([(columns[i].type, found) for i, found in evidence.items()], delimiter)
    for i, column in enumerate(columns):
        if pa.types.is_string(cells[i].type):
            column = adapt(column, evidence[i], habits) if i in evidence else column
            cells[i] = convert_strictly(cells[i].combine_chunks(), column)
    metadata = {"warnings": json.dumps(warnings)} if warnings else {}
    return pa.Table.from_arrays(cells, schema=arrow_schema(columns).with_metadata(metadata))


def csv_warnings(table: pa.Table) -> list[str]:
    """What `parse_csv` left out of this table."""
    warnings: list[str] = json.loads((table.schema.metadata or {}).get(b"warnings", "[]"))
    return warnings


def _telling_texts(cells: pa.ChunkedArray, column: Column) -> list[str]:
    """Cells from all over a column, and above all those that settle its decimal mark or date order."""
    pattern = r"[.,]([0-9]{1,2}|[0-9]{4,})([^0-9]|$)|[.,].*[.,]|^\W*0[.,]|[0-9]{4}[.,]"
    if column.type == "datetime":
        pattern = r"^ *([0-9]{1,2}[-/.])?(1[3-9]|[23][0-9])[-/.]"
    return spread(cells, 20) + spread(cells.filter(pc.match_substring_regex(cells, pattern)), 50)


_Cells = tuple[list[pa.ChunkedArray], str, list[str]]


def _read_plain(body: bytes, columns: Sequence[Column]) -> _Cells | None:
    """Reads numbers straight to floats, if the body is CSV as a program writes it, with nothing but data in it."""
    header = body[: max(body.find(b"\n"), 0)].decode(errors="replace").replace('"', "").rstrip("\r").split(",")
    types = {c.name: pa.float64() if c.type == "number" and not has_numeric_gaps(c) else pa.string() for c in columns}
    numbers = [name for name, kind in types.items() if kind == pa.float64()]
    if not numbers or not types.keys() <= set(header) or len(set(header)) < len(header):
        return None
    if TOTAL.search(body[-10 * len(header) * 32 :].partition(b"\n")[2].decode(errors="replace")):
        return None
    if b'"' in body and Dialect().whole_rows(ended := body.replace(b"\r\n", b"\n") + b"\n") < len(ended):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(use_threads=len(body) > _THREADED_BYTES),
            pyarrow.csv.ParseOptions(newlines_in_values=b'"' in body),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=sorted(GAPS)),
        )
    except (pa.ArrowException, UnicodeError):
        return None
    if not len(table) or b' "' in body or not all(all_finite(table[name]) for name in numbers):
        return None
    if all(table[name].null_count for name in numbers) and not len(
        pc.coalesce(*table.select(numbers).columns).drop_null()
    ) == len(table):
        return None  # a row without any number may be empty, or a note
    return table.columns, ",", []


def _read_as_saved(body: bytes, columns: Sequence[Column]) -> _Cells:
    text = Text(lambda: io.BytesIO(body), None)
    head = head_lines(text)
    dialect, layout, skipped_lines = _find_header(head, columns)
    positions = locate(columns, unique_names(layout.header))
    # With so few columns, a row of nothing but gaps is a real row.
    splitter = Splitter(dialect, layout.header, ReadOptions(), keep_empty=len(layout.header) <= 2)
    parts = [load() for load in splitter.parts(text, skipped_lines)]
    if not any(map(len, parts)):
        parts = [load() for load in Splitter(dialect, layout.header, ReadOptions(), True).parts(text, skipped_lines)]
    if not any(map(len, parts)):
        raise no_rows()
    cells = [pa.chunked_array([part.columns[position] for part in parts]) for position in positions]
    return cells, dialect.delimiter, layout.warnings + describe_left_out((part.left_out for part in parts), "line")


def _find_header(head: str, columns: Sequence[Column]) -> tuple[Dialect, Layout, int]:
    """The header is the row that has the most of the model's names, under any delimiter."""
    wanted = {loose(column.name) for column in columns}

    sniffed = sniff(head)
    best: tuple[int, Dialect, int] = (0, sniffed, 0)
    for dialect in dict.fromkeys([sniffed, *map(Dialect, DELIMITERS)]):
        for index, row in enumerate(dialect.head(head)[1]):
            if (count := len(wanted.intersection(map(loose, row)))) > best[0]:
                best = (count, Dialect(";") if len(row) == 1 and ";" not in head else dialect, index)
            if best[0] == len(wanted):
                break
        if best[0] > len(wanted) / 2:
            break
    count, dialect, top = best
    above, rows = dialect.head(head)
    layout = place_header(rows, top) if count else _without_header(rows, columns)
    _refuse_repeats(layout.header, columns)
    return dialect, layout, lines_above(layout, above, head)


def _without_header(rows: list[Row], columns: Sequence[Column]) -> Layout:
    """A model that was trained on a file without a header takes rows that are laid out as that file was."""
    layout = find_layout(rows, ReadOptions(header=False))
    layout.warnings = ["The body has no header, so its columns were taken in the order of the training file."]
    if len(layout.header) == len(columns) and all(re.fullmatch(r"column_\d+", column.name) for column in columns):
        layout.header = [column.name for column in columns]
    return layout


def _refuse_repeats(header: list[str], columns: Sequence[Column]) -> None:
    names = {column.name for column in columns}
    for name, unique in zip(header, unique_names(header), strict=True):
        if name != unique and name in names and not any(other.startswith(f"{name}_") for other in names):
            raise InvalidInput(f"The header has column '{name}' twice; remove or rename one.")

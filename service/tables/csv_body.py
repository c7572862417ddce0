"""The CSV body of a predict request, typed by the model's stored schema."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from service.native.threads import in_threads
from service.notices import Notice
from service.tables.arrow_file import arrow_schema
from service.tables.column_matching import locate
from service.tables.decoding.cell_arrays import convert_strictly, drop_missing_numbers, spread
from service.tables.formats.body_header import find_header, plain_header
from service.tables.formats.delimited import Splitter, head_lines
from service.tables.formats.layout import no_rows
from service.tables.formats.non_data_rows import RowFilter
from service.tables.formats.raw import Part, RawTable, unique_names
from service.tables.formats.text import BLOCK_BYTES, Text
from service.tables.inference.guesses import Habits, TypeClues, adapt
from service.tables.schema import Column, ReadOptions

_SAMPLE_SIZE = 50
_OPTIONS = ReadOptions()
_SPELLED = ("number", "datetime")  # the types whose cells depend on a file's habits


class ParsedCsv(NamedTuple):
    table: pa.Table
    warnings: list[Notice]


def parse_csv(body: bytes, columns: Sequence[Column]) -> ParsedCsv:
    """A CSV body, however it was saved."""
    text = Text(lambda: io.BytesIO(body), None)
    dialect, layout, skipped_lines = plain_header(body, columns) or find_header(head_lines(text), columns)
    positions = locate(columns, unique_names(layout.header))

    raw = RawTable(layout.header, lambda: Splitter(dialect, layout.header, _OPTIONS).parts(text, skipped_lines), dict)

    def load_all(*, keep_empty: bool) -> list[Part]:
        loads = list(RowFilter(keep_empty=keep_empty).parts(raw))
        return in_threads(lambda load: load(), loads, _threads(body))

    # With so few columns, or with no other rows, a row of nothing but missing values is a real row.
    parts = load_all(keep_empty=len(layout.header) <= 2)
    if not any(map(len, parts)) and not any(map(len, parts := load_all(keep_empty=True))):
        raise no_rows()
    arrays = _type_columns(parts, positions, columns, dialect.delimiter, _threads(body))
    warnings = layout.warnings + raw.describe(part.notes for part in parts)
    return ParsedCsv(pa.Table.from_arrays(arrays, schema=arrow_schema(columns)), warnings)


def _threads(body: bytes) -> int:
    return min(pa.cpu_count(), len(body) // BLOCK_BYTES + 1)


def _type_columns(
    parts: list[Part], positions: list[int], columns: Sequence[Column], delimiter: str, threads: int
) -> list[pa.ChunkedArray]:
    def texts(i: int) -> pa.ChunkedArray:
        return pa.chunked_array([part.cells(positions[i]) for part in parts])

    def numbers(i: int) -> tuple[pa.ChunkedArray, set[str]] | None:
        if columns[i].type != "number":
            return None
        chunks = [plain for part in parts if (plain := part.plain_numbers(positions[i]))]
        marks = {mark for plain in chunks for mark in plain.mark}
        return (
            (pa.chunked_array([drop_missing_numbers(plain.values, columns[i]) for plain in chunks]), marks)
            if len(chunks) == len(parts)
            else None
        )

    def clues(i: int) -> TypeClues:
        return TypeClues((text, 1) for text in _telling_texts(texts(i), columns[i]))

    # Between commas, 1.234 has a decimal point unless other cells show otherwise. Elsewhere it needs proof.
    plain = {i: found for i, found in enumerate(in_threads(numbers, range(len(columns)), threads)) if found}
    settled = {i: array for i, (array, marks) in plain.items() if not marks or (delimiter == "," and marks == {"."})}
    found = {i: clues(i) for i, column in enumerate(columns) if column.type in _SPELLED and i not in settled}
    habits = Habits.of([(columns[i].type, seen) for i, seen in found.items()], delimiter)
    if habits.decimal == ",":
        found |= {i: clues(i) for i in settled if plain[i][1]}

    def typed(i: int) -> pa.ChunkedArray:
        if i in settled and i not in found:
            return settled[i]
        column = adapt(columns[i], found[i], habits) if i in found else columns[i]
        if i in plain and plain[i][1] == {column.decimal}:
            return plain[i][0]
        return convert_strictly(texts(i).combine_chunks(), column)

    return [typed(i) for i in range(len(columns))]


def _telling_texts(cells: pa.ChunkedArray, column: Column) -> list[str]:
    """Cells from all over a column, and above all those that settle its decimal mark or date order."""
    if len(cells) <= _SAMPLE_SIZE:
        return spread(cells, _SAMPLE_SIZE)
    pattern = r"[.,]([0-9]{1,2}|[0-9]{4,})([^0-9]|$)|[.,].*[.,]|^\W*0[.,]|[0-9]{4}[.,]"
    if column.type == "datetime":
        pattern = r"^ *([0-9]{1,2}[-/.])?(1[3-9]|[23][0-9])[-/.]"
    return spread(cells, _SAMPLE_SIZE) + spread(cells.filter(pc.match_substring_regex(cells, pattern)), _SAMPLE_SIZE)

"""JSON: a list of records, JSON Lines, and the other layouts that pandas writes."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from service.errors import InvalidInput
from service.tables.formats.layout.headers import no_rows
from service.tables.formats.raw import Part, RawTable, check_size, unique_names
from service.tables.formats.text import Text
from service.tables.formats.value_cells import ValueCells, value_part
from service.tables.schema import TableLimits

_PART_ROWS = 20_000
_BETWEEN = re.compile(r"[\s,\x1e]*")


def read_json(text: Text, limits: TableLimits) -> RawTable:
    names: dict[str, None] = {}
    chunks: list[tuple[int, dict[str, ValueCells]]] = []
    try:
        records = _records(text.whole())
        while rows := [flatten(record) for record in islice(records, _PART_ROWS)]:
            keys = dict.fromkeys(chain.from_iterable(rows))
            names |= keys
            check_size(limits, columns=len(names), rows=len(chunks) * _PART_ROWS + len(rows))
            chunks.append((len(rows), {key: ValueCells.of([row.get(key) for row in rows]) for key in keys}))
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"The JSON is malformed at line {error.lineno}, column {error.colno}; fix it there."
        ) from None
    except (RecursionError, ValueError):
        raise InvalidInput("The JSON is nested too deeply or has too long a number; send flat records.") from None
    # A nested object that is null in some records leaves an empty column beside its fields.
    parents = {name.rpartition(".")[0] for name in names}
    filled = {name for size, columns in chunks for name, cells in columns.items() if cells.texts.null_count < size}
    header = [name for name in names if name not in parents or name in filled]
    if not header:
        raise no_rows()

    def load(size: int, columns: dict[str, ValueCells]) -> Part:
        absent = ValueCells(pa.nulls(size, pa.string()), None)
        return value_part([columns.get(name, absent) for name in header])

    reading = {"format": "json", "encoding": text.encoding or "utf_8"}
    return RawTable(header, lambda: (partial(load, *chunk) for chunk in chunks), reading.copy)


def flatten(record: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """`{"card": {"type": 1}}` has the column `card.type`."""
    if not prefix and dict not in map(type, record.values()):
        return dict(record)
    flat: dict[str, object] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _records(document: str) -> Iterator[Mapping[str, object]]:
    values = _values(document)
    head = list(islice(values, 2))
    if len(head) == 1 and isinstance(head[0], dict) and not document.lstrip().startswith("["):
        values, head = iter(_unwrap(head[0])), []
    elif head and isinstance(head[0], list) and all(isinstance(name, str) for name in head[0]):
        values, head = _name_cells(head[0], chain(head[1:], values)), []
    for row, record in enumerate(chain(head, values), 1):
        if not isinstance(record, dict):
            raise InvalidInput(f"Row {row} of the JSON is not an object; send a list of objects, one for each row.")
        if record:
            yield record


def _values(document: str) -> Iterator[Any]:
    """The items of a top-level list, or the top-level values, one at a time so that few are in memory."""
    decode = json.JSONDecoder().raw_decode
    opening = re.match(r"\s*\[(?=\s*[\[\]{])", document)
    position, unclosed = opening.end() if opening else 0, bool(opening)
    while (position := _skip(document, position)) < len(document):
        if unclosed and document[position] == "]":
            position, unclosed = position + 1, False
        else:
            value, position = decode(document, position)
            yield value
    if unclosed:
        raise json.JSONDecodeError("the list never closes", document, position)


def _skip(document: str, position: int) -> int:
    match = _BETWEEN.match(document, position)
    return match.end() if match else position


def _unwrap(document: dict[str, Any]) -> list[Any]:
    """The records in a file that is a single object."""
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return list(_name_cells(document["columns"], iter(document["data"])))
    if lists := [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]:
        return max(lists, key=len)
    if values and all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) > 1:
            raise InvalidInput("The JSON's columns differ in length; give each one a value for every row.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if len(values) == 1 and any(isinstance(inner, list | dict) for inner in values[0].values()):
            return _unwrap(values[0])
        rows = dict.fromkeys(chain.from_iterable(values))
        if not all(row.isdecimal() for row in rows):
            return values
        return [{name: cells.get(row) for name, cells in document.items()} for row in rows]
    return [document]


def _name_cells(names: list[Any], rows: Iterator[Any]) -> Iterator[Any]:
    unique = unique_names(list(map(str, names)))
    for number, row in enumerate(rows, 1):
        if isinstance(row, list) and len(row) != len(names):
            raise InvalidInput(f"Row {number} has {len(row)} cells where the table has {len(names)}; fix that row.")
        yield dict(zip(unique, row, strict=True)) if isinstance(row, list) else row

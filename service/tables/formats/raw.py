"""A table whose cells have been found but not yet typed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from service.errors import TooLarge
from service.tables.cells import cell_text, clean
from service.tables.schema import ColumnType, TableLimits
from service.tables.wording import places

PART_CELLS = 1_000_000


@dataclass
class Part:
    """Consecutive rows, as one array for each column: texts, or numbers or times if the format has them."""

    columns: list[pa.Array]
    left_out: dict[str, list[int]] = field(default_factory=dict)  # line numbers, by a message with a {} for them

    def __len__(self) -> int:
        return len(self.columns[0])


@dataclass
class RawTable:
    header: list[str]
    parts: Callable[[], Iterable[Callable[[], Part]]]  # can be read again; each part loads on any thread
    reading: Callable[[], dict[str, Any]]  # the options that were guessed, complete once the parts are read
    warnings: list[str] = field(default_factory=list)
    declared: dict[int, ColumnType] = field(default_factory=dict)


def unique_names(header: Sequence[str]) -> list[str]:
    """An unnamed third column is `column_3`, and a second `age` is `age_2`."""
    given = [" ".join(clean(name).split()) for name in header]
    taken, names, uses = set(given), [], dict.fromkeys(given, 0)
    for position, name in enumerate(given, 1):
        uses[name] += 1
        if not name or uses[name] > 1:
            name = f"{name}_{uses[name]}" if name else f"column_{position}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def text_array(values: Sequence[object]) -> pa.Array:
    """The texts of values from JSON or a spreadsheet."""
    if any(isinstance(value, str) and "," in value for value in values):
        # Typed-in numbers may have a decimal comma. An exponent keeps a real 1.234 from being read as 1234.
        values = [
            f"{value}e0" if isinstance(value, float) and str(value)[-4:-3] == "." and "e" not in str(value) else value
            for value in values
        ]
    return pa.array([cell_text(value) or None for value in values], pa.string())


def describe_left_out(parts: Iterable[dict[str, list[int]]], noun: str) -> list[str]:
    lines: dict[str, list[int]] = {}
    for part in parts:
        for message, numbers in part.items():
            lines.setdefault(message, []).extend(numbers)
    return [message.format(places(noun, sorted(numbers))) for message, numbers in lines.items()]


def check_size(limits: TableLimits, *, rows: int = 0, columns: int = 0, unpacked_bytes: int = 0) -> None:
    for noun, size, limit in (
        ("rows", rows, limits.rows),
        ("columns", columns, limits.columns),
        ("bytes when unpacked", unpacked_bytes, limits.unpacked_bytes),
    ):
        if size > limit:
            raise TooLarge(f"The table has more than the limit of {limit:,} {noun}; upload a part of it.")

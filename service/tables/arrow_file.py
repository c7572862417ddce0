"""The typed file that a dataset is kept as. It is in Arrow's own format, because every job starts by reading it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from service import notices
from service.errors import InvalidInput
from service.notices import Notice
from service.tables.decoding.cells import read_cell
from service.tables.schema import MAX_CLASSES, Column, ColumnProfile, Profile


@dataclass(frozen=True)
class Labels:
    codes: NDArray[np.int32]  # -1 where a row has no label
    classes: list[str]
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class StoredDataset:
    """It is opened and indexed once, so that a look at every column takes no quadratic time."""

    path: Path
    profile: Profile
    original: Callable[[], AbstractContextManager[Path]] | None = None  # the uploaded file, unpacked, if it was kept

    @cached_property
    def table(self) -> pa.Table:
        return read_table(self.path, list(self._columns))

    @cached_property
    def _columns(self) -> dict[str, ColumnProfile]:
        return {column.name: column for column in self.profile.columns}

    def column(self, name: str) -> ColumnProfile:
        return self._columns.get(name) or self.profile.find(name)


def read_table(path: Path, names: Sequence[str]) -> pa.Table:
    """The columns are mapped, not copied."""
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all().select(list(names))


def read_labels(table: pa.Table, column: ColumnProfile) -> Labels:
    if column.distinct > len(column.spellings):
        raise InvalidInput(
            f"Column '{column.name}' has {column.distinct:,} values, over the limit of {MAX_CLASSES} classes; "
            "choose another target, or merge its rarest values."
        )
    cells = table[column.name]
    values = pa.array(known_values(column), cells.type)
    if column.type == "number":
        numbers = cells.to_numpy()
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(values.to_numpy(), numbers)).astype(np.int32)
    else:
        codes = pc.index_in(cells, values).fill_null(-1).to_numpy()
    warning = notices.LABELS_MERGED(column=column.name)
    return Labels(codes, list(column.spellings), [warning] if column.merged else [])


def known_values(column: Column) -> list[float | str | None]:
    return [read_cell(spelling, column) for spelling in column.spellings]

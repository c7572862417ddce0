"""Cells that lie far from a sheet's table. Calamine holds the rectangle around all cells, at 32 bytes a place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service import notices
from service.errors import InvalidInput
from service.notices import Notice
from service.tables.row_lists import ROWS_NAMED, places

Indices = NDArray[np.integer]

_FAR_ROWS, _FAR_COLUMNS = 1000, 20  # so many empty ones set a cell apart
_FEW_CELLS, _FEW_SHARE = 20, 0.01  # more than both may be data, and is never left out
_SMALL_AREA, _LARGE_AREA = 100_000, 5_000_000
_SLACK = 4


class Extent(NamedTuple):
    """How many cells a sheet has, and how far from A1 they reach."""

    cells: int
    rows: int
    columns: int

    @property
    def is_sparse(self) -> bool:
        return self.rows * self.columns > _SMALL_AREA + _SLACK * self.cells


def find_far_cells(rows: Indices, columns: Indices) -> NDArray[np.bool_]:
    """Flags the few cells, if any, that lie far below the table or far to its right."""
    far = _beyond_a_gap(rows, _FAR_ROWS)
    far[~far] = _beyond_a_gap(columns[~far], _FAR_COLUMNS)
    return far


def describe_far_cells(rows: Indices, columns: Indices) -> list[Notice]:
    names = [_cell_name(row, column) for row, column in zip(rows[:ROWS_NAMED], columns, strict=False)]
    return [notices.FAR_CELLS(places=places("cell", names, len(rows)))] if names else []


def check_not_scattered(sheet: str, rows: Indices, columns: Indices) -> None:
    """Refuses a large rectangle that is mostly empty rows or columns. A real table may have many gaps, and passes."""
    area = (int(np.ptp(rows)) + 1) * (int(np.ptp(columns)) + 1)
    if area > max(_LARGE_AREA, _SLACK * len(np.unique(rows)) * len(np.unique(columns))):
        edges = sorted({rows.argmin(), columns.argmin(), rows.argmax(), columns.argmax()})
        *others, last = (_cell_name(rows[i], columns[i]) for i in edges)
        raise InvalidInput(
            f"Sheet '{sheet}' has cells as far apart as {', '.join(others)} and {last}, with little between; delete "
            "those outside the table, or copy the table to a new sheet and set `sheet`."
        )


def _beyond_a_gap(positions: Indices, gap: int) -> NDArray[np.bool_]:
    used, counts = np.unique(positions, return_counts=True)
    starts = np.flatnonzero(np.diff(used, prepend=used[0] - gap - 1) > gap)
    sizes = np.add.reduceat(counts, starts)
    onwards = np.cumsum(sizes[::-1])[::-1]
    is_stray = (np.arange(len(sizes)) > sizes.argmax()) & (onwards <= max(_FEW_CELLS, _FEW_SHARE * len(positions)))
    far: NDArray[np.bool_] = positions >= (used[starts[is_stray][0]] if is_stray.any() else used[-1] + 1)
    return far


def _cell_name(row: int, column: int) -> str:
    letters, rest = "", int(column) + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"

"""The numbers of a sheet whose format matters, kept compactly until their rows are read."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from service.tables.formats.value_cells import ShownNumber
from service.tables.formats.workbooks.number_formats import FormattedCell, NumberFormat


class FormattedNumbers:
    def __init__(self, cells: Iterable[FormattedCell] = ()) -> None:
        self._columns: dict[int, tuple[array[int], array[float], list[NumberFormat]]]
        self._columns = defaultdict(lambda: (array("q"), array("d"), []))
        for row, column, number, shown in cells:
            rows, numbers, formats = self._columns[column]
            rows.append(row)
            numbers.append(number)
            formats.append(shown)

    def texts(self, column: int, wanted: range) -> Iterator[tuple[int, str]]:
        """The rows of a column that show another text than their value's, with that text."""
        if column in self._columns:
            rows, numbers, formats = self._columns[column]
            indices = np.frombuffer(rows, np.int64)
            for i in np.flatnonzero((indices >= wanted.start) & (indices < wanted.stop)).tolist():
                if text := formats[i](numbers[i]):
                    yield rows[i], text

    def has_percentages(self, column: int, wanted: range) -> bool:
        return any(isinstance(text, ShownNumber) for _, text in self.texts(column, wanted))

"""One JSON value at a time, for requests so small that building a table would take most of their time."""

import sys

from service.tables.decoding.cells import MISSING_WORDS, cell_text, read_cell
from service.tables.inference.conventions import is_as_in_training
from service.tables.schema import Column


def read_alone(value: object, column: Column) -> float | str | None:
    """What the table decoder would give, with a time in seconds since 1970.

    Raises ValueError where only that decoder can tell, from the rest of the column, or can say what is wrong.
    """
    if type(value) is str:
        if column.type == "category" and value in column.spellings and not (column.gap_words or value in MISSING_WORDS):
            return value
        if not is_as_in_training(value, column):
            raise ValueError("needs its column")
    elif column.type == "number" and (type(value) is int or type(value) is float):
        if not column.gap_words and abs(value) <= sys.float_info.max:
            return float(value)
        value = f"{value:.17e}" if type(value) is float else value  # with an exponent, the point is never in doubt
    elif isinstance(value, list | dict):
        raise ValueError("is no single value")
    read = read_cell(cell_text(value), column)
    return float(read) / 1e6 if isinstance(read, int) else read

"""What pandas and NumPy hold is read by the estimator as the same cells in JSON are."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from service.errors import InvalidInput
from service.model.estimator import _decode
from service.tables import NO_OPTIONS, Column

COMMAS = Column(name="x", type="number", decimal=",", grouped=True)
DATES = Column(name="x", type="datetime")
CODES = Column(name="x", type="category", spellings=("007", "250.1", "250.10", "2024-01-31", "V57"))
DAY, NOON = datetime(2024, 1, 31), datetime(2024, 1, 31, 12)


@pytest.mark.parametrize(
    ("column", "cells", "dtype", "expected"),
    [
        (DATES, [date(2024, 1, 31), NOON, pd.NaT], object, [DAY, NOON, None]),
        (COMMAS, [Decimal("1.234"), np.float64(1.234), "2,5", pd.NA], object, [1.234, 1.234, 2.5, None]),
        (CODES, ["V57", 7, pd.NaT, np.nan, 10**30], object, ["V57", "007", None, None, str(10**30)]),
        (CODES, [250.1, 7, None], "float32", ["250.1", "007", None]),
        (CODES, [7, None], "Int64", ["007", None]),
        (CODES, ["V57", None], "category", ["V57", None]),
        (CODES, [DAY, None], "datetime64[ns]", ["2024-01-31", None]),
    ],
)
def test_a_frame_and_its_records_give_the_same_cells(column, cells, dtype, expected):
    series = pd.Series(cells, dtype=dtype)
    for table in (pd.DataFrame({"x": series}), [{"x": cell} for cell in series.array]):
        assert _decode(table, [column], NO_OPTIONS).table["x"].to_pylist() == expected


def test_a_frame_with_a_column_twice_is_refused():
    with pytest.raises(InvalidInput, match="'x' twice"):
        _decode(pd.DataFrame([[1, 2]], columns=["x", "x"]), [COMMAS], NO_OPTIONS)

"""What the matrix holds for a text feature until it is scored.

Scores need the folds, which are chosen late. Until then the column has a code for each text while copies are sought,
and after that a constant, so that the search for a split finds nothing in it.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.algorithms.matrix import Matrix
from service.model.encoding import Encoder, as_numbers
from service.native.arrays import Floats

UNUSUAL_BYTES = 40  # a text this long seldom comes twice by chance


def text_codes(cells: pa.ChunkedArray) -> Floats:
    """Equal texts share a code, which is negative if they are long."""
    cells = cells.cast(pa.large_string())
    codes = 1 + as_numbers(pc.index_in(cells, value_set=cells.unique(), skip_nulls=True))
    return np.where(as_numbers(pc.binary_length(cells)) >= UNUSUAL_BYTES, -codes, codes)


def with_long_texts_twice(x: Matrix, encoder: Encoder) -> Matrix:
    """For the duplicate finder, to which no value of a single column is unusual. A long text is many values."""
    return np.vstack([x.T, np.minimum(x.T[encoder.texts], 0)]).T if encoder.texts else x


def forget_text_codes(x: Matrix, encoder: Encoder) -> None:
    x[:, encoder.texts] = 0

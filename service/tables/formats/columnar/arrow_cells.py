"""The cells of typed columns, as Parquet, Arrow and data frames hold them."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from service.errors import InvalidInput
from service.tables.decoding.numerals import CLOCK
from service.tables.formats.raw import Declared, Part

_YEARS_1_TO_9999 = range(-62_135_596_800, 253_402_300_800)


def arrow_part(columns: Sequence[pa.Array], names: Sequence[str]) -> Part:
    plain = list(map(_plain, columns))
    return Part(
        [_cells(array, name) for array, name in zip(plain, names, strict=True)],
        stored_numbers={i: array.is_valid() for i, array in enumerate(plain) if pa.types.is_decimal(array.type)},
        written={i: array for i, array in enumerate(plain) if _is_number_or_time(array.type)},
    )


def declared_by(kind: pa.DataType) -> Declared:
    if pa.types.is_dictionary(kind):
        return Declared(type="category")
    return Declared(unit=CLOCK) if pa.types.is_duration(kind) else Declared()


def _plain(cells: pa.Array) -> pa.Array:
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def _is_number_or_time(kind: pa.DataType) -> bool:
    """Those types, that is, which both Parquet and Arrow's CSV writer take."""
    is_odd = kind in (pa.null(), pa.float16()) or pa.types.is_duration(kind)
    return bool(pa.types.is_primitive(kind)) and not is_odd


def _times(cells: pa.Array, name: str) -> pa.Array:
    """In UTC, if they have a zone. They are checked in seconds, since a cast to a finer unit could overflow."""
    ends = pc.min_max(cells.cast(pa.timestamp("s"), safe=False).view(pa.int64())).as_py().values()
    if any(end is not None and end not in _YEARS_1_TO_9999 for end in ends):
        raise InvalidInput(f"Column '{name}' has a time outside the years 1 to 9999; fix or remove it.")
    return cells.cast(pa.timestamp("us"), safe=False)


def _cells(cells: pa.Array, name: str) -> pa.Array:
    """Floats and times as they are, and all else as text, which keeps long integers exact."""
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_nan(numbers := cells.cast(pa.float64())), None, numbers)
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _times(cells, name)
    if pa.types.is_duration(cells.type):
        return pc.divide(cells.cast(pa.duration("us"), safe=False).view(pa.int64()).cast(pa.float64(), safe=False), 1e6)
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid:  # bytes that are not text, such as a UUID
        return pa.array([cell and cell.hex() for cell in cells.to_pylist()], pa.string())

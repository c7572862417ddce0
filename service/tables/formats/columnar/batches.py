"""From batches of typed columns, as Parquet and Arrow files hold them, to parts of a bounded size."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from service import notices
from service.errors import InvalidInput, TooLarge
from service.tables.formats.columnar.arrow_cells import arrow_part, declared_by
from service.tables.formats.layout.headers import no_rows
from service.tables.formats.raw import PART_CELLS, Loader, Part, RawTable, check_size
from service.tables.formats.text import MAX_ROW_BYTES
from service.tables.schema import TableLimits

PART_BYTES = 16 * 2**20

# Arrow reports these under several classes of error.
_TOO_BIG = re.compile(
    r"out of memory|bad_alloc|alloc of size|capacity error|offset overflow|chunked array output", re.I
)
# By id, since a type is slow to hash.
_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
_TEXTS = {pa.string().id, pa.binary().id, pa.large_string().id, pa.large_binary().id}


class Format(NamedTuple):
    name: str
    title: str
    batches: str  # what its writers call the rows that are stored together

    @contextmanager
    def clear_errors(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError, MemoryError) as error:
            if isinstance(error, MemoryError | pa.ArrowCapacityError) or _TOO_BIG.search(str(error)):
                raise TooLarge(
                    f"The {self.title} file has more in one piece than fits in memory; "
                    f"write it with smaller {self.batches}."
                ) from None
            if isinstance(error, pa.ArrowNotImplementedError):
                raise InvalidInput(
                    f"The {self.title} file has a type or an encoding that is not supported; save the table as CSV."
                ) from None
            if isinstance(error, OSError) and error.errno not in (None, 22):
                raise  # the disk's fault, not the file's
            raise self.damaged() from None

    def damaged(self) -> InvalidInput:
        return InvalidInput(f"The {self.title} file is damaged or cut short; write it again.")


def columnar_table(
    kind: Format, schema: pa.Schema, batches: Callable[[], Iterable[pa.RecordBatch]], limits: TableLimits
) -> RawTable:
    """The batches need not be valid, and may lack the columns that are left out."""
    with kind.clear_errors():
        every, fields = list(_leaves(schema)), flat_fields(schema)
    check_size(limits, columns=len(every))
    if not fields:
        raise no_rows()
    names = [field.name for field in fields]

    def load(pieces: list[list[pa.Array]]) -> Part:
        with kind.clear_errors():
            for cells in chain.from_iterable(pieces):
                cells.validate(full=True)
            return arrow_part(list(map(_joined, zip(*pieces, strict=True))), names)

    def parts() -> Iterator[Loader]:
        with kind.clear_errors():
            for pieces in _regroup(batches(), part_rows(len(fields)), limits):
                yield partial(load, pieces)

    header = ["" if name.startswith("__index_level_") else name for name in names]
    warnings = [notices.NESTED_COLUMN(column=field.name) for field in every if _is_nested(field.type)]
    declared = {i: declared_by(field.type) for i, field in enumerate(fields)}
    return RawTable(header, parts, {"format": kind.name}.copy, warnings, declared)


def part_rows(width: int) -> int:
    return max(PART_CELLS // max(width, 1), 1000)


def flat_fields(schema: pa.Schema) -> list[pa.Field]:
    """The columns that are read. Each field of a struct is one, and lists and maps are left out."""
    return [field for field in _leaves(schema) if not _is_nested(field.type)]


def _leaves(fields: Iterable[pa.Field]) -> Iterator[pa.Field]:
    for field in fields:
        if isinstance(field.type, pa.BaseExtensionType):
            yield from _leaves([field.with_type(field.type.storage_type)])
        elif pa.types.is_struct(field.type):
            yield from _leaves(field.flatten())
        else:
            yield field


def flat_columns(columns: Iterable[pa.Array]) -> Iterator[pa.Array]:
    for cells in columns:
        if isinstance(cells, pa.ExtensionArray):
            yield from flat_columns([cells.storage])
        elif isinstance(cells, pa.StructArray):
            yield from flat_columns(cells.flatten())
        elif not _is_nested(cells.type):
            yield cells


def _is_nested(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.DictionaryType | pa.RunEndEncodedType):
        return _is_nested(kind.value_type)
    return _is_nested(kind.storage_type) if isinstance(kind, pa.BaseExtensionType) else bool(pa.types.is_nested(kind))


def _regroup(batches: Iterable[pa.RecordBatch], most_rows: int, limits: TableLimits) -> Iterator[list[list[pa.Array]]]:
    """Cuts large batches and joins small ones. Each part is a list of pieces, and each piece a list of columns."""
    pieces: list[list[pa.Array]] = []
    rows = size = unpacked = 0
    for columns, piece_bytes in _pieces(batches, most_rows, limits):
        unpacked += piece_bytes
        check_size(limits, unpacked_bytes=unpacked)
        if pieces and (rows + len(columns[0]) > most_rows or size + piece_bytes > PART_BYTES):
            yield pieces
            pieces, rows, size = [], 0, 0
        pieces.append(columns)
        rows, size = rows + len(columns[0]), size + piece_bytes
    if pieces:
        yield pieces


def _pieces(
    batches: Iterable[pa.RecordBatch], most_rows: int, limits: TableLimits
) -> Iterator[tuple[list[pa.Array], int]]:
    """Rows that fit in a part, with their size when decoded."""
    rows_above = 0
    for batch in batches:
        batch.validate()  # enough to slice and measure it. The cells are checked as each part is loaded.
        check_size(limits, rows=rows_above + len(batch))
        whole = list(flat_columns(batch.columns))
        for start in range(0, len(batch), most_rows):
            columns = whole if len(batch) <= most_rows else _slice(whole, start, most_rows)
            if 0 <= (size := sum(map(_column_bytes, columns))) <= min(PART_BYTES, MAX_ROW_BYTES):
                yield columns, size
                continue
            sizes = _row_bytes(columns)
            if sizes.max() > MAX_ROW_BYTES or sizes.min() < 0:
                batch.validate(full=True)  # damage may look like a long row
                row = rows_above + start + sizes.argmax() + 1
                raise TooLarge(f"Row {row} is longer than {MAX_ROW_BYTES:,} bytes; shorten its cells.")
            ends, at = sizes.cumsum(), 0
            while at < len(sizes):
                end = max(int(ends.searchsorted(ends[at] - sizes[at] + PART_BYTES, "right")), at + 1)
                yield _slice(columns, at, end - at), int(sizes[at:end].sum())
                at = end
        rows_above += len(batch)


def _column_bytes(cells: pa.Array) -> int:
    if cells.type.id in _TEXTS:
        return int(cells.nbytes)
    sizes = cell_bytes(cells)
    return sizes * len(cells) if isinstance(sizes, int) else pc.sum(sizes).as_py() or 0


def _joined(chunks: Sequence[pa.Array]) -> pa.Array:
    """A slice of texts is copied too, since it would bring along those of its whole batch."""
    chunks = list(map(_decoded, chunks))
    first = chunks[0]
    is_slice = first.type.id in _TEXTS and first.get_total_buffer_size() > 2 * first.nbytes
    return pa.concat_arrays(chunks) if len(chunks) > 1 or is_slice else first


def _slice(columns: Sequence[pa.Array], start: int, count: int) -> list[pa.Array]:
    return [cells.slice(start, count) for cells in columns]


def _row_bytes(columns: Sequence[pa.Array]) -> NDArray[np.int64]:
    sizes, fixed = np.zeros(len(columns[0]), np.int64), 0
    for size in map(cell_bytes, columns):
        if isinstance(size, int):
            fixed += size
        else:
            sizes += size.fill_null(0).to_numpy()
    return sizes + fixed


def cell_bytes(cells: pa.Array) -> "pa.Array | int":
    """The size of each cell, or of every one, found without decoding any."""
    if cells.type.id in _TEXTS:
        return pc.binary_length(cells)
    if cells.type.id in _VIEWS:  # a view is four integers, of which the first is the length
        lengths = np.frombuffer(cells.buffers()[1] or b"", np.int32, 4 * (cells.offset + len(cells)))[::4]
        return pc.if_else(cells.is_valid(), lengths[cells.offset :], 0)
    if isinstance(cells, pa.ExtensionArray):
        return cell_bytes(cells.storage)
    if isinstance(cells, pa.DictionaryArray | pa.RunEndEncodedArray):
        values, indices = _values_and_indices(cells)
        return sizes if isinstance(sizes := cell_bytes(values), int) else sizes.take(indices)
    return 0 if pa.types.is_null(cells.type) else int(cells.type.bit_width // 8)


def _values_and_indices(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    if isinstance(cells, pa.DictionaryArray):
        return cells.dictionary, cells.indices
    rows = np.arange(cells.offset, cells.offset + len(cells))
    return cells.values, pa.array(cells.run_ends.to_numpy().searchsorted(rows, "right"))


def _decoded(cells: pa.Array) -> pa.Array:
    if not isinstance(cells, pa.DictionaryArray | pa.RunEndEncodedArray):
        return cells.cast(_VIEWS[cells.type.id]) if cells.type.id in _VIEWS else cells
    values, indices = _values_and_indices(cells)
    return _decoded(values).take(indices)

"""The size of an Arrow file when unpacked, which pyarrow cannot tell without unpacking it.

The numbers of the fields are those in File.fbs and Message.fbs of Arrow's format.
"""

from collections.abc import Iterator
from mmap import mmap
from struct import Struct, iter_unpack
from typing import NamedTuple

_BLOCK, _BUFFER = Struct("<qi4xq"), Struct("<qq")
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_MESSAGE_HEADER, _DICTIONARY_DATA = 2, 1
_BATCH_BUFFERS, _BATCH_COMPRESSION = 2, 3
_TRAILER_BYTES = 10  # the footer's length, and the magic word


def unpacked_bytes(data: mmap) -> int:
    """Raises ValueError if the file is damaged."""
    end = len(data) - _TRAILER_BYTES
    footer, total = _Table.root(data, end - _integer(data, end, 4)), 0
    for field in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for start, header_bytes, _ in footer.structs(field, _BLOCK):
            has_marker = _integer(data, start, 4) == -1  # old files lack it
            batch = _Table.root(data, start + (8 if has_marker else 4)).child(_MESSAGE_HEADER)
            batch = batch.child(_DICTIONARY_DATA) if field == _FOOTER_DICTIONARIES else batch
            is_packed = batch.find(_BATCH_COMPRESSION) is not None
            for offset, size in batch.structs(_BATCH_BUFFERS, _BUFFER):
                # A packed buffer starts with its full size, or with -1 if packing did not pay.
                total += max(size, _integer(data, start + header_bytes + offset, 8) if is_packed and size else 0)
    return total


class _Table(NamedTuple):
    """A table of FlatBuffers."""

    data: mmap
    at: int

    @classmethod
    def root(cls, data: mmap, at: int) -> "_Table":
        return cls(data, at + _integer(data, at, 4))

    def find(self, field: int) -> int | None:
        """Where the table or the vector that a field points to starts."""
        directory, slot = self.at - _integer(self.data, self.at, 4), 4 + 2 * field
        offset = _integer(self.data, directory + slot, 2) if slot < _integer(self.data, directory, 2) else 0
        return self.root(self.data, self.at + offset).at if offset else None

    def child(self, field: int) -> "_Table":
        if (at := self.find(field)) is None:
            raise ValueError("a field is missing")
        return _Table(self.data, at)

    def structs(self, field: int, layout: Struct) -> Iterator[tuple[int, ...]]:
        if (at := self.find(field)) is not None:
            yield from iter_unpack(layout.format, _bytes(self.data, at + 4, _integer(self.data, at, 4) * layout.size))


def _integer(data: mmap, at: int, size: int) -> int:
    return int.from_bytes(_bytes(data, at, size), "little", signed=True)


def _bytes(data: mmap, at: int, size: int) -> bytes:
    if not 0 <= at <= at + size <= len(data):
        raise ValueError("outside the file")
    return data[at : at + size]

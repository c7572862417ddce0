"""From bytes to blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Callable, Iterator
from typing import BinaryIO

import chardet
import numpy as np

from service.errors import InvalidInput, TooLarge
from service.tables.formats.delimited.tokenizer import count_line_ends

BLOCK_BYTES = 8 * 2**20
MAX_ROW_BYTES = 32 * 2**20

_FIRST_BYTES = 2**18  # nothing else can start until the first block has been looked at
# With more code pages to choose from, Western text with few accents comes out as Hebrew.
_DETECTED_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


class Text:
    """A text file. Its encoding is settled by the first block that is not ASCII."""

    def __init__(self, open_file: Callable[[], BinaryIO], encoding: str | None) -> None:
        self._open = open_file
        self.encoding = encoding

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[tuple[int, bytes]]:
        """Each block with the number of its first line. Every line has an end: LF, CR or both, as in the file."""
        line, rest = 1, b""
        try:
            for chunk in self._utf8(size):
                end = (chunk.rfind(b"\n") + 1) or (chunk.rfind(b"\r", 0, -1) + 1)
                if end:
                    block, rest = rest + chunk[:end], b""
                    yield line, block
                    line += count_lines(block)
                rest += chunk[end:]
                if len(rest) > MAX_ROW_BYTES:
                    raise TooLarge(f"Line {line} is longer than {MAX_ROW_BYTES:,} bytes; put each row on its own line.")
        except UnicodeError as error:
            line += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
            raise InvalidInput(
                f"Line {line} is not in {self.encoding} like the rest; save the file as UTF-8, or set `encoding`."
            ) from None
        if rest := rest.rstrip(b"\r\x1a"):
            yield line, rest + b"\n"

    def whole(self) -> str:
        try:
            return b"".join(self._utf8(BLOCK_BYTES)).decode()
        except UnicodeError:
            raise InvalidInput("The file is not all in one encoding; save it as UTF-8, or set `encoding`.") from None

    def head(self, size: int = 2**12) -> str:
        try:
            return next(Text(self._open, self.encoding)._utf8(size), b"").decode()
        except UnicodeError:
            return ""

    def _utf8(self, size: int) -> Iterator[bytes]:
        decoder = None
        with self._open() as file:
            while chunk := _read_lines(file, size if file.tell() else min(size, _FIRST_BYTES)):
                # ASCII needs no decoding. UTF-16 without a mark may look like it, but for its zero bytes.
                if not self.encoding and chunk.isascii() and b"\0" not in chunk[:4]:
                    yield chunk
                    continue
                self.encoding = self.encoding or _detect(chunk)
                start, decoder = decoder is None, decoder or _decoder(self.encoding)
                text = decoder.decode(chunk)
                yield (text.removeprefix("\ufeff") if start else text).encode()
        if decoder:
            decoder.decode(b"", final=True)


def _read_lines(file: BinaryIO, size: int) -> bytes:
    """Reads on to the end of the line, if it is near, so that the chunk need not be copied to cut it there."""
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(2**16))
    file.seek(start)
    return file.read(size)


def _detect(chunk: bytes) -> str:
    encoding = chardet.detect(
        # UTF-32 is cut within its line feed. A byte beyond `max_bytes` tells the library that the text goes on.
        chunk + b"\0" if chunk.endswith(b"\n") else chunk,
        max_bytes=len(chunk),
        include_encodings=_DETECTED_ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise InvalidInput("The file is not a table, or its text encoding is unknown; set `encoding` if it is text.")
    return encoding.replace("-", "_")  # as Python's codecs are named


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # refuses codecs that are not for text, such as zlib
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise InvalidInput("The `encoding` is unknown; use a name such as utf-8, cp1250 or shift_jis.") from None


def count_lines(block: bytes) -> int:
    return count_line_ends(np.frombuffer(block, np.uint8))

"""From bytes to blocks of whole lines in UTF-8."""

import codecs
import math
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO

import charset_normalizer
import numpy as np

from service.errors import InvalidInput, TooLarge
from service.tables.formats.kernels import count_newlines

BLOCK_BYTES = 8 * 2**20
MAX_ROW_BYTES = 32 * 2**20

_FIRST_BYTES = 2**18  # nothing else can start until the first block has been looked at
# More code pages make short Western texts come out as Cyrillic or Chinese.
_NARROW_ENCODINGS = ["utf_8", "cp1252"]
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][^\r\n]{0,200}[\x80-\xff]*")


class Text:
    """A text file. Its encoding is settled by the first block that is not ASCII."""

    def __init__(self, open_file: Callable[[], BinaryIO], encoding: str | None) -> None:
        self._open = open_file
        self.encoding = encoding

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[tuple[int, bytes]]:
        """Each block with the number of its first line. Every line ends in a line feed."""
        line, rest = 1, b""
        try:
            for chunk in self._utf8(size):
                end = (chunk.rfind(b"\n") + 1) or (chunk.rfind(b"\r", 0, -1) + 1)
                if end:
                    block, rest = _line_feeds(rest + chunk[:end]), b""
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
            yield line, _line_feeds(rest) + b"\n"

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
                if decoder is None and not self.encoding and chunk.isascii() and b"\0" not in chunk[:4]:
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
    if b"\0" in chunk[:4] or chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        plausible, sample = _WIDE_ENCODINGS, chunk[: min(len(chunk) // 2 * 2, 2**12)]
    else:
        plausible = _NARROW_ENCODINGS
        sample = b"".join(match[0] + b"\n" for match in islice(_BEYOND_ASCII.finditer(chunk), 200))
    matches = charset_normalizer.from_bytes(sample, cp_isolation=plausible, threshold=math.inf)
    if not matches:
        raise InvalidInput("The file is not a table, or its text encoding is unknown; set `encoding` if it is text.")
    # The ranking is for prose, and puts cp1252 first for UTF-8 with little in it but symbols.
    return min(matches, key=lambda match: match.encoding != "utf_8").encoding


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # refuses codecs that are not for text, such as zlib
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise InvalidInput("The `encoding` is unknown; use a name such as utf-8, cp1250 or shift_jis.") from None


def _line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def count_lines(block: bytes) -> int:
    return count_newlines(np.frombuffer(block, np.uint8))

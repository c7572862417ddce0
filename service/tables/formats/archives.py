"""Compressed files, and zip archives of one file."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

from service.errors import InvalidInput
from service.tables.formats.raw import check_size
from service.tables.schema import TableLimits

_OPENERS: dict[bytes, Callable[[IO[bytes]], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError, NotImplementedError, ValueError)
_MAX_DEPTH = 3
_CHUNK_BYTES = 2**20


def unpack(path: Path, scratch: Path, limits: TableLimits) -> Path:
    """The file inside, written to `scratch`, or the file itself if it is not packed. A workbook stays whole."""
    for depth in range(_MAX_DEPTH):
        check_size(limits, unpacked_bytes=path.stat().st_size)
        inner = scratch / str(depth)
        with path.open("rb") as file:
            try:
                if not _unpack_once(file, inner, path.stat().st_size, limits):
                    return path
            except (*_DAMAGE, OSError) as error:
                if isinstance(error, OSError) and error.errno not in (None, 22):
                    raise  # the disk's fault, not the file's
                raise InvalidInput("The archive is damaged or cut short; pack the file again.") from None
        path = inner
    raise InvalidInput("The file is an archive within archives; upload the table itself.")


def _unpack_once(file: IO[bytes], inner: Path, size: int, limits: TableLimits) -> bool:
    magic = file.read(8)
    file.seek(0)
    stream: IO[bytes] | BufferedIOBase
    if magic.startswith((b"PK\3\4", b"PK\5\6")):
        archive = zipfile.ZipFile(file)
        check_size(limits, unpacked_bytes=sum(member.file_size for member in archive.infolist()))
        if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            return False
        stream = archive.open(_only_member(archive))
    elif opener := next((opener for start, opener in _OPENERS.items() if magic.startswith(start)), None):
        stream = opener(file)
    else:
        return False
    with stream, inner.open("wb") as out:
        while chunk := stream.read(_CHUNK_BYTES):
            out.write(chunk)
            # A file that is on course for twice the limit is refused without unpacking it that far.
            projected = out.tell() * size // file.tell() if out.tell() > 256 * _CHUNK_BYTES else 0
            check_size(limits, unpacked_bytes=max(out.tell(), projected // 2))
    return True


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.filename.endswith("/") and not PurePosixPath(member.filename).name.startswith((".", "Thumbs.db"))
    ]
    if len(members) != 1:
        raise InvalidInput(
            f"The zip archive holds {len(members)} files; upload the table alone, or in a zip of its own."
        )
    if members[0].flag_bits & 1:
        raise InvalidInput("The zip archive has a password; upload the table without it.")
    return members[0]

"""Stream a form's one file straight to its place.

Starlette's parser would spool it, and we would copy it again: an upload of 240 MB then takes 1.2 s in place of 0.9.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from service.api.http.bodies import MAX_SPECIFICATION_MB, media_type, stream_body
from service.api.http.problems import problems
from service.errors import DiskFull, InvalidInput, TooLarge, UnsupportedType
from service.settings import MB
from service.store.datasets import MAX_NAME_LENGTH

MAX_FIELDS = 50
BATCH_BYTES = 2 * MB  # enough to make the hop to a thread negligible


@dataclass
class Form:
    file_name: str = ""
    fields: dict[str, bytes] = field(default_factory=dict)


def takes_a_file(description: str, **fields: dict[str, Any]) -> dict[str, Any]:
    """The options of a route that makes something from `receive_form`, which FastAPI cannot see into."""
    properties = {"file": {"type": "string", "format": "binary", "description": description}} | fields
    form = {"type": "object", "required": ["file"], "additionalProperties": False, "properties": properties}
    return {
        "status_code": 201,
        "responses": problems(TooLarge, UnsupportedType, DiskFull),
        "openapi_extra": {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}},
    }


async def receive_form(request: Request, destination: Path, limit_mb: int) -> Form:
    """Write the part named `file` to `destination`, and give its name and the other fields."""
    boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")
    if media_type(request.scope) != b"multipart/form-data" or not boundary:
        raise UnsupportedType("Send the file as multipart/form-data in the field `file`, as curl -F file=@NAME does.")
    with destination.open("wb") as file:
        try:
            reader = _FormReader(boundary, file)
            batch, size = [], 0
            async for chunk in stream_body(request.scope, request.receive, limit_mb):
                batch.append(chunk)
                size += len(chunk)
                if size >= BATCH_BYTES:
                    await run_in_threadpool(reader.feed, batch)
                    batch, size = [], 0
            await run_in_threadpool(reader.feed, batch)
        except FormParserError:
            raise InvalidInput("The body is not well-formed multipart/form-data; let your client build it.") from None
    return reader.finish()


class _FormReader:
    def __init__(self, boundary: bytes, file: BinaryIO) -> None:
        self._file = file
        self._form = Form()
        self._ended = False
        self._header = bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._field: str | None = None  # None while the part is the file
        self._field_bytes = 0
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_text,
                "on_header_value": self._on_header_text,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_part_start,
                "on_part_data": self._on_data,
                "on_end": self._on_end,
            },
        )

    def feed(self, chunks: list[bytes]) -> None:
        for chunk in chunks:
            self._parser.write(chunk)

    def finish(self) -> Form:
        if not self._ended:
            raise InvalidInput("The form stops before its closing boundary, so the file may be cut; send it again.")
        if not self._form.file_name:
            raise InvalidInput("The form has no field named `file`; send one, as curl -F file=@NAME does.")
        return self._form

    def _on_header_text(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        if self._header.lower().startswith(b"content-disposition"):
            self._disposition = parse_options_header(bytes(self._header))[1]
        self._header.clear()

    def _on_part_start(self) -> None:
        name, file_name = (_text(self._disposition.get(key, b"")) for key in (b"name", b"filename"))
        self._disposition = {}
        if name in self._form.fields or (name == "file" and self._form.file_name):
            raise InvalidInput(f"The form has the field `{name}` twice; send it once.")
        if name == "file":
            self._field, self._form.file_name = None, file_name or "upload"
        elif file_name and not self._form.file_name:
            raise InvalidInput(f"The file is in the field `{name}`; name that field `file`.")
        elif len(self._form.fields) < MAX_FIELDS:
            self._field, self._form.fields[name] = name, b""
        else:
            raise TooLarge(f"The form has more than {MAX_FIELDS} fields; send only the reading options.")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._field is None:
            self._file.write(memoryview(data)[start:end])
            return
        self._field_bytes += end - start
        if self._field_bytes > MAX_SPECIFICATION_MB * MB:
            raise TooLarge(f"The fields beside `file` pass their limit of {MAX_SPECIFICATION_MB} MB; shorten them.")
        self._form.fields[self._field] += data[start:end]

    def _on_end(self) -> None:
        self._ended = True


def _text(raw: bytes) -> str:
    return "".join(filter(str.isprintable, raw.decode(errors="replace")))[-MAX_NAME_LENGTH:]

"""Replies that are files."""

import io
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from fastapi import Depends

from service.jobs.batch_scoring import batch_rows
from service.native.threads import in_order

WRITERS = 2  # threads for each download
FORMULA = r"^\s*[-=+@\x{FF0B}\x{FF0D}\x{FF1D}\x{FF20}]|^[\t\r\n]"
NUMBER = r"^ *[-+][0-9.,]*([0-9][eE][-+]?[0-9]+)? *%?$"


async def _exit_stack() -> AsyncIterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


# A reply reads its file after the route has returned. What the route enters here lasts until sending ends or fails.
UntilSent = Annotated[ExitStack, Depends(_exit_stack, scope="request")]


def download(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, from the kinds of file that it can send."""
    content = {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in media_types}
    return {200: {"description": "The file.", "content": content}}


def attachment(file_name: str) -> dict[str, str]:
    """Headers that make a browser save the reply, and never show it as a page."""
    return {"Content-Disposition": f'attachment; filename="{file_name}"', "X-Content-Type-Options": "nosniff"}


def as_csv(file: pq.ParquetFile) -> Iterator[bytes]:
    with file:
        names = _defused(pa.array(file.schema_arrow.names)).to_pylist()
        batches = enumerate(file.iter_batches(batch_rows(len(names)), use_threads=False))
        yield from in_order((partial(_as_csv, batch, names, not number) for number, batch in batches), WRITERS)


def _as_csv(batch: pa.RecordBatch, names: list[str], with_header: bool) -> bytes:
    columns = [_defused(cells) if pa.types.is_string(cells.type) else cells for cells in batch.columns]
    text = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns, names), text, pyarrow.csv.WriteOptions(include_header=with_header))
    return text.getvalue()


def _defused(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before any text that a spreadsheet would run. A label such as -1 is only a number."""
    # Patterns are slow, and most columns hold nothing but digits, marks and leading minus signs.
    signs = (texts.buffers()[2] or pa.py_buffer(b"")).to_pybytes().translate(None, b"0123456789.,")
    if len(signs) == pc.starts_with(texts, "-").true_count:
        return texts
    if not (risky := pc.match_substring_regex(texts, FORMULA)).true_count:
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)

"""Replies that are files."""

from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from typing import Annotated, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from fastapi import Depends

from service.jobs.batch_scoring import batch_rows

FORMULA = r"^\s*[-=+@\x{FF0B}\x{FF0D}\x{FF1D}\x{FF20}]|^[\t\r\n]"
NUMBER = r"^ *[-+][0-9.,]*[0-9]([eE][-+]?[0-9]+)? *%?$"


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
        for number, batch in enumerate(file.iter_batches(batch_rows(len(names)), use_threads=False)):
            columns = [_defused(cells) if pa.types.is_string(cells.type) else cells for cells in batch.columns]
            text = pa.BufferOutputStream()
            pyarrow.csv.write_csv(pa.table(columns, names), text, pyarrow.csv.WriteOptions(include_header=not number))
            yield text.getvalue().to_pybytes()


def _defused(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before any text that a spreadsheet would run. A label such as -1 is only a number."""
    risky = pc.and_not(pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)

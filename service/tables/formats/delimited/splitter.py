"""CSV and other delimited text.

A kernel splits each block. One that it cannot take, say for a ragged row, is split row by row with `csv`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from service import notices
from service.errors import InvalidInput
from service.notices import Wording
from service.tables.formats.delimited.dialect import Dialect, sniff
from service.tables.formats.delimited.grid import split_block
from service.tables.formats.layout.headers import HEAD_ROWS, CellRow, Layout, find_layout, no_rows
from service.tables.formats.raw import Loader, Part, RawTable, RowNotes, check_size
from service.tables.formats.text import BLOCK_BYTES, MAX_ROW_BYTES, Text, count_lines
from service.tables.schema import ReadOptions, TableLimits, TextOptions

_HEAD_BYTES = 2**16
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def read_delimited(text: Text, options: ReadOptions, limits: TableLimits) -> RawTable:
    skipped = options.skip_rows or 0
    head = head_lines(text, skipped)
    dialect = sniff(head.split("\n", skipped)[-1], options.delimiter, options.quoting)
    above, rows = dialect.head(head, skipped)
    check_size(limits, columns=max(map(len, rows)))
    layout = find_layout(rows, options)
    if len(layout.header) == 1:
        layout.warnings.append(notices.SINGLE_COLUMN())
    splitter = Splitter(dialect, layout.header, options)
    reading = {"format": "csv", "delimiter": dialect.delimiter, "quoting": dialect.quoting, **layout.reading}
    parts = partial(splitter.parts, text, lines_above(layout, above, head))
    return RawTable(layout.header, parts, lambda: reading | {"encoding": text.encoding or "utf_8"}, layout.warnings)


def head_lines(text: Text, skipped: int = 0) -> str:
    """Enough of a file to find its dialect and header."""
    blocks = []
    for line, block in text.blocks(_HEAD_BYTES):
        blocks.append(block)
        if line + count_lines(block) > skipped + (HEAD_ROWS if len(blocks) < 8 else 10):
            break
    head = b"".join(blocks).decode().replace("\r\n", "\n").replace("\r", "\n")
    if not head.strip():
        raise no_rows()
    if len(_CONTROL.findall(head.replace("\0\0", ""))) > 1 + len(head) / 50:
        raise InvalidInput("The file is not a table; send CSV, Excel, Parquet, Arrow, JSON or ARFF.")
    return head


def lines_above(layout: Layout, above: list[int], head: str) -> int:
    return above[layout.start] if layout.start < len(above) else head.count("\n")


@dataclass(frozen=True)
class Splitter:
    dialect: Dialect
    header: list[str]
    options: TextOptions

    def parts(self, text: Text, skipped_lines: int) -> Iterator[Loader]:
        return (partial(self.load, *block) for block in self._blocks(text, skipped_lines))

    def _blocks(self, text: Text, skipped_lines: int) -> Iterator[tuple[int, bytes]]:
        """Blocks of whole rows, each with the number of its first line."""
        size = min(max(BLOCK_BYTES, len(self.header) * 2**14), 8 * BLOCK_BYTES)  # wide tables need rows too
        rest, rest_line = b"", 0
        for line, block in text.blocks(size):
            if line <= skipped_lines:
                dropped = block.splitlines(keepends=True)[: skipped_lines - line + 1]
                line, block = line + len(dropped), block[sum(map(len, dropped)) :]
            if rest:
                line, block = rest_line, rest + block
            end = self.dialect.whole_rows(block)
            block, rest = block[:end], block[end:]
            rest_line = line + count_lines(block) if rest else 0
            if len(rest) > MAX_ROW_BYTES + size:
                break
            if block:
                yield line, block
        if rest:
            raise InvalidInput(
                f"A quote opens on line {rest_line} and never closes; close it, or set `quoting` to none."
            )

    def load(self, line: int, block: bytes) -> Part:
        """The cells in a block of whole rows."""
        dialect = self.dialect
        simple = dialect.delimiter not in " +-" and not dialect.backslash
        grid = split_block(block, line, len(self.header), dialect.delimiter, dialect.quote) if simple else None
        return self._split_each(line, block) if grid is None else grid

    def _split_each(self, line: int, block: bytes) -> Part:
        width, texts, lines = len(self.header), [], list[int]()
        notes: RowNotes = {}
        for above, row in self.dialect.rows(block.decode()):
            if len(row) != width:
                keep, wording = self._judge_ragged(row, line + above) if "".join(row).strip() else (False, None)
                if wording:
                    notes.setdefault(wording, []).append(line + above)
                if not keep:
                    continue
                row = (row + [""] * width)[:width]
            texts += row
            lines.append(line + above)
        cells = pa.array(texts, pa.string())
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
        return Part([cells[column::width] for column in range(width)], lines=lambda: lines, notes=notes)

    def _judge_ragged(self, row: CellRow, line: int) -> tuple[bool, Wording | None]:
        """Whether to keep a row of the wrong length, and the warning if it needs one."""
        width, first = len(self.header), row[0].strip()
        surplus = row[width:] or self.header[len(row) :]
        if not "".join(surplus).strip() and (len(row) > width or any(self.header)):
            return True, None  # only a delimiter too many or too few at the end
        prose = width > 2 and re.search(r"[^\W\d]\S* |^[-=*_]{3}", first) and len(re.findall("[\t;,|]", first)) < 2
        if first.startswith(("# ", "```")) or (len(row) == 1 and (prose or first.startswith("#"))):
            return False, notices.NOTE_ROWS
        if self.options.ragged_rows == "skip":
            return False, notices.RAGGED_ROWS
        if self.options.ragged_rows == "pad" and len(row) < width:
            return True, notices.PADDED_ROWS
        raise InvalidInput(
            f"Line {line} has {len(row)} cell{'s' * (len(row) > 1)} where the table has {width}; fix that row, "
            f"quote cells that hold the delimiter, or set `ragged_rows` to {'pad or ' * (len(row) < width)}skip."
        )

"""How a text file separates and quotes its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from service.tables.cells import clean
from service.tables.formats.layout import HEAD_ROWS, Row
from service.tables.formats.text import MAX_ROW_BYTES
from service.tables.numerals import find_numeral

DELIMITERS = "\t;,| "

csv.field_size_limit(MAX_ROW_BYTES)


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str = '"'
    backslash: bool = False  # whether a quote inside quotes is written \" and not ""
    comment: str = ""  # starts a line that is never data

    def rows(self, text: str) -> Iterator[tuple[int, Row]]:
        """Each row, with the number of lines above it."""
        lines: Iterator[str] = io.StringIO(text, newline="\n")
        if self.comment:
            lines = ("\n" if line.lstrip().startswith(self.comment) else line for line in lines)
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
        escape = "\\" if self.backslash else None
        reader = csv.reader(
            lines, delimiter=self.delimiter, quotechar=self.quote, escapechar=escape, skipinitialspace=True
        )
        above = 0
        for row in reader:
            yield above, row
            above = reader.line_num

    def head(self, text: str, size: int = HEAD_ROWS) -> tuple[list[int], list[Row]]:
        """The first rows with their cells stripped, and the number of lines above each."""
        rows = list(islice(self.rows(text), size))
        return [above for above, _ in rows], [[clean(cell) for cell in row] for _, row in rows]

    def whole_rows(self, block: bytes) -> int:
        """How many bytes of a block are rows whose quotes all close."""
        last_quote = block.rfind(self.quote.encode())
        if last_quote < 0:
            return len(block)
        quoted = block[: block.index(b"\n", last_quote) + 1]
        if pc.match_substring_regex(pa.array([quoted], pa.binary()), f"^{self._rows_pattern('')}$")[0].as_py():
            return len(block)
        # Arrow's matcher is the faster, but cannot say where it stopped.
        match = re.match(self._rows_pattern("+").encode(), block)
        return match.end() if match else 0

    def _rows_pattern(self, greed: str) -> str:
        between, quote = f"\\x{ord(self.delimiter):02x}", self.quote
        escape, escaped = ("\\\\", r"|\\[\s\S]") if self.backslash else ("", "")
        inside = f"(?:[^{quote}{escape}]|{quote}{quote}{escaped})*{greed}"
        on_one_line = f"(?:[^{quote}{escape}\\n]|{quote}{quote}{escaped})*{greed}"
        bare = f"[^ {quote}{between}\\n][^{between}\\n]*{greed}"
        padding = "" if self.delimiter == " " else " *"
        # Text may follow a closing quote on the same line. After several lines, it shows that a quote was left open.
        trailed = f"{quote}{on_one_line}{quote}(?:[^{quote}{between}\\n][^{between}\\n]*)?"
        cell = f"{padding}(?:{bare}|{trailed}|{quote}{inside}{quote}{padding}|)"
        comment = f" *{self.comment}[^\\n]*|" if self.comment else ""
        return f"(?:(?:{comment}{cell}(?:{between}{cell})*{greed})\\n)*{greed}"


def sniff(text: str, delimiter: str | None = None) -> Dialect:
    declared = re.match(r'"?sep=([\t -!#-/:-@|])"?[,;\t]*\n', text)
    delimiter = "\t" if delimiter == "tab" else delimiter or (declared[1] if declared else None)
    candidates = [Dialect(mark) for mark in delimiter or DELIMITERS if mark in text or delimiter]
    scores = {dialect: _score(dialect, text) for dialect in candidates}
    best = max(scores, key=lambda dialect: scores[dialect], default=Dialect())
    if not delimiter and scores.get(best, 0) == 0:
        best = Dialect()
    unusual = _unusual_quoting(best.delimiter, text)
    return unusual if unusual and unusual.whole_rows(text.encode()) == len(text.encode()) else best


def _unusual_quoting(delimiter: str, text: str) -> Dialect | None:
    between = re.escape(delimiter)
    if '"' not in text:
        single_quoted = re.search(rf"(?m)(?:^|{between} ?)'[^'\n]*'(?:{between}|$)", text[: 2**12])
        return Dialect(delimiter, "'") if single_quoted else None
    escaped = re.search(rf'[^\\]\\"(?:[^"{between}\n]|"[{between}\n])', text)
    doubled = re.search(rf'\\""[^{between}\n]', text)
    return Dialect(delimiter, backslash=True) if escaped and not doubled else None


def _score(dialect: Dialect, text: str) -> float:
    """High if the rows are equally long, and their cells do not hold what looks like another delimiter."""
    rows = [row for _, row in islice(dialect.rows(text), HEAD_ROWS) if "".join(row).strip()]
    rows = [row for row in rows if not row[0].startswith(("# ", "```"))] or rows
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    if dialect.delimiter == " " and (count < 0.8 * len(rows) or (width == 2 and len(rows[0]) == 1)):
        return 0
    cells = [cell.strip() for row in [row for row in rows if len(row) == width][-10:] for cell in row[:50]]
    unsplit = sum(
        bool(re.search(r'[\t;,|"]', cell)) and dialect.delimiter not in cell and not find_numeral(cell)
        for cell in cells
    )
    return count / len(rows) * (1 - 0.6 * unsplit / len(cells)) * (0.5 if dialect.delimiter == " " else 1)

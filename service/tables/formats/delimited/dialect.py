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

from service.tables.decoding.cells import clean
from service.tables.decoding.numerals import find_numeral
from service.tables.formats.delimited.false_splits import is_one_column, refuse_cut_numbers
from service.tables.formats.layout.headers import HEAD_ROWS, CellRow
from service.tables.formats.text import MAX_ROW_BYTES

DELIMITERS = "\t;,| "
# The quote character, and whether a backslash escapes it. No table uses the unit separator as a quote.
QUOTING = {"double": ('"', False), "single": ("'", False), "backslash": ('"', True), "none": ("\x1f", False)}

_LINE_END = re.compile(rb"[\r\n]")
_R_ROW_NUMBER = re.compile(r'\n"\d+",[^"]')  # quoted although other numbers are not, it explains a short header
_MAX_PREAMBLE = 10_000
_HEAD_CELLS = 200_000


def allow_long_cells() -> None:
    """Call at the start of a process that reads CSV. `csv` has one limit for the whole process, by default 128 KiB."""
    csv.field_size_limit(MAX_ROW_BYTES)


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str = '"'
    backslash: bool = False  # whether a quote inside quotes is written \" and not ""

    @property
    def quoting(self) -> str:
        return next(name for name, marks in QUOTING.items() if marks == (self.quote, self.backslash))

    def rows(self, text: str) -> Iterator[tuple[int, CellRow]]:
        """Each row, with the number of lines above it."""
        lines: Iterator[str] = io.StringIO(text, newline="")
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
        escape = "\\" if self.backslash else None
        # Padding belongs to a cell, but `csv` finds a quote behind it only by skipping all of it.
        padded_quote = re.search(rf"(?:^|[\r\n{re.escape(self.delimiter)}]) +{self.quote}", text)
        skips = self.delimiter == " " or bool(padded_quote)
        reader = csv.reader(
            lines, delimiter=self.delimiter, quotechar=self.quote, escapechar=escape, skipinitialspace=skips
        )
        above = 0
        for row in reader:
            yield above, row
            above = reader.line_num

    def head(self, text: str, skipped: int = 0) -> tuple[list[int], list[CellRow]]:
        """The first rows with their cells stripped, and the number of lines above each."""
        lines_above, rows, counted = [], [], 0
        for above, row in islice(self.rows(text), skipped + _MAX_PREAMBLE):
            lines_above.append(above)
            rows.append([clean(cell) for cell in row])
            counted += len(rows) > skipped and _has_content(row)
            if counted == HEAD_ROWS or counted * len(row) > _HEAD_CELLS:
                break
        return lines_above, rows

    def whole_rows(self, block: bytes) -> int:
        """How many bytes of a block are rows whose quotes all close."""
        last_quote = block.rfind(self.quote.encode())
        if last_quote < 0:
            return len(block)
        line_end = _LINE_END.search(block, last_quote)
        quoted = block[: line_end.end()] if line_end else block
        if pc.match_substring_regex(pa.array([quoted], pa.binary()), f"^{self._rows_pattern('')}$")[0].as_py():
            return len(block)
        # Arrow's matcher is the faster, but cannot say where it stopped.
        match = re.match(self._rows_pattern("+").encode(), block)
        return match.end() if match else 0

    def _rows_pattern(self, greed: str) -> str:
        between, quote = f"\\x{ord(self.delimiter):02x}", self.quote
        escape, escaped = ("\\\\", r"|\\[\s\S]") if self.backslash else ("", "")
        inside = f"(?:[^{quote}{escape}]|{quote}{quote}{escaped})*{greed}"
        on_one_line = f"(?:[^{quote}{escape}\\r\\n]|{quote}{quote}{escaped})*{greed}"
        bare = f"[^ {quote}{between}\\r\\n][^{between}\\r\\n]*{greed}"
        padding = "" if self.delimiter == " " else " *"
        # Text may follow a closing quote on the same line. After several lines, it shows that a quote was left open.
        trailed = f"{quote}{on_one_line}{quote}(?:[^{quote}{between}\\r\\n][^{between}\\r\\n]*)?"
        cell = f"{padding}(?:{bare}|{trailed}|{quote}{inside}{quote}{padding}|)"
        return f"(?:{cell}(?:{between}{cell})*{greed}(?:\\r\\n?|\\n))*{greed}"


def sniff(text: str, delimiter: str | None = None, quoting: str | None = None) -> Dialect:
    declared = re.match(r'"?sep=([\t -!#-/:-@|])"?[,;\t]*\n', text)
    delimiter = "\t" if delimiter == "tab" else delimiter or (declared[1] if declared else None)
    if not delimiter:
        splits = {mark: _first_rows(Dialect(mark), text) for mark in DELIMITERS if mark in text}
        scores = {mark: score for mark, rows in splits.items() if (score := _score(mark, rows))}
        # A single column needs a delimiter that leaves its cells whole.
        unused = (mark for mark in ",;\t|" if all(len(row) == 1 for row in splits.get(mark, [])))
        delimiter = max(scores, key=lambda mark: scores[mark], default=next(unused, ","))
    dialect = Dialect(delimiter, *QUOTING[quoting or _find_quoting(delimiter, text)])
    if delimiter == "," and not _R_ROW_NUMBER.search(text):
        refuse_cut_numbers(_first_rows(dialect, text))
    return dialect


def _find_quoting(delimiter: str, text: str) -> str:
    def closes(quoting: str) -> bool:
        return Dialect(delimiter, *QUOTING[quoting]).whole_rows(text.encode()) == len(text.encode())

    between = re.escape(delimiter)
    if '"' not in text:
        single_quoted = re.search(rf"(?m)(?:^|{between} ?)'[^'\n]*'(?:{between}|$)", text[: 2**12])
        return "single" if single_quoted and closes("single") else "double"
    escaped = re.search(rf'[^\\]\\"(?:[^"{between}\n]|"[{between}\n])', text)
    if escaped and not re.search(rf'\\""[^{between}\n]', text) and closes("backslash"):
        return "backslash"
    # Tab-separated text is often written with no quoting, and then every line has all its tabs.
    even_tabs = delimiter == "\t" and len({line.count("\t") for line in text.split("\n") if line}) == 1
    return "none" if even_tabs and not closes("double") else "double"


def _has_content(row: CellRow) -> bool:
    return any(map(str.strip, row)) and not row[0].startswith(("# ", "```"))


def _first_rows(dialect: Dialect, text: str) -> list[CellRow]:
    first = (row for _, row in islice(dialect.rows(text), _MAX_PREAMBLE))
    return list(islice(filter(_has_content, first), HEAD_ROWS))


def _score(mark: str, rows: list[CellRow]) -> float:
    """High if the rows are equally long, and their cells do not hold what looks like another delimiter."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    if (mark == " " and count < 0.8 * len(rows)) or is_one_column(rows, mark):
        return 0
    cells = [cell.strip() for row in [row for row in rows if len(row) == width][-10:] for cell in row[:50]]
    unsplit = sum(bool(re.search(r'[\t;,|"]', cell)) and mark not in cell and not find_numeral(cell) for cell in cells)
    return count / len(rows) * (1 - 0.6 * unsplit / len(cells)) * (0.5 if mark == " " else 1)

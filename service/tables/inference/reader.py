"""From an uploaded file to a typed Arrow file and its profile.

Types are guessed from the first rows and checked against every cell as the file streams by. If a later cell
overturns a guess, the file is read again, so where a cell lies in the file does not change how it is read.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from service import notices
from service.notices import Notice
from service.record import Record
from service.tables.decoding.cell_arrays import spread
from service.tables.decoding.dates import write_date
from service.tables.formats.archives import unpack
from service.tables.formats.layout.headers import no_rows
from service.tables.formats.layout.non_data_rows import RowFilter
from service.tables.formats.raw import Declared, Part, RawTable, check_size, unique_names
from service.tables.formats.recognise import open_table
from service.tables.inference.clues import TypeClues
from service.tables.inference.codes import FEW_VALUES
from service.tables.inference.column_statistics import SAMPLE_SIZE, ColumnStatistics
from service.tables.inference.guesses import Guess, Habits, guess_column
from service.tables.inference.scan import Scan, scan
from service.tables.row_lists import places
from service.tables.schema import ColumnProfile, ColumnType, Profile, ReadOptions, TableLimits, unknown_column

_MAX_PASSES = 5
_MAX_WARNINGS = 50
_PREVIEW_CHARACTERS = 200


def ingest(source: Path, name: str, destination: Path, options: ReadOptions, limits: TableLimits) -> Profile:
    """Writes the table in `source` to `destination`. A refused file leaves nothing behind."""
    with TemporaryDirectory(dir=destination.parent) as folder:
        raw = open_table(unpack(source, Path(folder), limits), name, options, limits)
        check_size(limits, columns=len(raw.header))
        typed = Path(folder, "typed")
        profile = _Reader(raw, options, limits).read(typed)
        typed.replace(destination)
    return profile


class _Reader:
    def __init__(self, raw: RawTable, options: ReadOptions, limits: TableLimits) -> None:
        self.raw, self.options, self.limits = raw, options, limits
        self.rows = RowFilter(keep_footer=options.keep_footer)
        self.names = unique_names(raw.header)
        self.fixed: dict[int, ColumnType] = {i: said["type"] for i, said in raw.declared.items() if "type" in said}
        for name, kind in options.types.items():
            if name.strip() not in self.names:
                raise unknown_column(name, self.names)
            self.fixed[self.names.index(name.strip())] = kind
        self.demoted: set[int] = set()

    def read(self, destination: Path) -> Profile:
        first, parts = _peek(self.rows.parts(self.raw))
        arrays = [first.cells(i) for i in range(first.width)]
        self.typed = {i for i, cells in enumerate(arrays) if not pa.types.is_string(cells.type)}
        for i in self.typed:
            self.fixed.setdefault(i, "number" if pa.types.is_floating(arrays[i].type) else "datetime")
        columns = [guess.column for guess in self._guess([self._first_clues(cells) for cells in arrays])]
        del first, arrays
        for _ in range(_MAX_PASSES):
            result = scan(parts, columns, destination, self.limits)
            guesses = self._revise(result.by_column)
            if [guess.column for guess in guesses] == columns:
                break
            columns, parts = [guess.column for guess in guesses], self.rows.parts(self.raw)
        return self._profile(result, guesses)

    def _first_clues(self, cells: pa.Array) -> TypeClues:
        sample = spread(cells, SAMPLE_SIZE)
        return TypeClues(
            ((text, (len(cells) - cells.null_count) / len(sample)) for text in sample), self.options.gap_words
        )

    def _guess(self, clues: list[TypeClues]) -> list[Guess]:
        clues = [TypeClues([]) if i in self.typed else found for i, found in enumerate(clues)]
        kinds = [self.fixed.get(i) or ("category" if i in self.demoted else own.type()) for i, own in enumerate(clues)]
        columns = list(zip(kinds, clues, strict=True))
        habits = Habits.of(columns, self.raw.reading().get("delimiter"))
        return [
            guess_column(name, kind, own, habits, self.options, self.raw.declared.get(i, Declared()))
            for i, (name, (kind, own)) in enumerate(zip(self.names, columns, strict=True))
        ]

    def _revise(self, by_column: list[ColumnStatistics]) -> list[Guess]:
        guesses = self._guess([statistics.clues() for statistics in by_column])
        for i, (guess, statistics) in enumerate(zip(guesses, by_column, strict=True)):
            if guess.column.type != "category":
                continue
            if statistics.column.type != "category":
                self.demoted.add(i)  # every cell was tried, so a sample must not undo this
            elif not self.options.match_case and (
                spellings := statistics.column.spellings or statistics.merged_spellings()
            ):
                guess.column = guess.column.model_copy(update={"spellings": spellings})
                guess.notes.append(notices.VALUES_MERGED(column=guess.column.name))
        return guesses

    def _profile(self, result: Scan, guesses: list[Guess]) -> Profile:
        if result.preview is None:
            raise no_rows()
        reading = self.raw.reading()
        warnings = self.raw.warnings + self.raw.describe(result.notes) + self.raw.describe_encoding(self.options)
        columns: list[ColumnProfile] = []
        for i, (statistics, guess, given) in enumerate(zip(result.by_column, guesses, self.raw.header, strict=True)):
            if not given.strip() and not statistics.present:
                continue
            column = statistics.profile(may_be_text=i not in self.fixed)
            unnamed = re.fullmatch(r"|Unnamed: 0(\.\d+)?", given.strip()) and reading.get("header") is not False
            outer = not columns or bool(given) or reading["format"] in ("parquet", "arrow")
            found = {
                "row_names": bool(unnamed and outer) and _names_rows(column, result.rows),
                "row_weights": self.raw.declared.get(i, Declared()).get("row_weights", False),
                "ambiguous": bool(guess.doubt),
                "merged": bool(statistics.column.spellings),
            }
            columns.append(column.model_copy(update=found))
            if given.strip() and column.name != unique_names([given])[0]:
                warnings.append(notices.REPEATED_NAME(number=i + 1, column=column.name))
            warnings += filter(None, [guess.doubt, *guess.notes, _describe_strays(statistics)])
        if not columns:
            raise no_rows()
        if len(warnings) > _MAX_WARNINGS:
            warnings[_MAX_WARNINGS:] = [notices.MORE(count=len(warnings) - _MAX_WARNINGS)]
        preview = _preview(result.preview, columns)
        return Profile(
            rows=result.rows,
            rows_left_out=sum(len(lines) for notes in result.notes for lines in notes.values()) - _padded(result),
            columns=columns,
            warnings=warnings,
            preview=preview,
            options=Record.model_validate(self.options.model_dump(mode="json", exclude_defaults=True)),
            reading=Record.of(self.options.model_copy(update=reading | _shared_habits(columns))),
        )


def _padded(result: Scan) -> int:
    return sum(len(notes.get(notices.PADDED_ROWS, ())) for notes in result.notes)


def _names_rows(column: ColumnProfile, rows: int) -> bool:
    """The index of joined tables repeats, but not as often as a label or a count does."""
    if column.whole:
        return column.distinct > min(FEW_VALUES, rows / 4)
    return column.type != "number" and column.distinct >= 0.95 * rows


def _peek(parts: Iterator[Callable[[], Part]]) -> tuple[Part, Iterator[Callable[[], Part]]]:
    """The first part that has rows, and all the parts without loading any twice."""
    loaded = []
    for load in parts:
        loaded.append(load())
        if len(loaded[-1]):
            return loaded[-1], chain(((lambda part=part: part) for part in loaded), parts)
    raise no_rows()


def _describe_strays(statistics: ColumnStatistics) -> Notice | None:
    if not statistics.strays:
        return None
    kind, rows = (
        "number" if statistics.column.type == "number" else "date",
        places("row", statistics.stray_rows, statistics.strays),
    )
    return notices.STRAY_CELLS(column=statistics.column.name, kind=kind, places=rows)


def _shared_habits(columns: list[ColumnProfile]) -> dict[str, object]:
    """The decimal mark and date order, where all columns agree."""
    marks = {column.decimal for column in columns if column.type == "number"}
    orders = {column.date_order for column in columns if column.date_order}
    return {name: found.pop() for name, found in (("decimal", marks), ("date_order", orders)) if len(found) == 1}


def _preview(table: pa.Table, columns: list[ColumnProfile]) -> list[dict[str, float | str | None]]:
    def shown(cells: pa.ChunkedArray) -> list[float | str | None]:
        if pa.types.is_timestamp(cells.type):
            return [None if time is None else write_date(time) for time in cells.cast(pa.int64()).to_pylist()]
        return [cell[:_PREVIEW_CHARACTERS] if isinstance(cell, str) else cell for cell in cells.to_pylist()]

    cells = {column.name: shown(table[column.name]) for column in columns}
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]

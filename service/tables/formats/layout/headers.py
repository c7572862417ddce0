"""Where the table lies among the rows of a text file or a sheet."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from service import notices
from service.errors import InvalidInput
from service.notices import Notice
from service.tables.formats.layout.row_shapes import Body, CellRow, filled, is_typed, usual_width
from service.tables.formats.layout.subheaders import has_units, survey_header
from service.tables.formats.layout.titles import find_top
from service.tables.schema import ReadOptions

__all__ = ["HEAD_ROWS", "CellRow", "Layout", "filled", "find_layout", "no_rows", "place_header"]

HEAD_ROWS = 200


@dataclass
class Layout:
    header: list[str]  # one name for each cell of a row; empty where there is none
    top: int  # the index of the table's first row
    start: int  # the index of its first row of data
    warnings: list[Notice] = field(default_factory=list)

    @property
    def reading(self) -> dict[str, int | bool | None]:
        """The options that find this layout again. A true `header` would cut a header of several rows to one."""
        return {"skip_rows": self.top, "header": {0: False, 1: True}.get(self.start - self.top)}


def no_rows() -> InvalidInput:
    return InvalidInput("The file has no rows of data; send a table with a header and at least one row.")


def find_layout(rows: list[CellRow], options: ReadOptions) -> Layout:
    """Finds the header, if there is one, among the first rows. Their cells are stripped."""
    skipped = options.skip_rows or 0
    indices = [i for i in range(skipped, len(rows)) if any(rows[i])]
    if not indices:
        raise no_rows()
    body = Body([rows[i] for i in indices])
    top = indices[0] if options.skip_rows is not None else find_top(rows, indices, body)
    named = options.header
    if named is None:
        named = body.is_header(rows[top], [rows[i] for i in indices if i > top]) or bool(survey_header(rows, top))
    if not named:
        layout = Layout([""] * body.width, top, top)
    elif options.header and options.skip_rows is not None:  # the user has said which row it is
        layout = _one_row_header(rows, top)
    else:
        layout = _whole_header(rows, top, f"set `header` to true and `skip_rows` to {top}")
    if options.skip_rows is None and top > indices[0]:
        layout.warnings.append(notices.ROWS_ABOVE_TABLE(row=top + 1))
    if options.header is None and not named:
        layout.warnings.append(notices.NO_HEADER())
    if options.header is None and named and body.numbers(rows[top]) >= max(body.words(rows[top]), 1):
        layout.warnings.append(notices.NUMERIC_HEADER())
    return layout


def place_header(rows: list[CellRow], top: int) -> Layout:
    """The layout under a known header. Its warnings name no option, since the sender of a body may have none."""
    return _whole_header(rows, top, "put an empty line under the header")


def _whole_header(rows: list[CellRow], top: int, remedy: str) -> Layout:
    """The header with the rows under it that belong to it. `remedy` tells the user how to keep those as data."""
    layout = _one_row_header(rows, top)
    aligned = [*rows[:top], layout.header, *rows[top + 1 :]]
    if survey := survey_header(aligned, top):
        layout.header, count = survey
        layout.start += count
        wording = notices.SECOND_HEADER_ROW if count == 1 else notices.THREE_HEADER_ROWS
        layout.warnings.append(wording(remedy=remedy))
    elif has_units(rows, top):
        layout.start += 1
        layout.warnings.append(notices.UNITS_ROW(remedy=remedy))
    return layout


def _one_row_header(rows: list[CellRow], top: int) -> Layout:
    """The row at `top`, made as wide as the rows below."""
    header, below = list(rows[top]), [row for row in rows[top + 1 :] if filled(row) > 1]
    layout = Layout(header, top, top + 1)
    width = usual_width(below) if below else len(header)
    if width > len(header) and not any(any(row[len(header) :]) for row in below):
        header += [""] * (width - len(header))
    elif width == len(header) + 1 > 2 and _lacks_first_name(header, below):
        header.insert(0, "")
        are_distinct = len({row[0] for row in below}) == len(below) > 1
        layout.warnings.append(notices.ROW_NAMES() if are_distinct else notices.SHORT_HEADER())
    elif not any(header[width:]):
        del header[width:]
    return layout


def _lacks_first_name(header: Sequence[str], below: list[CellRow]) -> bool:
    """Whether the header is one name short, and it is not just that some cells hold the delimiter."""
    if len(below) == 1:
        return not is_typed(below[0][0]) and all(map(is_typed, below[0][1:]))
    return 10 * sum(len(row) == len(header) for row in below) < len(below)

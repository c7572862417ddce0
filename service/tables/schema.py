"""What a table is said to hold, and the options and limits that govern reading it."""

import json
from contextlib import suppress
from difflib import get_close_matches
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from service.errors import InvalidInput
from service.notices import Notice
from service.record import Record

ColumnType = Literal["number", "category", "datetime", "text"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

MAX_CLASSES = 100
MAX_VALUES_SHOWN = 50


class Column(BaseModel):
    """A column's name and type, and all that is needed to read one of its cells."""

    model_config = ConfigDict(frozen=True, json_schema_extra={"examples": [{"name": "amount", "type": "number"}]})

    name: str = Field(description="The name in the header, without surrounding spaces.")
    type: ColumnType = Field(description="What the cells hold.")
    decimal: DecimalMark = Field(default=".", description="The decimal mark of a number column.")
    grouped: bool = Field(default=False, description="Whether the other mark separates thousands, as in `1,234.5`.")
    delimiter: str | None = Field(default=None, description="For decimal commas, the delimiter of their file.")
    unit: str = Field(
        default="", description="The sign or unit beside the numbers, or `h:mm:ss` or `m:ss` for times read as seconds."
    )
    shares: bool = Field(default=False, description="Whether the numbers are fractions, so that `5%` means 0.05.")
    date_order: DateOrder | None = Field(default=None, description="How a date such as `01/02/03` is read.")
    first_year: int | None = Field(default=None, description="The earliest year that two digits mean.")
    gap_words: tuple[str, ...] = Field(default=(), description="Words that mean a missing value, beside the usual.")
    kept_words: tuple[str, ...] = Field(default=(), description="Words such as `NA` that are real values here.")
    spellings: tuple[str, ...] = Field(
        default=(), description=f"Each value as the file spells it, in order, if there are at most {MAX_CLASSES}."
    )


class ColumnProfile(Column):
    """A column, and a summary of its cells."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"name": "fraud", "type": "category", "missing": 0, "distinct": 2, "values": {"no": 4950, "yes": 50}}
            ]
        }
    )

    missing: int = Field(description="How many cells are missing.")
    distinct: int = Field(description="How many different values there are: exact to 8,192, then within about 2%.")
    values: dict[str, int] | None = Field(
        default=None, description=f"The count of each value, if there are at most {MAX_VALUES_SHOWN}."
    )
    top: list[str] | None = Field(default=None, description="The commonest values of a category column.")
    minimum: float | str | None = Field(default=None, description="The lowest number or the earliest time.")
    maximum: float | str | None = Field(default=None, description="The highest number or the latest time.")
    whole: bool = Field(default=False, description="Whether this is a number column without fractions or limits.")
    row_names: bool = Field(default=False, description="Whether this is the unnamed index that R and pandas write.")
    row_weights: bool = Field(default=False, description="Whether this holds the weights of an ARFF file's rows.")
    merged: bool = Field(default=False, description="Whether values that differ in case or spacing were made one.")
    ambiguous: bool = Field(default=False, description="Whether nothing settled the decimal mark or the date order.")

    def column(self) -> Column:
        return Column.model_validate(self.__dict__)


class CellOptions(BaseModel):
    """How numbers, dates and missing values are written, in any format."""

    model_config = ConfigDict(frozen=True)

    decimal: DecimalMark | None = Field(default=None, description="The decimal mark, which settles `1,234`.")
    date_order: DateOrder | None = Field(default=None, description="The order of day, month and year in `01/02/03`.")
    first_year: int | None = Field(
        default=None, ge=1, le=9900, description="The earliest year that two digits mean: with 1930, `29` is 2029."
    )
    gap_words: list[str] = Field(default=[], max_length=100, description="More words that mean a missing value.")

    @field_validator("gap_words", mode="before")
    @classmethod
    def _from_json(cls, words: object) -> object:
        """A query may repeat the option for each word, or give one JSON list, as an upload does."""
        with suppress(ValueError, RecursionError):
            if isinstance(words, list) and len(words) == 1 and str(words[0]).startswith('["'):
                return json.loads(str(words[0]))
        return words


class TextOptions(CellOptions):
    """Those, and how delimited text is laid out."""

    encoding: str | None = Field(default=None, max_length=40, description="The text encoding, such as `cp1250`.")
    delimiter: str | None = Field(
        default=None, pattern=r"^([\t -!#-/:-@\[-`{-~]|tab)$", description="The character between cells, or `tab`."
    )
    quoting: Literal["double", "single", "backslash", "none"] | None = Field(
        default=None, description="How cells are quoted. `backslash` is double quotes with `\\` as the escape."
    )
    skip_rows: int | None = Field(default=None, ge=0, le=1_000_000, description="How many rows lie above the table.")
    header: bool | None = Field(default=None, description="Whether the table's first row holds the column names.")
    keep_footer: bool = Field(default=False, description="Keep last rows that look like a total or a note.")
    ragged_rows: Literal["refuse", "pad", "skip"] = Field(
        default="refuse", description="What to do with a row of too few or too many cells. `pad` fills short rows."
    )


class ReadOptions(TextOptions):
    """Overrides for the guesses made in reading a file. Whatever is left out is guessed."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"types": {"zip": "category"}}]})

    format: Literal["csv", "excel", "parquet", "arrow", "json", "arff"] | None = Field(
        default=None, description="The file's format. `json` covers JSON Lines, and `arff` covers KEEL."
    )
    sheet: str | None = Field(default=None, description="The name of the workbook's sheet that holds the table.")
    types: dict[str, ColumnType] = Field(default={}, description="The type of each column named here.")
    kept_words: list[str] = Field(default=[], max_length=100, description="Words such as `NA` to keep as categories.")
    match_case: bool = Field(default=False, description="Keep categories apart that differ only in case or spacing.")


class TableLimits(BaseModel):
    """The largest table that is read."""

    unpacked_bytes: int = 16 * 2**30
    rows: int = 100_000_000
    columns: int = 20_000


NO_OPTIONS = TextOptions()
NO_LIMITS = TableLimits(unpacked_bytes=2**63, rows=2**63, columns=2**63)  # for a file that has passed them before


class Profile(BaseModel):
    """A table as it was read."""

    rows: int = Field(description="How many rows of data there are.", examples=[5000])
    rows_left_out: int = Field(default=0, description="How many more were left out, such as totals and empty rows.")
    columns: list[ColumnProfile] = Field(description="The columns, in the file's order.")
    warnings: list[Notice] = Field(default=[], description="What was left out, merged or guessed without proof.")
    preview: list[dict[str, float | str | None]] = Field(
        default=[], description="The first rows, as typed.", examples=[[{"amount": 12.5, "fraud": "no"}]]
    )
    options: Record = Field(
        default_factory=Record, examples=[{"types": {"zip": "category"}}], description="The options that were set."
    )
    reading: Record = Field(
        default_factory=Record,
        examples=[{"format": "csv", "delimiter": ","}],
        description="How the file was read. Each field is also an option of the upload.",
    )

    def find(self, name: str) -> ColumnProfile:
        columns = {column.name: column for column in self.columns}
        if found := columns.get(name) or columns.get(name.strip()):
            return found
        raise unknown_column(name, list(columns))


def unknown_column(name: str, names: list[str]) -> InvalidInput:
    folded = {known.casefold(): known for known in names}
    close = get_close_matches(name.casefold(), folded, n=1)
    remedy = f"did you mean '{folded[close[0]]}'?" if close else "use one of the names in its profile."
    return InvalidInput(f"The table has no column '{name}'; {remedy}")

"""Random tables, written in random dialects by Python's own `csv`, come back exactly by every path."""

import csv
import io
import random
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.tables import Column, parse_csv, parse_records
from service.tables.formats.delimited import splitter as delimited

WORDS = ["red", "New York", "Köln", 'say "hi"', "a,b;c", "two\nlines", "007", "None", "it's", "€", "x|y\tz"]
DATE_FORMATS = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %b %Y %X"]

dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "decimal_comma": st.booleans(),
        "money": st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:,.2f} €", "{:.2f}%"]),
        "date": st.sampled_from(DATE_FORMATS),
        "missing": st.sampled_from(["", " ", "NA", "?", "N/A", "NULL"]),
        "padding": st.sampled_from(["", " "]),
        "title": st.sampled_from([[], [["Payments in May"], []], [["# exported"]]]),
    }
)


def random_column(kind, rows, rng):
    """The first value settles the column's decimal mark or date order."""
    first, draw = {
        "float": (0.5, lambda: rng.gauss(0, 1) * 10 ** rng.choice([0, 0, 3, -7, 30])),
        "integer": (7, lambda: rng.randint(-(10 ** rng.randint(0, 15)), 10 ** rng.randint(0, 15))),
        "money": (1234.5, lambda: rng.randint(-(10**8), 10**8) / 100),
        "date": (datetime(2024, 1, 31), lambda: datetime(1990, 1, 1) + timedelta(seconds=rng.randrange(2 * 10**9))),
        "word": ("red", lambda: rng.choice(WORDS)),
    }[kind]
    return [first] + [None if rng.random() < 0.1 else draw() for _ in range(rows - 1)]


def spell(value, kind, dialect):
    if value is None:
        return dialect["missing"]
    if kind == "word":
        return value
    if kind == "date":
        return value.strftime(dialect["date"])
    text = dialect["money"].format(value) if kind == "money" else repr(value)
    return text.translate(str.maketrans(".,", ",.")) if dialect["decimal_comma"] else text


def write(table, dialect):
    columns = [[name, *(spell(value, name[:-1], dialect) for value in values)] for name, values in table.items()]
    rows = [[dialect["padding"] + cell for cell in row] for row in zip(*columns, strict=True)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=dialect["delimiter"], quoting=dialect["quoting"], lineterminator="\n")
    writer.writerows(dialect["title"] + rows)
    return text.getvalue().replace("\n", dialect["line_end"]).encode(dialect["encoding"])


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(["float", "integer", "money", "date", "word"]), min_size=1, max_size=5))
    rows, rng = draw(st.sampled_from([1, 2, 9, 60, 400])), random.Random(draw(st.integers(0, 2**32)))
    table = {f"{kind}{i}": random_column(kind, rows, rng) for i, kind in enumerate(kinds)}
    return table | {"word9": [rng.choice(["yes", "no"]) for _ in range(rows)]}


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(tables(), dialects, dialects)
def test_a_table_comes_back_from_any_dialect_by_every_path(read, table, uploaded_as, predicted_as):
    predicted_as["money"] = uploaded_as["money"]  # another currency would be refused
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", 512)
        upload, other = read(write(table, uploaded_as)), read(write(table, predicted_as))
        assert upload.cells == table
        assert parse_csv(write(table, predicted_as), upload.columns).table.to_pydict() == table
    assert other.under(upload.columns)[0] == table

    for as_json in (
        lambda value, name: value.isoformat() if isinstance(value, datetime) else value,
        lambda value, name: spell(value, name[:-1], uploaded_as),
    ):
        cells = {name: [as_json(value, name) for value in values] for name, values in table.items()}
        rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        assert parse_records(rows, upload.columns).table.to_pydict() == table


def test_every_number_is_rounded_as_python_rounds_it():
    rng = random.Random(0)
    texts = ["-0.0", "9007199254740992.5", "4503599627370496.5", "0.99999999999999999", "1e22", "1e23", "5e-324"]
    for _ in range(30_000):
        digits = str(rng.randrange(10 ** rng.randint(1, 21)))
        point = rng.randint(0, len(digits))
        exponent = rng.choice(["", "", "", f"e{rng.randint(-30, 30)}"])
        texts.append(f"{rng.choice(['', '-'])}{digits[:point] or 0}.{digits[point:] or 0}{exponent}")
    for cells in (texts[:6] + texts[7:], texts):  # without and with a cell that the kernel leaves to Arrow
        body = "x,y\n" + "".join(f"{text},1\n" for text in cells)
        numbers = parse_csv(body.encode(), [Column(name="x", type="number")]).table["x"].to_pylist()
        assert [number.hex() for number in numbers] == [float(text).hex() for text in cells]

"""Every quicker way to decode cells gives what `read_cell` does."""

import csv
import io
import random
from dataclasses import replace

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import InvalidInput
from service.model.encoding import as_numbers
from service.tables import Column, parse_csv, parse_records
from service.tables.decoding.cell_arrays import ARROW_TYPES, convert
from service.tables.decoding.cells import read_cell
from service.tables.lone_cells import read_alone

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)

numbers = st.builds(
    Column,
    name=st.just("x"),
    type=st.just("number"),
    decimal=st.sampled_from(".,"),
    grouped=st.booleans(),
    unit=st.sampled_from(["", "", "%", "h:mm:ss"]),
    shares=st.booleans(),
    gap_words=st.sampled_from([(), (), ("-999", "tbd"), (">600",)]),
)
dates = st.builds(
    Column,
    name=st.just("x"),
    type=st.just("datetime"),
    date_order=st.sampled_from([None, "dmy", "mdy"]),
    first_year=st.sampled_from([None, 1930]),
)
categories = st.builds(
    Column,
    name=st.just("x"),
    type=st.just("category"),
    spellings=st.sampled_from([(), ("007", "DE", "NA", "Yes"), ("250.1", "250.10", "a b")]),
    kept_words=st.sampled_from([(), ("NA",)]),
    gap_words=st.sampled_from([(), ("DE",)]),
)
NUMBERS = "1|-0|1.5|1,5|1.234|1,234|0.125|1.234e2|1234.567|-999|-999.0|007|5%|>600|9:30|tbd|1.|.5|+2|1e400|inf|1 000| 3"
ISO_DATES = "2024-01-31|2024-01-31T09:30:00|2024-01-31 09:30|2024-02-30|0001-01-01|2024-01-31T09|2024-01-31T09:30:00Z"
WORDS = {
    "number": [*NUMBERS.split("|"), "4 ", "-", "9007199254740993"],
    "datetime": [*ISO_DATES.split("|"), "01/02/2024", "13/02/2024", "02/13/50", "1 Feb 50", "20240131", " 2024-01-31"],
    "category": ["DE", "de", " DE", "7", "7.0", "007", "250.1", "250.10", "a b", "a  b", "true", "Köln", "x\r\ny"],
}


@st.composite
def cases(draw):
    column = draw(numbers | dates | categories)
    usual = st.sampled_from([*WORDS[column.type], "", " ", "NA", "?"])
    texts = draw(st.lists(usual | st.text("0123456789.,-+eE $%:<", max_size=7), min_size=1, max_size=4))
    return column, texts


def outcome(read):
    try:
        return read()
    except (ValueError, InvalidInput):
        return "refused"


@QUICK
@given(cases(), st.booleans())
def test_an_array_is_read_as_each_of_its_cells(case, varied):
    column, texts = case
    filler = {"number": "{}", "datetime": "20{:02}-01-01", "category": "w{}"}[column.type]
    texts = texts * 40 + [filler.format(i) for i in range(40 * varied)]
    converted = convert(pa.array(texts), column)
    each = [outcome(lambda text=text: read_cell(text, column)) for text in texts]
    assert converted.misfits.tolist() == [row for row, value in enumerate(each) if value == "refused"]
    assert converted.values == pa.array([None if v == "refused" else v for v in each], ARROW_TYPES[column.type])


@QUICK
@given(cases())
def test_a_csv_body_is_read_as_the_same_texts_in_json(case):
    column, texts = case
    body = io.StringIO()
    csv.writer(body, delimiter="|").writerows([["x", "y"], *([text, "0"] for text in texts)])
    as_csv = outcome(lambda: parse_csv(body.getvalue().encode(), [column]))
    assert as_csv == outcome(lambda: parse_records([{"x": text} for text in texts], [column]))


@QUICK
@given(cases(), st.sampled_from([1.234, 7, 7.0, -999, 250.1, 1e22, 10**30, True, None, float("nan"), float("inf")]))
def test_values_that_are_read_alone_are_read_so_in_a_table_with_no_warning(case, value):
    column, texts = case
    values = [value for value in [*texts, value] if outcome(lambda value=value: read_alone(value, column)) != "refused"]
    decoded = parse_records([{"x": value} for value in values], [column])
    cells = decoded.table[0].to_pylist()
    if column.type == "datetime":
        cells = [cell and seconds for cell, seconds in zip(cells, as_numbers(decoded.table[0]), strict=True)]
    assert (cells, decoded.warnings) == ([read_alone(value, column) for value in values], [])


@QUICK
@given(st.sampled_from(list(WORDS)), st.integers(0, 2**32))
def test_a_typed_table_stands_in_for_its_file_only_where_that_changes_nothing(read, kind, seed):
    rng = random.Random(seed)

    def upload(**options):
        texts = rng.sample([*WORDS[kind], "NA", "0.5", "2"], rng.randint(1, 4))
        return read("x|y\n" + "".join(f'"{text}"|0\n' for text in texts * 5), header=True, **options)

    model, dataset = outcome(lambda: upload(types={"x": kind})), outcome(upload)
    if "refused" in (model, dataset):
        return
    column, content = model.columns[0], dataset.original().enter_result.read_bytes()

    def seen(cells):
        """One unseen category is as good as another."""
        return [x if kind != "category" or x in (None, *column.spellings) else "unseen" for x in cells["x"]]

    with_more_rows = dataset.profile.model_copy(update={"rows_left_out": 1})  # which only the file could give
    found = outcome(lambda: seen(dataset.under([column])[0]))
    assert found == outcome(lambda: seen(replace(dataset, profile=with_more_rows).under([column], every_row=True)[0]))
    # A stray word that the upload reported stops a body, but not a dataset.
    assert outcome(lambda: seen(parse_csv(content, [column]).table.to_pydict())) in (found, "refused")

"""How a file is read under a model's schema, whether it is a request's body or a stored dataset."""

from dataclasses import replace
from datetime import datetime

import pytest

from service.errors import InvalidInput
from service.tables import TextOptions, parse_csv

POINTS, COMMAS = "x,z\n0.5,0.5\n", "x;z\n1.234,5;0,5\n"
DAY_FIRST, ISO = "x,z\n31/01/2024,31/01/2024\n", "x,z\n2024-01-31,2024-01-31\n"
GRADES = ["1", "2", "3", "4", "4+"]


@pytest.fixture(params=["body", "dataset"])
def decode(request, read):
    def decode(training, content, **options):
        columns = read(training).columns
        if request.param == "dataset":
            return read(content, **options).under(columns, every_row=True)
        decoded = parse_csv(content.encode(), columns, TextOptions(**options))
        return decoded.table.to_pydict(), " ".join(decoded.warnings)

    return decode


@pytest.mark.parametrize(
    ("training", "content", "x", "said"),
    [
        (POINTS, 'x,z\n1.234,2\n7,"1,5"\n', [1.234, 7], "decimal commas, unlike the training data: column 'z'"),
        (POINTS, 'x,z\n1.234,2\n"1,5",7\n', [1234, 1.5], "decimal commas, unlike the training data: column 'x'"),
        (POINTS, "x;z\n1,234;2\n", [1.234], "decimal commas"),
        (POINTS, 'x,z\n"1,234",2\n', [1234], ""),
        (POINTS, "x;z\n1.234;2\n", [1.234], ""),
        (COMMAS, "x;z\n1.234;2\n", [1234], ""),
        (COMMAS, "x,z\n1.234,2\n", [1.234], "decimal points"),
        ('x,z\n"1.234,5",2\n', "x,z\n1.234,2\n", [1234], ""),
        ("x;z\n1,234.5;2\n", "x;z\n1,234;2\n", [1234], ""),
        ("x,z\n12.5,2\n", "x,z\n12%,2\n", [12], "was read as 12"),
        (DAY_FIRST, "x,z\n05/02/2024,2024-01-01\n", [datetime(2024, 2, 5)], ""),
        (DAY_FIRST, "x,z\n05/02/2024,\n05/13/2024,\n", [datetime(2024, 5, 2), datetime(2024, 5, 13)], "month first"),
        (ISO, "x,z\n05.02.2024,\n", [datetime(2024, 2, 5)], "day first"),
        ("x,z\nNA,1\nEU,2\n", "x,z\nNA,1\n", ["NA"], ""),
        ("x,z\nV57,1\n250.1,2\n250.10,3\n", "x,z\n250.10,1\n250.1,1\n", ["250.10", "250.1"], ""),
        ("x,z\n2,1\n4.0,1\n5more,1\n", "Z,X\n1,2\n1,4\n", ["2", "4.0"], ""),
        ("x,z\n4,1\n4+,1\n", "x,z\n" + "".join(f"{x},1\n" for x in GRADES), GRADES, ""),
        (ISO, "x,z\n20240301,\n", [datetime(2024, 3, 1)], ""),
    ],
)
def test_a_column_is_read_as_in_training_unless_it_shows_otherwise(decode, training, content, x, said):
    cells, warnings = decode(training, content)
    assert cells["x"] == x
    assert said in warnings if said else not warnings


@pytest.mark.parametrize(
    ("training", "content", "option", "value", "first"),
    [
        (POINTS, "x|z\n1,234|2\n", "decimal", ",", 1.234),
        (POINTS, "x;z\n1.234;0,5\n", "decimal", ",", 1234),
        (ISO, "x,z\n05/02/2024,\n", "date_order", "dmy", datetime(2024, 2, 5)),
        (DAY_FIRST, "x,z\n05/02/2024,05/13/2024\n", "date_order", "mdy", datetime(2024, 5, 2)),
        (DAY_FIRST, "x,z\n05/02/2024,\n05/13/2024,\n13/05/2024,\n", "date_order", "dmy", datetime(2024, 2, 5)),
        (POINTS, "x,z\n1,1\n" + "tbd,2\n" * 5, "gap_words", ["tbd"], 1),
        (POINTS, "x,z\n1,2\n1,2\n1,2,3\n", "ragged_rows", "skip", 1),
        (POINTS, 'x,z,note\n1,2,"a\n' + "1,2,b\n" * 3, "quoting", "none", 1),
    ],
)
def test_a_refusal_names_an_option_that_lifts_it(decode, training, content, option, value, first):
    with pytest.raises(InvalidInput, match=f"`{option}`"):
        decode(training, content)
    assert decode(training, content, **{option: value})[0]["x"][0] == first


def test_the_last_cell_of_a_long_file_settles_how_its_first_is_read(decode, small_blocks):
    assert decode(POINTS, "x|z\n" + "1,234|1\n" * 1000 + "0,5|1\n")[0]["x"][0] == 1.234


@pytest.mark.parametrize(
    ("last", "scored"),
    [
        ("9,average,2", True),
        (",average,2", True),
        ("\nC 17,,", True),
        ("id: 9,,", True),
        ("# 9,,", True),
        ("Total,,4", True),
        (",,Total", False),
        ("Total,,4 kg", False),
        ("\nSource: the annual report,,", False),
    ],
)
def test_a_last_row_that_the_model_can_read_is_scored(decode, last, scored):
    cells, warnings = decode("rating,amount\ngood,1\npoor,2\n", f"id,rating,amount\n1,good,1\n2,poor,3\n{last}\n")
    assert len(cells["amount"]) == 2 + scored
    assert scored or "footnote" in warnings


def test_a_stray_word_of_a_dataset_stays_missing_with_a_warning(read):
    dataset = read("x,z\n" + "".join(f"{i}.5,1\n" for i in range(50)) + "ask,1\n")
    cells, warnings = dataset.under(read(POINTS).columns)
    assert (cells["x"][-2:], "scored as missing" in warnings) == ([49.5, None], True)


def test_a_dataset_without_its_file_is_decoded_from_its_typed_table(read):
    model = read("doors,used,day\n2,0.1,2024-01-31\n4.0,0.9,2024-02-01\n5more,0.5,2024-02-01\n").columns
    dataset = replace(read("Day,DOORS,used\n20240301,2,0.7%\n20240302,4,95%\n"), original=None)
    expected = {"doors": ["2", "4.0"], "used": [0.007, 0.95], "day": [datetime(2024, 3, 1), datetime(2024, 3, 2)]}
    assert dataset.under(model)[0] == expected


def test_a_dataset_without_its_file_is_refused_where_typing_lost_the_cells(read):
    dataset, model = read("x,z\n01/02/2024,\n"), read(DAY_FIRST).columns
    with pytest.raises(InvalidInput, match="upload the file again"):
        replace(dataset, original=None).under(model)
    assert dataset.under(model)[0]["x"] == [datetime(2024, 2, 1)]


@pytest.mark.parametrize("more", ["", "2,5;1\n"])
def test_a_word_for_a_missing_value_proves_no_decimal_mark(decode, more):
    cells, warnings = decode(COMMAS, f"x;z\n1.234;1\n-9.9;1\n{more}", gap_words=["-9.9"])
    assert (cells["x"][:2], warnings) == ([1234, None], "")


def test_a_last_row_with_only_a_long_category_is_no_footnote(decode):
    cells, _ = decode("x,a,b\ngood,1,2\nnot at all,2,3\n", "x,a,b\ngood,1,2\n,,\nnot at all,,\n")
    assert cells["x"] == ["good", "not at all"]

from datetime import datetime

import pytest

from service.errors import InvalidInput
from service.tables import read_labels

MANY = [f"{i}.25" for i in range(3000)]


def table(cells, delimiter=";"):
    return f"x{delimiter}y\n" + "".join(f"{cell}{delimiter}{'ab'[i % 2]}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12", "7"],
        ["None", "Mild", "Severe"],
        ["None", "1"],
        ["Yes", "No"],
        ["NA", "EU", "DE"],
        ["9007199254740993", "9007199254740992"],
        ["2", "3", "4", "5more"],
        ["3G", "4G", "5G"],
        ["1.2.3", "1.2.10"],
        ["AA", "Aa", "aa"],
    ],
    ids=" ".join,
)
def test_a_category_that_looks_like_something_else_stays_as_spelled(read, cells):
    result = read(table(cells * 5))
    assert result.cells["x"] == cells * 5
    assert result.profile.find("x").values == dict.fromkeys(cells, 5)


def test_timestamps_in_nanoseconds_are_numbers(read):
    nanoseconds = [1_700_000_000 * 10**9 + 1000 * step for step in range(40)]
    result = read(table(list(map(str, nanoseconds))))
    assert result.cells["x"] == list(map(float, nanoseconds))
    assert result.profile.find("x").distinct == 40


def test_a_rare_word_among_two_numbers_is_a_class(read):
    assert read(table(["0"] * 900 + ["1"] * 95 + ["other"] * 5)).profile.find("x").values["other"] == 5


def test_stray_words_become_missing_values_and_their_rows_are_named(read):
    result = read(table([*MANY[:40], "ask Bob", *MANY[40:80], "tbd"]))
    assert result.profile.find("x").missing == 2
    assert "rows 41, 82" in result.warnings
    assert "Bob" not in result.warnings


def test_stray_words_do_not_make_categories_of_a_column_that_is_mostly_zeros(read):
    cells = [str(i) if i % 100 == 0 else "0" for i in range(40_000)]
    assert read(table(cells + ["tbd"] * 9)).profile.find("x").type == "number"


@pytest.mark.parametrize(
    ("early", "late", "first", "last"),
    [
        (["1", "2"] * 1500, ["1.5"], 1, 1.5),
        (["1", "2"] * 1500, ["01"], "1", "01"),
        (list(map(str, range(3000))), ["12345678901234567891"], "0", "12345678901234567891"),
        ([f"1,{i % 900 + 100}" for i in range(3000)], ["1,234.5"], 1100, 1234.5),
        ([f"1.{i % 900 + 100}" for i in range(3000)], ["1.234,5"], 1100, 1234.5),
        ([""] * 3000, ["red"], None, "red"),
        ([""] * 3000, ["2024-01-31"], None, datetime(2024, 1, 31)),
        (["01/02/2024"] * 3000, ["01/13/2024"], datetime(2024, 1, 2), datetime(2024, 1, 13)),
        (MANY, [f"w{i}" for i in range(3000)], "0.25", "w2999"),
        (["refused"] * 1000, MANY, None, 2999.25),
        (["yes", "no"] * 1500, [" YES"], "yes", "yes"),
    ],
    ids=lambda value: str(value[-1] if isinstance(value, list) else ""),
)
def test_a_late_cell_overturns_the_first_guess(read, small_blocks, early, late, first, last):
    cells = read(table(early + late)).cells["x"]
    assert (cells[0], cells[-1], len(cells)) == (first, last, len(early + late))


def test_other_columns_settle_a_doubtful_mark(read):
    assert read("a;b\n1,5;1,234\n2,5;2,345\n").cells["b"] == [1.234, 2.345]
    assert read('a,b\n1.5,"1,234"\n2.5,"2,345"\n').cells["b"] == [1234, 2345]


@pytest.mark.parametrize(
    ("cells", "option", "guessed", "overridden"),
    [
        (["1,234", "2,345"], {"decimal": "."}, 1.234, 1234),
        (["01/02/2024", "03/04/2024"], {"date_order": "mdy"}, datetime(2024, 2, 1), datetime(2024, 1, 2)),
        (["24-01-15", "24-02-03"], {"date_order": "dmy"}, datetime(2024, 1, 15), datetime(2015, 1, 24)),
    ],
)
def test_a_guess_without_proof_is_reported_and_can_be_overridden(read, cells, option, guessed, overridden):
    guess, told = read(table(cells)), read(table(cells), **option)
    assert (guess.cells["x"][0], told.cells["x"][0]) == (guessed, overridden)
    assert f"`{next(iter(option))}`" in guess.warnings
    assert not told.warnings


def test_dates_in_both_orders_are_refused(read):
    with pytest.raises(InvalidInput, match="date_order"):
        read(table(["13/01/2024", "01/13/2024"]))


def test_mixed_units_are_not_read_as_one(read):
    assert read(table([f"{i} {unit}" for i in range(30) for unit in ("g", "kg")])).profile.find("x").type != "number"


def test_types_and_gap_words_can_be_given(read):
    content = "zip,code,x\n10001,007,-999\n90210,012,1.5\n10001,007,-999.0\n"
    result = read(content, types={"zip": "category", "code": "number"}, gap_words=["-999"])
    assert result.cells == {"zip": ["10001", "90210", "10001"], "code": [7, 12, 7], "x": [None, 1.5, None]}
    with pytest.raises(InvalidInput, match="did you mean 'zip'"):
        read(content, types={"ZIP": "category"})


def test_labels_that_differ_in_case_or_spaces_are_one_class(read):
    content = table(["Yes", "No", "yes ", "Yes", "NO", "No", ""])
    merged = read(content)
    labels = read_labels(merged.table, merged.profile.find("x"))
    assert (labels.classes, labels.codes.tolist()) == (["No", "Yes"], [1, 0, 1, 1, 0, 0, -1])
    assert labels.warnings
    assert "match_case" in merged.warnings
    assert read(content, match_case=True).profile.find("x").distinct == 4


@pytest.mark.parametrize("classes", [["-1", "2", "10"], ["0.0", "1.0"], ["0,50", "1,00"], ["100000000000", "2e11"]])
def test_number_labels_are_sorted_by_value_and_spelled_as_in_the_file(read, small_blocks, classes):
    result = read(table(classes[::-1] * 5 + classes[:1] * 4000))
    labels = read_labels(result.table, result.profile.find("x"))
    assert labels.classes == classes
    assert labels.codes[0] == len(classes) - 1


def test_too_many_classes_are_refused(read):
    result = read(table([f"c{i}" for i in range(101)] * 2))
    with pytest.raises(InvalidInput, match="limit of 100 classes"):
        read_labels(result.table, result.profile.find("x"))


def test_the_profile_describes_each_column(read):
    rows = [f"{i},{1_700_000_000_000 + i},u{i},shop{i % 20_000},2024-01-{i % 28 + 1:02}\n" for i in range(60_000)]
    profile = read(",stamp,user,shop,day\n" + "".join(rows)).profile
    index, stamp, user, shop, day = profile.columns
    assert index.row_names
    assert (stamp.whole, stamp.row_names, stamp.maximum) == (True, False, 1_700_000_059_999)
    assert (user.type, shop.type, len(shop.top)) == ("text", "category", 10)
    assert (stamp.distinct, shop.distinct) == pytest.approx((60_000, 20_000), rel=0.03)
    assert (day.distinct, day.minimum, day.maximum) == (28, "2024-01-01T00:00:00", "2024-01-28T00:00:00")
    assert profile.preview[1]["user"] == "u1"

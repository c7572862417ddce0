from datetime import UTC, datetime

import pytest

from service.errors import InvalidInput
from service.model.encoding import as_numbers
from service.tables import Column, parse_records

NUMBER = Column(name="amount", type="number")
DATE = Column(name="opened", type="datetime")


def parse_cell(value, column):
    cells = parse_records([{column.name: value}], [column]).table[0]
    return as_numbers(cells)[0] if column.type == "datetime" else cells[0].as_py()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 1.5 ", 1.5),
        ("1,5", 1.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\xa0234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("1.234.567", 1234567),
        ("-$1,200.00", -1200),
        ("$(12.50)", -12.5),
        ("($12.50)", -12.5),
        ("12,50 €", 12.5),
        ("EUR 7", 7),
        ("12.5%", 12.5),
        ("20.25-", -20.25),
        ("\N{MINUS SIGN}3", -3),
        ("1,5E-3", 0.0015),
        ("N/A", None),
        ("None", None),
        ("#DIV/0!", None),
        (float("nan"), None),
    ],
)
def test_a_number_is_read_as_people_write_it(text, number):
    assert parse_cell(text, NUMBER) == number


@pytest.mark.parametrize("value", ["lots", "14.6 9", "1,2,3", "5k", "inf", "1e999", "--1", True, [1], 10**400])
def test_what_is_no_number_is_refused_without_echoing_it(value):
    with pytest.raises(InvalidInput, match="amount") as refusal:
        parse_cell(value, NUMBER)
    assert str(value) not in str(refusal.value)


def test_the_column_settles_a_mark_before_three_digits():
    assert parse_cell("1.234", NUMBER) == 1.234
    assert parse_cell("1,234", Column(name="a", type="number", decimal=",")) == 1.234
    assert parse_cell("1,234", Column(name="a", type="number", grouped=True)) == 1234
    assert parse_cell("1.234", Column(name="a", type="number", decimal=",", grouped=True)) == 1234
    with pytest.raises(InvalidInput, match="decimals or thousands"):
        parse_cell("1,234", NUMBER)


def test_a_percentage_is_a_share_where_the_training_data_held_shares():
    assert parse_cell("0.7%", Column(name="a", type="number", shares=True)) == 0.007


def test_another_currency_is_refused():
    with pytest.raises(InvalidInput, match="unit"):
        parse_cell("€5", Column(name="a", type="number", unit="$"))


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31 14:30",
        "2024-01-31T14:30:00Z",
        "2024-01-31T20:00:00+05:30",
        "2024/01/31 14:30:00.000",
        "31/01/2024 14:30",
        "1/31/2024 2:30 PM",
        "31.01.2024 14:30",
        "31-Jan-24 14:30",
        "January 31st, 2024 at 2:30 p.m.",
        "Wed, 31 Jan 2024 09:30:00 -0500",
    ],
)
def test_a_time_is_read_in_its_usual_spellings(text):
    assert parse_cell(text, DATE) == datetime(2024, 1, 31, 14, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(("value", "cause"), [("01/02/2024", "day or"), ("2023-02-29", "not a date"), (45306, "not a")])
def test_a_doubtful_or_impossible_date_is_refused(value, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_cell(value, DATE)


@pytest.mark.parametrize(
    ("spellings", "value", "category"),
    [
        (("007", "012"), 7, "007"),
        (("007", "07"), 7, "7"),
        (("1.0", "x"), 1, "1.0"),
        (("1", "x"), 1.0, "1"),
        (("No", "Yes"), True, "Yes"),
        (("FALSE", "TRUE"), False, "FALSE"),
        (("DE", "FR"), " de ", "DE"),
        (("AA", "aa"), "Aa", "Aa"),
        (("None", "Some"), "None", "None"),
        (("DE", "FR"), "JP", "JP"),
    ],
)
def test_a_value_matches_the_one_category_it_can_mean(spellings, value, category):
    assert parse_cell(value, Column(name="a", type="category", spellings=spellings)) == category

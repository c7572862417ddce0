"""Cells that look like something else: codes, limits, times of day and short years."""

from datetime import date, datetime

import pytest

from service.tables import parse_records

WHOLE = [str(number) for number in range(401, 431)]
MEASURED = [f"{number * 7.3:.1f}" for number in range(2, 80)]


@pytest.fixture
def column(read):
    def column(texts, name="x", **options):
        return read(f"{name}|y\n" + "".join(f"{text}|0\n" for text in texts), **options)

    return column


@pytest.mark.parametrize(
    "codes",
    [
        ["008.45", "038.11", "250.10", "250.1", "428.0"],
        [*(f"{code}.{code[-1]}" for code in WHOLE), "008.45"],
        [f"{code}xx" for code in WHOLE],
        [f"{code}A" for code in WHOLE],
        [*WHOLE * 5, "V57", "V58", "E888"],
        [*WHOLE, "250.01", "V57.1"],
        [*(f"85{code}" for code in WHOLE * 5), "85123A", "84406B"],
        ["1", "2", "3", ">3"] * 4,
        ["<=50K", ">50K"],
    ],
    ids=lambda codes: codes[-1],
)
def test_codes_are_categories_as_spelled(column, codes):
    assert column(codes * 2).cells["x"] == codes * 2


@pytest.mark.parametrize(
    "texts",
    [
        [f"{float(text):05.1f}" for text in MEASURED],
        [f"{text}kg" for text in MEASURED],
        [f"{text} widgets" for text in MEASURED],
        [*MEASURED, "E12", "E12"],
        [*WHOLE * 10, "E12"],
        [*WHOLE * 5, "500K", "tbd"],
    ],
    ids=lambda texts: texts[-1],
)
def test_measurements_stay_numbers(column, texts):
    assert column(texts).columns[0].type == "number"


def test_a_value_beyond_a_limit_takes_its_place_in_the_order(column):
    texts = ["<-5", "-5", "<0", "0", "< 10", "10", *MEASURED, "600", ">600", "601", "≥700", "800+"]
    table = column(texts)
    assert table.cells["x"] == sorted(set(table.cells["x"]))
    assert (table.cells["x"][-2:], table.warnings) == ([700, 800], "")


@pytest.mark.parametrize(
    ("texts", "seconds"),
    [
        (["01:43:51", "9:30", "00:00:00.25"], [6231, 34_200, 0.25]),
        (["12:05 AM", "2:30 pm", "9am"], [300, 52_200, 32_400]),
        (["26:03:00", "-0:05:00", "1 day, 2:03:00", "-1 days +23:00:00"], [93_780, -300, 93_780, -3600]),
        (["59:30", "12:00", "1:02:03"], [3570, 720, 3723]),
        (["1:30.472", "1:31", "01:02,5"], [90.472, 91, 62.5]),
        (["09:42:00Z", "14:29:00,25"], [34_920, 52_140.25]),
    ],
)
def test_times_of_day_and_durations_are_seconds(column, texts, seconds):
    table = column(texts)
    assert table.cells["x"] == seconds
    assert parse_records([{"x": texts[1]}, {"x": 5}], table.columns[:1]).table["x"].to_pylist() == [seconds[1], 5]


THIS_YEAR = date.today().year


@pytest.mark.parametrize(
    ("name", "years", "later"),
    [
        ("x", range(THIS_YEAR - 82, THIS_YEAR - 28), THIS_YEAR - 22),
        ("x", range(THIS_YEAR - 70, THIS_YEAR - 15), THIS_YEAR - 75),
        ("x", range(THIS_YEAR - 3, THIS_YEAR), THIS_YEAR + 1),
        ("expires", range(THIS_YEAR, THIS_YEAR + 12), THIS_YEAR + 15),
        ("date_of_birth", range(THIS_YEAR - 98, THIS_YEAR - 80), THIS_YEAR - 1),
    ],
)
def test_two_digit_years_get_the_century_that_fits_and_keep_it(column, name, years, later):
    table = column([f"25/06/{year % 100:02}" for year in years], name, date_order="dmy")
    assert [day.year for day in table.cells[name]] == list(years)
    decoded = parse_records([{name: f"25/06/{later % 100:02}"}], table.columns[:1])
    assert decoded.table[name].to_pylist() == [datetime(later, 6, 25)]


def test_a_guessed_century_is_shown_and_can_be_set(column):
    texts = ["25-Jun-50", "25-Jun-85"]
    assert "1950 to 1985; set `first_year`" in column(texts).warnings
    assert [day.year for day in column(texts, first_year=1800).cells["x"]] == [1850, 1885]


def test_a_model_of_full_years_puts_short_ones_among_them(column):
    columns = column(["1940-06-25", "1955-06-25", "1975-06-25"]).columns[:1]
    assert parse_records([{"x": "25 Jun 50"}], columns).table["x"].to_pylist() == [datetime(1950, 6, 25)]


@pytest.mark.parametrize(("others", "kept"), [(["eu"], "NA"), (["Other"], "NA"), (["Asia"] * 20, None)])
def test_na_stays_a_region_despite_a_slip_among_the_other_codes(column, others, kept):
    assert column(["NA", "EU", "AP"] * 10 + others).cells["x"][0] == kept

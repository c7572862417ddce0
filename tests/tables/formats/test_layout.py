import csv
import io
import random

import openpyxl
import pytest

from service.errors import InvalidInput
from service.tables import ReadOptions, parse_csv
from service.tables.formats.delimited.dialect import sniff
from service.tables.formats.layout.headers import find_layout, place_header


def layout_of(text, **options):
    return find_layout(sniff(text).head(text)[1], ReadOptions(**options))


def codes(warnings):
    return [warning.code for warning in warnings]


def sheet(text):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in csv.reader(io.StringIO(text)):
        book.active.append([int(cell) if cell.isdecimal() else cell or None for cell in row])
    book.save(file)
    return file.getvalue()


def import_ids(count):
    return ",".join(f'"{{""ImportId"":""QID{i}"",""timeZone"":""Z""}}"' for i in range(count)) + "\n"


# The header's rows, the rows of data, and the names.
SURVEYS = {
    "responses": ("id,smokes,region\n,Response,Response\n", "1,No,East\n2,Yes,West\n", ["id", "smokes", "region"]),
    "only words": ("who,pet,why\n,Response,Open-Ended Response\n", "ann,cat,soft\nbob,dog,\n", ["who", "pet", "why"]),
    "no ids": ("age,pet\nOpen-Ended Response,Response\n", "31,cat\n45,dog\n", ["age", "pet"]),
    "several options": (
        "id,Fruit?,,,Pet\n,Apple,Pear,Plum,Response\n",
        "1,Apple,,,cat\n2,,Pear,Plum,dog\n3,Apple,Pear,,cat\n",
        ["id", "Fruit? - Apple", "Fruit? - Pear", "Fruit? - Plum", "Pet"],
    ),
    "nothing but options": (
        "who,Fruit?,,,,\n,Apple,Pear,Plum,Fig,Other (please specify)\n",
        "ann,Apple,Pear,Plum,Fig,kiwi\nbob,,Pear,,,\n",
        ["who", *(f"Fruit? - {name}" for name in ["Apple", "Pear", "Plum", "Fig", "Other (please specify)"])],
    ),
    "ratings": ("id,Rate,\n,Speed,Price\n", "1,4,5\n2,3,1\n", ["id", "Rate - Speed", "Rate - Price"]),
    "import ids": (f"Q1,Q2\nAge,Pet\n{import_ids(2)}", "31,cat\n45,dog\n", ["Q1", "Q2"]),
    "import ids over words": (f"Q1,Q2\nTown,Pet\n{import_ids(2)}", "Rome,cat\nOslo,dog\n", ["Q1", "Q2"]),
    "question texts": (
        "ResponseId,Q1,Q2\nResponse ID,Do you smoke?,Your pet\n",
        "R_a,No,cat\nR_b,Yes,dog\n",
        ["ResponseId", "Q1", "Q2"],
    ),
    "units": ("site,depth,mass\n,m,kg\n", "a,1,2\nb,3,4\n", ["site", "depth", "mass"]),
}


@pytest.mark.parametrize("save", [str, sheet])
@pytest.mark.parametrize("title", ["", "Our survey\n\n"])
@pytest.mark.parametrize(("header", "rows", "names"), SURVEYS.values(), ids=SURVEYS)
def test_further_header_rows_are_left_out_until_the_advice_is_followed(read, header, rows, names, title, save):
    content, top, count = save(title + header + rows * 8), title.count("\n"), 8 * rows.count("\n")
    result = read(content)
    assert (list(result.cells), result.profile.rows) == (names, count)
    assert f"set `header` to true and `skip_rows` to {top}" in result.warnings
    assert read(content, header=True, skip_rows=top).profile.rows == count + header.count("\n") - 1


@pytest.mark.parametrize(("header", "rows", "names"), SURVEYS.values(), ids=SURVEYS)
def test_one_row_under_such_a_header_is_predicted(read, header, rows, names):
    trained = read(header + rows * 8)
    parsed = parse_csv((header + rows.splitlines()[0]).encode(), trained.columns)
    assert parsed.table.to_pylist() == trained.table.to_pylist()[:1]
    assert parsed.warnings[0].endswith("put an empty line under the header.")


@pytest.mark.parametrize(("header", "rows", "names"), SURVEYS.values(), ids=SURVEYS)
def test_a_layout_gives_the_options_that_find_it_again(header, rows, names):
    layout = layout_of(header + rows)
    again = layout_of(header + rows, **layout.reading)
    assert (again.header, again.start) == (names, header.count("\n"))


@pytest.mark.parametrize("row", [",Response,Response", ",m,kg"])
def test_an_empty_line_keeps_the_first_row_of_a_body(read, row):
    columns = read("a,b,c\nx,y,z\nu,v,w\n").columns
    assert len(parse_csv(f"a,b,c\n{row}\nx,1,2\n".encode(), columns).table) == 1
    assert len(parse_csv(f"a,b,c\n\n{row}\nx,1,2\n".encode(), columns).table) == 2


@pytest.mark.parametrize("repeats", [1, 3, 30])
@pytest.mark.parametrize(
    ("header", "first", "other"),
    [
        ("name,age,income", "Ann,unknown,refused", "Bob,31,2000"),
        ("Name,Age,Income", "anonymous,old,lots", "Bob,31,2000"),
        ("name,age,income", "Ann,n/k,n/k", "Bob,31,2000"),
        ("name,age,income", ",(blank),", "Bob,31,2000"),
        ("name,age,income", ",,lots", "Bob,31,2000"),
        ("item,size", "shirt,M", "shoe,42"),
        ("Q1,Q2", "Prefer not to say,Neither good nor bad", "Yes,Good"),
        ("Hue,Bulk,Shape", "mauve,huge,oval", "Red,Small,Round"),
        ("patient,outcome,later", "P1,Response,Response", "P2,Stable,Stable"),
        ("id,kind,note", "1,Response,", "2,Request,ok"),
        ("question,answer", "What is it?,A cat", "Name a dog,Rex"),
        ("name,name,city", "Ann,Lee,Oslo", "Bob,Ray,Rome"),
        ("name,note,", "Ann,late,twice", "Bob,,"),
        ("Team,2023,2024", "Reds,gold,silver", "Blues,bronze,bronze"),
        ("Field,Kind", "name,text", "city,word"),
        ("day,09:00,10:00", "Mon,4,7", "Tue,5,3"),
        ("site,<10,>10", "north,4,7", "south,5,3"),
        ("at,level", "09:30,<10", "10:15,12"),
    ],
)
def test_an_odd_first_row_is_data(header, first, other, repeats):
    text = f"{header}\n{first}\n" + f"{other}\n" * repeats
    for layout in layout_of(text), place_header(sniff(text).head(text)[1], 0):
        assert (layout.header, layout.top, layout.start) == (header.split(","), 0, 1)


TABLES = {
    2: ["name,city\nAnn,Oslo\nBob,Rome\n", "Product,Sold\nTea,4\nJam,7\n", "x,y\n1,2\n5,3\n"],
    3: ["Name,City,Team\nAnn,Oslo,Red\nBob,Rome,Blue\n", "shop,sold,price\nA,4,1.5\nB,7,2\n", "x,y,z\n1,5,2\n5,3,8\n"],
}
TITLES = [
    (2, "Sales in May,Sales in May\n"),
    (2, "Sales,Sales\n"),
    (2, "Sales report, March 2024\n"),
    (2, "Exported: 2024-03-01,User: ann\n"),
    (2, "Exported by,Finance\nDate,2024-03-01\n\n"),
    (3, "Sales in May,Sales in May,Sales in May\nAll shops,All shops,All shops\n"),
    (3, "Sales report, March, 2024\n"),
    (3, "Sales report, 2024, final\n"),
    (3, "Source: ledger,User: ann,Rows: 40\n"),
    (3, "Who,Details,Details\n"),
    (3, "Who,Details,\n"),
]


@pytest.mark.parametrize("repeats", [0, 10])
@pytest.mark.parametrize(("title", "table"), [(title, table) for width, title in TITLES for table in TABLES[width]])
def test_a_title_that_fills_its_row_is_left_out(title, table, repeats):
    header, rows = table.split("\n", 1)
    layout, top = layout_of(title + table + rows * repeats), title.count("\n")
    assert (layout.header, layout.top, layout.start) == (header.split(","), top, top + 1)
    assert codes(layout.warnings) == ["rows_above_table"]


@pytest.mark.parametrize("save", [str, sheet])
def test_skip_rows_brings_back_a_header_that_was_taken_for_a_title(read, save):
    content = save("Staff list,Staff list\nname,city\nAnn,Oslo\n")
    result = read(content)
    assert result.cells == {"name": ["Ann"], "city": ["Oslo"]}
    assert "set `skip_rows`" in result.warnings
    assert read(content, skip_rows=0).cells["Staff list"] == ["name", "Ann"]


def test_header_overrules_either_guess(read):
    assert "set `header`" in read("5,9\n1,2\n").warnings
    assert read("5,9\n1,2\n", header=True).cells == {"5": [1], "9": [2]}
    assert "set `header`" in read("2020,2021\n1,7\n").warnings
    assert read("2020,2021\n1,7\n", header=False).cells["column_1"] == [2020, 1]


@pytest.mark.parametrize(("mark", "widths"), [(",", [0.5, 1, 3]), ("\t", [2, 1, 3]), (";", [2, 1, 3])])
def test_a_header_one_name_short_leaves_the_first_column_unnamed(read, mark, widths):
    states = ["crack", "sound", "sound"]
    rows = "".join(f"{state},{width},7\n" for state, width in zip(states, widths, strict=True))
    content = f"width,depth\n{rows}".replace(",", mark)
    result = read(content)
    assert result.cells == {"column_1": states, "width": widths, "depth": [7, 7, 7]}
    assert codes(result.profile.warnings) == ["short_header"]
    one_row = "\n".join(content.splitlines()[:2]).encode()
    assert parse_csv(one_row, result.columns).table.to_pylist() == result.table.to_pylist()[:1]
    named = read(f"state{mark}{content}")
    assert (named.cells["state"], named.warnings) == (states, "")


def test_whole_numbers_after_the_row_numbers_of_r_are_not_cut_numbers(read):
    assert read('"x","y"\n"1",5,0\n"2",6,1\n').cells["x"] == [5, 6]


def test_one_row_with_a_cell_too_many_shifts_nothing(read):
    with pytest.raises(InvalidInput, match="Line 3 has 3 cells"):
        read("name,city\nAnn,Oslo\nLee, Bob,Rome\n")


@pytest.mark.parametrize(
    "content",
    [
        "name,price\napple,1,50\n",
        "name,price\napple,1,50\npear,2,25\n",
        "name,price\napple,1,50\napple,2,25\n",
        "name,price\n1,1,50\n2,2,25\n",
        "Prices\n\nname,price\nfig,3\napple,1,50\npear,-2,25\n",
        "name,price,note\napple,1,50,\npear,2,25,ripe\n",
        "name,price,cost\napple,1,50,0,75\npear,1.002,25,1,10\n",
    ],
)
def test_numbers_cut_by_decimal_commas_are_refused(read, content):
    with pytest.raises(InvalidInput, match="decimal commas"):
        read(content)
    with pytest.raises(InvalidInput, match="decimal commas"):
        parse_csv(content.encode(), read("name,price\napple,1.5\n").columns)


def test_each_remedy_for_cut_numbers_works(read):
    with pytest.raises(InvalidInput, match=r"such as 1,50 in two.*in quotes.*semicolons.*every column a name"):
        read("name,price\napple,1,50\npear,2,25\n")
    assert read('name,price\napple,"1,50"\npear,"2,25"\n').cells["price"] == [1.5, 2.25]
    assert read("name;price\napple;1,50\npear;2,25\n").cells["price"] == [1.5, 2.25]
    assert read("name,price,stock\napple,1,50\npear,2,25\n").cells["stock"] == [50, 25]


@pytest.mark.parametrize(
    ("rows", "values"),
    [("1,5\n2,25\n3\n", [1.5, 2.25, 3]), ("1,5\n", [1.5]), ("-1,5\n1.002,25\nNA\n", [-1.5, 1002.25, None])],
)
@pytest.mark.parametrize("name", ["amount", "net amount"])
def test_one_column_may_have_decimal_commas(read, name, rows, values):
    assert read(f"{name}\n{rows}").cells == {name: values}


def test_two_columns_of_digits_stay_two(read):
    assert read("a,b\n1,5\n2,25\n").cells == {"a": [1, 2], "b": [5, 25]}
    assert read("1,5\n2,25\n").cells == {"column_1": [1, 2], "column_2": [5, 25]}
    assert read("Title\n1,5\n2,25\n", delimiter=",").cells == {"column_1": [1, 2], "column_2": [5, 25]}


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("a b\n100 200\n300 400\n", ["a", "b"]),
        ("a b c\nx y z\n", ["a", "b", "c"]),
        ("Staff list\nname, city\nAnn, Oslo\n", ["name", "city"]),
        ("full name\nAnn Lee\nBob Ray\n", ["full name"]),
        ("first day\n5 May 2024\n6 May 2024\n7 May 2024\n8 May 2024\n", ["first day"]),
        ("Title\n\namount\n1\n2\n", ["amount"]),
    ],
)
def test_spaces_and_commas_of_prose_split_only_a_table(text, header):
    assert layout_of(text).header == header


NAMES = ["id", "Name", "home city", "Amount", "x1", "Q2", "created_at", "Weight (kg)", "Status", "y", "Sales 2024"]
VALUES = [
    ["yes", "no"],
    ["Oslo", "New York", "Rio de Janeiro", "Rome"],
    ["Lee, Ann", "Ray, Bob", "Cher"],
    ["S", "M", "L", "m", "g"],
    ["Response", "No response", "Is it so?", "see the report"],
    ["0", "1", "2", "3", "2020", "2021"],
    ["1.5", "-20.25", "300", "1e-3"],
    ["4", "17", "250", "31", "unknown", "8", "lots"],
    ["70 kg", "82 kg"],
    ["V57", "428", "008.45", "860xx", "12E3"],
    ["2024-01-31", "2023-12-01"],
    ["31/01/2024 09:30", "01/12/2023 17:45"],
    ["09:30", "17:45"],
    ["<10", "12", ">600"],
]


def random_slice(rng):
    width, mark = rng.randint(1, 6), rng.choice(",;\t|")
    pools = rng.choice([VALUES, VALUES, VALUES[:5], VALUES[5:8]] + [[*VALUES, ["1,5", "2,25", "3"]]] * (mark != ","))
    columns, gaps = rng.choices(pools, k=width), rng.choice([0, 0, 0.2, 0.6])
    rows = [
        [rng.choice(["", "", "NA", "?"]) if rng.random() < gaps else rng.choice(column) for column in columns]
        for _ in range(rng.choice([1, 1, 2, 2, 3, 5, 10, 30]))
    ]
    table, file = [rng.sample(NAMES, width), *rows], io.StringIO()
    csv.writer(file, delimiter=mark, lineterminator="\n").writerows(table)
    return table, file.getvalue()


def test_any_slice_of_a_clean_table_is_found_with_its_header_and_all_its_rows():
    rng = random.Random(0)
    for _ in range(1500):
        table, text = random_slice(rng)
        rows = sniff(text).head(text)[1]
        assert rows == table, text
        for layout in find_layout(rows, ReadOptions()), place_header(rows, 0):
            assert (layout.header, layout.top, layout.start) == (table[0], 0, 1), text

import random
from datetime import datetime, timedelta

import pytest

from service.errors import InvalidInput
from service.tables import ReadOptions, TableLimits, parse_records
from service.tables.formats.arff import arff_file as arff
from service.tables.formats.recognise import open_table
from tests.helpers import QUICK

PAIR = "@relation r\n@attribute n numeric\n@attribute c {a,b}\n@data\n"  # the first row is on line 5


def arff_file(rows, **attributes):
    return "@relation r\n" + "".join(f"@attribute {n} {kind}\n" for n, kind in attributes.items()) + f"@data\n{rows}\n"


@pytest.fixture
def parts(tmp_path):
    def parts(content):
        (path := tmp_path / "table").write_bytes(content.encode())
        return [load() for load in open_table(path, "table", ReadOptions(), TableLimits()).parts()]

    return parts


@pytest.fixture
def small_blocks(monkeypatch):
    blocks = arff.Text.blocks
    monkeypatch.setattr(arff.Text, "blocks", lambda text, size: blocks(text, 100))


@pytest.mark.parametrize(
    ("pattern", "text", "time"),
    [
        ("", "2024-01-31T09:30:05", "2024-01-31 09:30:05"),
        ("", "2024-01-31", "2024-01-31"),
        ("yyyy-MM-dd % the day", "0001-01-01", "0001-01-01"),
        ('"yyyy-MM-dd HH:mm:ss"', "9999-12-31 23:59:59", "9999-12-31 23:59:59"),
        ("yyyy-dd-MM", "2024-01-02", "2024-02-01"),
        ("dd/MM/yyyy", "1/2/2024", "2024-02-01"),
        ("MM/dd/yy", "01/02/65", "1965-01-02"),
        ("yyyyMMddHHmm", "202401310930", "2024-01-31 09:30"),
        ("ddMMMyyyy", "05SEP2024", "2024-09-05"),
        ("yyyy", "1999", "1999-01-01"),
        ("yyyy-DDD", "2024-060", "2024-02-29"),
        ("kk:mm", "24:15", "1970-01-01 00:15"),
        ("'MMMM d, yyyy h:mm a'", "March 5, 2024 12:07 AM", "2024-03-05 00:07"),
        ("'EEE MMM dd HH:mm:ss zzz yyyy'", "Wed Jul 04 12:08:56 PDT 2001", "2001-07-04 19:08:56"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\"", "2001-07-04T12:08:56.235+05:30", "2001-07-04 06:38:56.235"),
        (r"'yyyy-MM-dd\'T\'HH:mmZ'", "2001-07-04T12:08-0700", "2001-07-04 19:08"),
        ("\"yyyy.MM.dd G 'at' K 'o''clock' a\"", "2001.07.04 AD at 3 o'clock PM", "2001-07-04 15:00"),
        ("'yyyy-MM (MMM)'", "2024-02 (Feb)", "2024-02-01"),
    ],
)
def test_a_date_is_read_by_its_declared_format(read, parts, pattern, text, time):
    content = arff_file(f'1,"{text}"\n2,?', n="real", at=f"date {pattern}")
    result = read(content)
    assert (result.cells["at"], result.warnings) == ([datetime.fromisoformat(time), None], "")
    assert parts(content)[0].written(1).to_pylist() == [text, "?"]


def test_comments_may_end_any_line(read):
    content = """% it's a note
@relation r % a, b
@attribute n numeric% {c}
@attribute 'c %' {a,'5%'} % or {NA}
@data % here
1,a % it's {2}
  % 7,a
2,'5%'%
{0 3} % {4}
"""
    assert read(content).cells == {"n": [1, 2, 3], "c %": ["a", "5%", "a"]}


@pytest.mark.parametrize("kind", ["{NA, null, '?', x}", "string"])
@pytest.mark.parametrize("last", ["x", "'?'"])
def test_only_a_bare_question_mark_is_missing(read, parts, kind, last):
    content = arff_file(f"1,NA\n2,null\n3, ?\n?,{last}", n="real", c=kind)
    word = last.strip("'")
    assert read(content).cells == {"n": [1, 2, 3, None], "c": ["NA", "null", None, word]}
    [part] = parts(content)
    assert part.cells(1).to_pylist() == ["NA", "null", None, word]
    assert part.written(1).to_pylist() == ["NA", "null", "?", word]


def test_both_quotes_and_escapes_are_read(read):
    rows = [r"'it\'s'", r'"say \"a, b\""', "'\"'", r"'a\tb\nc\\'", r"'\101\%'", "O'Brien", r"a\b", "'{1}'"]
    assert read(arff_file("\n".join(f"{row},1" for row in rows), s="string", n="real")).cells == {
        "s": ["it's", 'say "a, b"', '"', "a\tb\nc\\", "A%", "O'Brien", "a\\b", "{1}"],
        "n": [1] * 8,
    }


@pytest.mark.parametrize("rows", ["1 a\n2\t'b'", "1;a\n2;b", "1,a,\n,\n2,,b", "1 , a \n \n2, 'b' ", "1,a\n,\n2,b"])
def test_separators_are_read_loosely(read, rows):
    assert read(PAIR + rows).cells == {"n": [1, 2], "c": ["a", "b"]}


def test_a_string_is_no_number_and_may_be_free_text(read):
    rows = "\n".join(f"250.1{'0' * (i % 2)},'note {i}'" for i in range(30))
    code, note = read(arff_file(rows, code="string", note="string")).profile.columns
    assert (code.values, note.type) == ({"250.1": 15, "250.10": 15}, "text")


@pytest.mark.parametrize("comment", ["", "%"])
def test_a_point_is_always_a_decimal_point(read, comment):
    content = arff_file(f"1.234,'1,5'{comment}\n2.000,'2,5'", a="real", b="real")
    assert read(content).cells["a"] == read(content, decimal=",").cells["a"] == [1.234, 2]


def test_sparse_rows_may_lie_among_dense_ones(read):
    content = arff_file("1,b,x,2024\n{}\n{0 ?, 2 'y, }'}\n{1 b,3 2000}", n="real", c="{a,b}", s="string", d="date yyyy")
    assert read(content).cells == {
        "n": [1, 0, None, 0],
        "c": ["b", "a", "a", "b"],
        "s": ["x", None, "y, }", None],
        "d": [datetime(year, 1, 1) for year in (2024, 1970, 1970, 2000)],
    }


def test_weights_become_a_last_column_wherever_the_first_is(read, small_blocks):
    result = read(PAIR + "1,a\n" * 100 + "2,b,{0.5}\n3,b {2} % twice\n{0 4}, { 1.250 }\n{}{3}")
    assert result.cells["weight"] == [1] * 100 + [0.5, 2, 1.25, 3]
    assert result.cells["n"][-4:] == [2, 3, 4, 0]
    assert [column.row_weights for column in result.profile.columns] == [False, False, True]


def test_the_weights_can_be_named_as_the_warning_says(server):
    rows = "\n".join(f"{i % 7 + 9 * (i % 4 == 0)},{'ab'[i % 4 == 0]},{{{1 + i / 100}}}" for i in range(80))
    dataset = server.http.post("/v1/datasets", files={"file": ("t", arff_file(rows, weight="real", c="{a,b}"))}).json()
    [warning] = dataset["warnings"]
    assert "'weight_2'; name it as the job's `weight_column`" in warning
    assert server.train(dataset["id"], "c", weight_column="weight_2", **QUICK)


def test_keel_has_ranges_padding_and_its_own_gaps(read, parts):
    content = (
        "@relation r\n@attribute n real[0.5, 9]\n@attribute Class{New York, b}\n@inputs n\n@outputs Class\n@data\n"
        "0.5, New York\n <null>, b \n9, <null>\n"
    )
    assert read(content).cells == {"n": [0.5, None, 9], "Class": ["New York", "b", None]}
    assert parts(content)[0].written(1).to_pylist() == ["New York", "b", "<null>"]


def test_no_row_is_taken_for_a_total_or_a_header(read):
    result = read(arff_file("a,b\nx,y\nTotal,?", a="string", b="string"))
    assert (result.cells, result.warnings) == ({"a": ["a", "x", "Total"], "b": ["b", "y", None]}, "")


DAYS = arff_file("1,31/01/2024\n\n2,30/02/2024", n="real", d="date dd/MM/yyyy")
WEEKS = arff_file("1,2024-05", n="real", d="date yyyy-ww")
BAGS = arff_file("'1\\n2'", bag="relational\n@attribute n real\n@end bag")
AS_CATEGORY = {"types": {"d": "category"}}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("content", "message", "remedy", "numbers"),
    [
        (PAIR + "1,a\n2", "Line 6 has 1 value .* fix that row", ("\n2", "\n2,b"), [1, 2]),
        (PAIR + "1,a\n2", "`ragged_rows` to pad", {"ragged_rows": "pad"}, [1, 2]),
        (PAIR + "1,a\n2,a,b", "Line 6 .* `ragged_rows` to skip", {"ragged_rows": "skip"}, [1]),
        (PAIR + "1,a,b", "quote values that hold a comma", ("1,a,b", "1,'a,b'"), [1]),
        (arff_file("5%,1", c="string", n="real"), "a comma or `%`", ("5%", "'5%'"), [1]),
        (PAIR + "1,'a\n2,b", "on line 5 .* close it", ("'a", "'a'"), [1, 2]),
        (PAIR + "1,'a\nb'", r"line end as \\n", ("a\nb", r"a\nb"), [1]),
        (PAIR + "{0 1, 1 'a}", "on line 5 .* close it", ("'a", "'a'"), [1]),
        (PAIR + "{0 1", "Line 5 has a misplaced brace; fix", ("{0 1", "{0 1}"), [1]),
        (PAIR + "1,a}b", "quote values that hold one", ("a}b", "'a}b'"), [1]),
        (PAIR + "1,a,{x}", "line 5 .* write it as", ("{x}", "{0.5}"), [1]),
        (PAIR + "1,a,{x}", "or remove it", ("{x}", ""), [1]),
        (PAIR + "{2 1}", "Line 5 .* index from 0 to 1", ("{2", "{0"), [1]),
        (PAIR + "{0 1, 0 a}", "its own index", ("0 a", "1 a"), [1]),
        (PAIR + "{1 a b}", "quote values that hold spaces", ("a b", "'a b'"), [0]),
        (DAYS, "Line 7 .* fix the date", ("30/02", "29/02"), [1, 2]),
        (DAYS.replace("30/02", "20/02").replace("dd/MM", "MM/dd"), "or the format", ("MM/dd", "dd/MM"), [1, 2]),
        (DAYS, "`types`", AS_CATEGORY, [1, 2]),
        (WEEKS, "line 3 .* change it", ("ww", "MM"), [1]),
        (WEEKS, "`types`", AS_CATEGORY, [1]),
        (BAGS, "line 2 is relational; flatten", (BAGS, arff_file("1\n2", n="real")), [1, 2]),
        (PAIR.replace(" n ", " 'n ") + "1,a", "line 2 .* two quotes", ("'n", "'n'"), [1]),
        (PAIR.replace("@data\n", "1,a"), "no @data line; add one", ("1,a", "@data\n1,a"), [1]),
        ("@relation a,n\nx,1\ny,2", "set `format`", {"format": "csv"}, [1, 2]),
        ("@relation r\n@data\n1", "above line 2; declare", ("@data", "@attribute n real\n@data"), [1]),
        (PAIR, "at least one row", ("@data", "@data\n1,a"), [1]),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_the_advice_of_a_refusal_works(read, content, message, remedy, numbers, end):
    with pytest.raises(InvalidInput, match=message):
        read(content.replace("\n", end))
    content, options = (content, remedy) if isinstance(remedy, dict) else (content.replace(*remedy), {})
    assert read(content.replace("\n", end), **options).cells["n"] == numbers


PLAIN_WORDS = ["a", "bb", "NA", "null", "é"]
ODD_WORDS = ["?", "it's", 'a "b"', "x, y", "5%", "{1}", "a\\b", "two\nlines", "@data"]
DATE_FORMATS = {"yyyy-MM-dd'T'HH:mm:ss": "%Y-%m-%dT%H:%M:%S", "dd/MM/yyyy HH.mm": "%d/%m/%Y %H.%M"}


def random_file(rng):
    """A file in a random style, its values, and its cells as written."""
    words = PLAIN_WORDS + rng.choice([[], ["x, y"], ODD_WORDS])
    quotes, (pattern, layout) = rng.choice(["'", '"', "'\""]), rng.choice(list(DATE_FORMATS.items()))
    sparse, weighted, commented, quoted = (rng.choice([0, 0, 0.3]) for _ in range(4))
    gap, end = rng.choice([",", ",", ", ", " , ", "\t", " "]), rng.choice(["\n", "\r\n", "\r"])

    def spell(text):
        if text != "?" and set(text).isdisjoint(" ,'\"%{}\\\n") and rng.random() >= quoted:
            return text
        quote = rng.choice(quotes)
        return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote).replace("\n", "\\n") + quote

    def draw(kind):
        if kind == "numeric":
            number = rng.choice([0, rng.randint(-99, 99), round(rng.uniform(-9, 9), 3), rng.random() * 1e-7])
            return number, str(number)
        if kind == "date":
            time = datetime(1900, 1, 1) + timedelta(minutes=rng.randrange(10**8))
            return time, time.strftime(layout)
        return (rng.choice(words),) * 2

    types = {"nominal": "{" + ",".join(map(spell, words)) + "}", "date": "DATE " + spell(pattern)}
    kinds = rng.choices(["numeric", "nominal", "string", "date"], k=rng.randint(1, 5))
    lines = ["@relation r", *(f"@attribute c{i} {types.get(kind, kind)}" for i, kind in enumerate(kinds)), "@DATA"]
    values, written, weights = [], [], []
    for _ in range(rng.randint(1, 40)):
        row = [draw(kind) if rng.random() > 0.1 else (None, "?") for kind in kinds]
        cells = ["?" if value is None else spell(text) for value, text in row]
        line = gap.join(cells)
        if rng.random() < sparse:
            kept = (i for i, cell in enumerate(cells) if (kinds[i], cell) not in [("numeric", "0"), ("nominal", "a")])
            line = "{" + gap.join(f"{i} {cells[i]}" for i in kept) + "}"
        weights.append(rng.choice([0.5, 2.125]) if rng.random() < weighted else 1)
        lines.append(line + (f"{gap}{{{weights[-1]}}}" if weights[-1] != 1 else ""))
        values.append([value for value, _ in row])
        written.append([text for _, text in row])
    lines = [line + rng.choice([" % it's {2}", "%", end + "% a,b", end]) * (rng.random() < commented) for line in lines]
    table = {f"c{i}": list(column) for i, column in enumerate(zip(*values, strict=True))}
    return end.join(lines), table | ({"weight": weights} if set(weights) != {1} else {}), written


def test_a_random_table_in_a_random_style_is_read_back(read, parts, small_blocks):
    for seed in range(60):
        content, table, written = random_file(random.Random(seed))
        assert read(content).cells == table, seed
        found = [[part.written(i).to_pylist() for i in range(len(written[0]))] for part in parts(content)]
        assert [list(row) for columns in found for row in zip(*columns, strict=True)] == written, seed


@pytest.mark.parametrize(("pattern", "month"), [("dd/MM/yyyy", 2), ("M/d/yyyy", 5)])
def test_rows_to_score_may_follow_the_declared_date_order(read, pattern, month):
    columns = read(f"@relation r\n@attribute day date {pattern}\n@data\n01/02/2024\n").columns
    assert parse_records([{"day": "05/02/2024"}], columns).table["day"][0].as_py().month == month

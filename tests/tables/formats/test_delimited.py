import pytest

from service.errors import InvalidInput
from service.tables import parse_csv

HEADER = "amount,city,fraud\n"
ROWS = "1.5,Köln,no\n20,New York,yes\n-3.25,Köln,no\n4,Paris,no\n"
CLEAN = HEADER + ROWS
CELLS = {
    "amount": [1.5, 20, -3.25, 4],
    "city": ["Köln", "New York", "Köln", "Paris"],
    "fraud": ["no", "yes", "no", "no"],
}
SAVED = {
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16 without a BOM": CLEAN.encode("utf-16-le"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Payments in May\n\n" + CLEAN,
    "padded title": "Payments in May,,\n,,\n" + CLEAN,
    "export details": "Exported by,Finance\nRows,4\n\n" + CLEAN,
    "comments": "# made by hand, with care, in May\n# second\n" + CLEAN + "# end\n",
    "a long preamble": "# note\n\n" * 300 + CLEAN,
    "markdown": "".join(f"| {line} |\n" for line in (HEADER + "---,---,---\n" + ROWS).replace(",", " | ").splitlines()),
    "group names": "Money,Other,\n" + CLEAN,
    "units": HEADER + "EUR,,\n" + ROWS,
    "empty rows": HEADER + "\n,,\n" + ROWS.replace("yes\n", "yes\n  \n,,\n") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "delimiter after each row": HEADER + ROWS.replace("\n", ",\n"),
    "delimiter after one row": CLEAN.replace("yes\n", "yes,\n"),
    "delimiter after the header": HEADER.replace("\n", ",\n") + ROWS,
    "repeated header": CLEAN.replace("yes\n", "yes\nSecond region,,\n" + HEADER),
    "footnote": CLEAN + "\nSource: the ledger,,\n",
    "padded quotes": CLEAN.replace(",", ", ").replace("New York", '"New York" '),
    "aligned with spaces": CLEAN.replace("New York", '"New York"').replace(",", "   "),
    "single quotes": CLEAN.replace("New York", "'New York'"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_saved_gives_the_clean_table_for_upload_and_predict(read, content):
    assert read(content).cells == CELLS
    assert (
        parse_csv(content.encode() if isinstance(content, str) else content, read(CLEAN).columns).table.to_pydict()
        == CELLS
    )


def test_every_guess_is_shown_and_reads_the_file_again(read):
    content = ("Title\n" + CLEAN.replace(",", ";").replace(".", ",")).encode("cp1252")
    reading = read(content).profile.reading
    assert (reading.delimiter, reading.decimal, reading.encoding, reading.skip_rows) == (";", ",", "cp1252", 1)
    again = read(content, **reading.model_dump())
    assert (again.cells, again.warnings) == (CELLS, "")


def test_another_encoding_can_be_named(read):
    assert read("a,b\n1,Łódź\n".encode("cp1250"), encoding="cp1250").cells["b"] == ["Łódź"]
    with pytest.raises(InvalidInput, match="encoding"):
        read(CLEAN, encoding="zlib")


def test_an_accent_far_into_the_file_is_decoded(read, small_blocks):
    assert read((HEADER + "1,Paris,no\n" * 9000 + ROWS).encode("cp1252")).cells["city"][-2] == "Köln"


def test_utf8_with_nothing_but_symbols_stays_utf8(read):
    assert read("a,b\n\N{MINUS SIGN}20.25,3\n1,é\n").cells["a"] == [-20.25, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("cell", ["€", "½", "é", "café", "café\n"])
def test_one_character_at_the_very_end_settles_the_encoding(read, encoding, cell):
    content = f"a,b\n1,{cell}".encode(encoding)
    result = read(content)
    assert result.cells["b"] == parse_csv(content, result.columns).table["b"].to_pylist() == [cell.strip()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_block_that_ends_within_a_character_does_not_mislead(read, encoding, line_end):
    content = f"a,b{line_end}" + f"1,東京😊{line_end}" * 30_000
    assert set(read(content.encode(encoding)).cells["b"]) == {"東京😊"}


def test_text_that_fits_no_detected_encoding_is_refused(read):
    with pytest.raises(InvalidInput, match="`encoding`"):
        read("a,b\n1,東京、大阪\n".encode("shift_jis"))


@pytest.mark.parametrize("rows", [ROWS, "x,s,e\ny,s,p\nx,t,e\ny,t,e\n", "?,1,2\n3,4,5\n6,7,9\n1,1,1\n"])
def test_a_file_without_a_header_keeps_its_first_row(read, rows):
    result = read(rows)
    assert (list(result.cells), result.profile.rows) == (["column_1", "column_2", "column_3"], 4)
    assert "`header`" in result.warnings
    assert parse_csv(rows.encode(), result.columns[:2]).table.equals(result.table.select([0, 1]))


@pytest.mark.parametrize("header", ["0,1,2", "0,1,label", "2019,2020,2021"])
def test_a_header_of_numbers_is_a_header(read, header):
    assert list(read(f"{header}\n5,7,1\n2,8,0\n9,3,1\n").cells) == header.split(",")


def test_padded_and_repeated_names_are_made_unique(read):
    assert list(read(" a ,a,a_2,\n1,2,3,4\n").cells) == ["a", "a_2_", "a_2", "column_4"]


@pytest.mark.parametrize("header", ['"x","y"', '"","x","y"', "Unnamed: 0,x,y"])
def test_row_names_are_marked_and_shift_nothing(read, header):
    result = read(f'{header}\n"1",5.5,0\n"2",6.5,1\n"3",7.5,1\n')
    assert [column.row_names for column in result.profile.columns] == [True, False, False]
    assert result.cells["x"] == [5.5, 6.5, 7.5]


def test_a_total_is_left_out_with_a_warning_unless_kept(read):
    content = "name,amount,fee\nAnn,1,2\nBob,3,4\nTotal,4,6\n"
    result = read(content)
    assert result.cells["amount"] == [1, 3]
    assert "line 4" in result.warnings
    assert "line 4" in parse_csv(content.encode(), result.columns[1:]).warnings[0]
    assert read(content, keep_footer=True).profile.rows == 3


@pytest.mark.parametrize("row", ["7,no", "7,5,Paris,no", "Paris", "7;Paris;no"])
def test_a_ragged_row_is_refused_by_its_line(read, small_blocks, row):
    content = HEADER + ROWS * 500 + f"{row}\n" + ROWS
    with pytest.raises(InvalidInput, match="Line 2002 has"):
        read(content)
    with pytest.raises(InvalidInput, match="Line 2002 has"):
        parse_csv(content.encode(), read(CLEAN).columns)
    skipped = read(content, ragged_rows="skip")
    assert skipped.profile.rows == 2004
    assert "line 2002" in skipped.warnings


def test_short_rows_can_be_padded(read):
    result = read(CLEAN + "7,Rome\n", ragged_rows="pad")
    assert (result.cells["city"][-1], result.cells["fraud"][-1]) == ("Rome", None)
    assert "line 6" in result.warnings


@pytest.mark.parametrize("later", ["", '8,Rome,"no"\n'])
def test_an_open_quote_does_not_swallow_rows(read, later):
    with pytest.raises(InvalidInput, match="quote opens on line 6"):
        read(CLEAN + '7,Rome,"no\n' + ROWS + later)


def test_quotes_inside_cells_are_kept(read):
    assert read('a,b\n1,5" nail\n2,"say ""hi"", twice"\n').cells["b"] == ['5" nail', 'say "hi", twice']
    assert read('a,b\n1,"say \\"hi\\", twice"\n').cells["b"] == ['say "hi", twice']


def test_cells_of_several_lines_survive_the_cuts_between_blocks(read, small_blocks):
    notes = [f"first, {i}\n\nsecond" for i in range(2000)]
    assert read("n,note\n" + "".join(f'{i},"{note}"\n' for i, note in enumerate(notes))).cells["note"] == notes


def test_tab_separated_text_may_have_no_quoting(read):
    result = read('label\ttext\nspam\t"Free entry\nham\tSee you\n')
    assert (result.cells["text"], result.profile.reading.quoting) == (['"Free entry', "See you"], "none")
    assert read('a,b\n1,"x\n2,y\n', quoting="none").cells["b"] == ['"x', "y"]


def test_an_appended_file_with_its_columns_in_another_order_is_refused(read):
    with pytest.raises(InvalidInput, match="Line 6 repeats the header in another order"):
        read(CLEAN + "city,amount,fraud\nRome,7,no\n")


def test_unquoted_decimal_commas_are_not_taken_for_row_names(read):
    with pytest.raises(InvalidInput, match="decimal commas"):
        read("price,label\n12,5,a\n7,25,b\n31,0,a\n")

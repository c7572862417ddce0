import pytest

from service.errors import InvalidInput
from service.tables import Column, parse_csv, parse_records

COLUMNS = [Column(name="amount", type="number"), Column(name="card_type", type="category")]


def test_names_match_loosely_and_extra_columns_are_ignored():
    expected = {"amount": [1.5], "card_type": ["debit"]}
    assert parse_csv(b"Card Type ,note,AMOUNT\ndebit,x,1.5\n", COLUMNS).table.to_pydict() == expected
    assert parse_records([{"cardType": "debit", "Amount": 1.5, "note": [1]}], COLUMNS).table.to_pydict() == expected


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("card_type,x\ndebit,1\n", "'amount' is absent"),
        ("Amount,AMOUNT,card_type\n1,2,debit\n", "Several columns could be 'amount'"),
        ("amount,amount,card_type\n1,2,debit\n", "'amount' twice"),
        ("amount,card_type\n" + "1,debit\n" * 99 + "lots,debit\n", "'amount', row 100"),
        ("amount|card_type\n1,234|debit\n", "decimals or thousands"),
        ("amount,card_type\n", "no rows"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_in_a_body_is_named(body, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_csv(body.encode(), COLUMNS)


def test_a_mistake_in_json_rows_is_named():
    good = {"amount": 1, "card_type": "debit"}
    with pytest.raises(InvalidInput, match="Row 2: Column 'amount' is absent"):
        parse_records([good, {"card_type": "debit"}], COLUMNS)
    with pytest.raises(InvalidInput, match="'amount', row 2"):
        parse_records([good, good | {"amount": "lots"}], COLUMNS)


def test_a_row_of_missing_values_is_scored_unless_it_is_an_empty_row_of_a_wider_sheet():
    assert parse_csv(b"amount,card_type\n1,debit\n,\n2,debit\n", COLUMNS).table["amount"].to_pylist() == [1, None, 2]
    assert parse_csv(b"amount,card_type,x\n,,\n", COLUMNS).table.num_rows == 1
    wider = parse_csv(b"amount,card_type,x\n1,debit,0\n,,\n2,debit,0\n", COLUMNS)
    assert (wider.table.num_rows, wider.warnings) == (2, ["Left out as empty: line 3."])


def test_a_single_column_may_have_decimal_commas():
    assert parse_csv(b'amount\n1,5\n""\n2,25\n', COLUMNS[:1]).table["amount"].to_pylist() == [1.5, None, 2.25]


def test_a_model_of_a_continental_file_reads_plain_csv(read):
    columns = read("x;y\n1.234,5;a\n2,5;b\n").columns
    assert parse_csv(b"x,y\n1.234,a\n", columns).table["x"].to_pylist() == [1.234]
    assert parse_csv(b"x;y\n1.234;a\n", columns).table["x"].to_pylist() == [1234]


def test_the_training_file_can_be_scored_with_its_stray_words(read):
    content = "x,y\n" + "".join(f"{i}.5,a\n" for i in range(50)) + "ask Bob,b\n"
    result = read(content)
    assert parse_csv(content.encode(), result.columns).table.equals(result.table)

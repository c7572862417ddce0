import csv
import json

import pyarrow.parquet as pq
import pytest

from benchmarks.harness import PAYMENTS


def test_the_output_is_the_input_with_the_servers_own_numbers_and_nothing_stays_behind(ask, server, fraud_model):
    def newest():
        return [server.get(f"/v1/{things}", limit=1)["items"][0]["id"] for things in ("datasets", "jobs")]

    before = newest()
    rows = list(csv.DictReader(ask("predict", fraud_model, PAYMENTS).stdout.splitlines()))
    expected = server.predict(fraud_model, PAYMENTS.read_bytes())
    assert list(rows[0])[:6] == PAYMENTS.read_text().partition("\n")[0].split(",")
    assert [float(row["probability_yes"]) for row in rows] == [yes for _, yes in expected["probabilities"]]
    assert newest() == before


def test_a_scored_file_can_be_scored_again(ask, fraud_model, tmp_path):
    assert ask("predict", fraud_model, PAYMENTS, "-o", "once.csv").stderr == "Scored 4,000 rows into once.csv.\n"
    ask("predict", fraud_model, "once.csv", "-o", "twice.csv")
    assert (tmp_path / "twice.csv").read_bytes() == (tmp_path / "once.csv").read_bytes()


def test_parquet_holds_the_chosen_columns_and_reasons(ask, fraud_model, tmp_path):
    (tmp_path / "few.csv").write_text("\n".join(PAYMENTS.read_text().splitlines()[:6]))
    summary = json.loads(
        ask("predict", fraud_model, "few.csv", "-o", "s.parquet", "--keep", "hour", "--reasons", 1, "--json").stdout
    )
    table = pq.read_table(tmp_path / "s.parquet")
    assert (summary["rows"], summary["columns"]) == (5, table.column_names)
    assert table.column_names[:2] == ["hour", "predicted_label"]
    assert table.column_names[-2:] == ["reason_1", "contribution_1"]


@pytest.mark.parametrize(
    ("output", "naming"),
    [("old.csv", "account_days"), ("new.csv", "would replace"), ("a/b.csv", "no folder a"), ("s.xlsx", ".csv or")],
)
def test_a_failure_changes_no_file(ask, fraud_model, tmp_path, output, naming):
    files = {"new.csv": "amount,country,channel,hour\n5,DE,web,3\n", "old.csv": "earlier scores"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = ask("predict", fraud_model, "new.csv", "-o", output)
    assert (result.returncode, naming in result.stderr) == (2, True)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


def test_identifiers_come_back_as_they_were_written(ask, fraud_model, tmp_path):
    cells = [["00123", "9007199254740993"], ["04567", "9007199254740995"]]
    lines = ["zip,card,amount,country,channel,hour,account_days", *(f"{a},{b},5,DE,web,3,9" for a, b in cells)]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    assert [row[:2] for row in csv.reader(ask("predict", fraud_model, "new.csv").stdout.splitlines()[1:])] == cells


def test_a_column_that_only_has_the_name_of_an_output_is_kept(ask, fraud_model, tmp_path):
    (tmp_path / "new.csv").write_text("reason_1,amount,country,channel,hour,account_days\nlate,5,DE,web,3,9\n")
    assert next(csv.DictReader(ask("predict", fraud_model, "new.csv").stdout.splitlines()))["reason_1"] == "late"

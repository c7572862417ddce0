"""A row gets its own number by every route, in any slice, dialect and format, and its cells come back as sent."""

import csv
import io
import json
import random
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.harness import ok
from service.model.estimator import load
from tests.helpers import assert_problem, rarefy

ROWS = 300
KINDS = {
    "diagnosis": lambda rng: rng.choice(["250.1", "250.10", "008.45", "428", "401", "V57"]),
    "region": lambda rng: rng.choice(["NA", "EU", "AP"]),
    "rating": lambda rng: rng.choice(["good", "poor", "average", "None", "sehr schön", 'a "b", c']),
    "zip": lambda rng: f"{rng.randrange(150) * 13:05}",
    "weight": lambda rng: rng.choice([f"{rng.uniform(1, 9):.3f}", f"{rng.uniform(1, 9):.3f}", "0.5", ""]),
    "amount": lambda rng: rng.choice([f"{rng.randrange(9000):,}", f"{rng.uniform(0, 9000):,.2f}"]),
    "used": lambda rng: f"{rng.uniform(0, 100):.1f}%",
    "count": lambda rng: rng.choice([str(rng.randrange(10, 600))] * 8 + ["<10", ">600"]),
    "day": lambda rng: f"{date(2024, 1, 1) + timedelta(rng.randrange(366)):%d/%m/%Y}",
    "born": lambda rng: f"{date(1945, 1, 1) + timedelta(rng.randrange(18_000)):%d-%m-%y}",
    "time": lambda rng: f"{rng.randrange(24):02}:{rng.randrange(60):02}",
}
OWN_CELLS = [
    "0015gX2w7q",
    "0015gX2w7Q",
    "12E3",
    "017xx",
    "+4915112345",
    "NULL",
    "1.10",
    " padded ",
    "a\r\nb",
    "007",
]


def random_rows(rng, names):
    rows = [{"id": rng.choice(OWN_CELLS)} | {name: KINDS[name](rng) for name in names} for _ in range(ROWS)]
    return [row | {"y": rng.choice(["no", "no", "yes"])} for row in rows]


def as_csv(rows, delimiter=",", quoting=csv.QUOTE_MINIMAL, encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([rows[0], *map(dict.values, rows)])
    return text.getvalue().encode(encoding)


def as_workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for cells in [rows[0], *map(dict.values, rows)]:
        book.active.append(list(cells))
    book.save(file)
    return file.getvalue()


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


FORMATS = {"xlsx": as_workbook, "parquet": as_parquet, "jsonl": lambda rows: "\n".join(map(json.dumps, rows)).encode()}
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    }
)


def scored(server, model_id, content, **request):
    job = ok(server.http.post(f"/v1/models/{model_id}/scorings", json={"dataset_id": server.upload(content)} | request))
    assert server.finish(job["id"])["error"] is None
    return list(csv.DictReader(io.StringIO(server.http.get(f"/v1/jobs/{job['id']}/file").text, newline="")))


@pytest.fixture(scope="module", params=range(3))
def trained(request, server, tmp_path_factory):
    """A table, a model that tells its rows apart, the model's file, and the number of each row."""
    rng = random.Random(request.param)
    rows = random_rows(rng, rng.sample(list(KINDS), [len(KINDS), 5, 2][request.param]))
    forest = {"algorithm": "extra_trees", "n_estimators": 10}
    dataset_id = server.upload(as_csv(rows, rng.choice(",;")))
    model_id = server.train(dataset_id, "y", exclude=["id"], ensemble=forest, validation={"method": "none"})
    assert {feature["name"] for feature in server.get(f"/v1/models/{model_id}")["features"]} == {*rows[0]} - {"id", "y"}
    file = tmp_path_factory.mktemp("model") / "model.npz"
    file.write_bytes(server.http.get(f"/v1/models/{model_id}/file").content)
    return rows, model_id, file, np.array([server.predict(model_id, [row])["probabilities"][0][1] for row in rows])


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([1, 2, 7, 150]), st.randoms(use_true_random=True), dialects, st.sampled_from(list(FORMATS)))
def test_any_slice_gets_its_rows_numbers_by_every_route(server, trained, size, rng, dialect, other_format):
    table, model_id, file, numbers = trained
    chosen = rng.sample(range(ROWS), size)
    rows, expected = [table[row] for row in chosen], numbers[chosen].tolist()
    tensors = [{"name": n, "shape": [size], "datatype": "BYTES", "data": [row[n] for row in rows]} for n in rows[0]]

    replies = [server.predict(model_id, rows), server.predict(model_id, as_csv(rows, **dialect))]
    assert [[pair[1] for pair in reply["probabilities"]] for reply in replies] == [expected] * 2
    assert [reply["warnings"] for reply in replies] == [[], []]
    inferred = ok(server.http.post(f"/v2/models/{model_id}/infer", json={"inputs": tensors}))
    assert inferred["outputs"][1]["data"][1::2] == expected
    assert load(file).predict_proba(pd.DataFrame(rows))[:, 1].tolist() == expected

    for content, keep in ((as_csv(rows, **dialect), []), (as_csv(rows, **dialect), "all"), (None, "all")):
        scores = scored(server, model_id, content or FORMATS[other_format](rows), keep=keep)
        assert [float(row["probability_yes"]) for row in scores] == expected
        if keep and (content or other_format != "xlsx"):  # XML does not keep a carriage return
            assert [{name: row[name] for name in rows[0]} for row in scores] == rows


def test_the_command_line_gives_the_same(server, trained, tmp_path):
    rows, model_id, _, numbers = trained
    (tmp_path / "new.csv").write_bytes(as_csv(rows[:3], ";"))
    rarefy("predict", model_id, "new.csv", "-o", "out.parquet", "--url", server.url, cwd=tmp_path, check=True)
    scores = pq.read_table(tmp_path / "out.parquet")
    assert scores["probability_yes"].to_pylist() == numbers[:3].tolist()
    assert scores["id"].to_pylist() == [row["id"] for row in rows[:3]]


@pytest.fixture(scope="module")
def towns(server):
    """A dataset, and a model that says yes to Łódź or a late day."""
    rng = random.Random(0)
    rows = [{"town": rng.choice(["Łódź", "Kraków"]), "day": date(2024, rng.choice([1, 6]), 3)} for _ in range(200)]
    rows = [row | {"zip": 10_000 + n, "y": row["town"] == "Łódź" or row["day"].month > 3} for n, row in enumerate(rows)]
    dataset_id = server.upload(as_csv(rows), gap_words='["none given"]')
    return dataset_id, server.train(dataset_id, "y", ensemble={"algorithm": "tree"}, validation={"method": "none"})


@pytest.mark.parametrize("kind", ["text/csv", "application/json"])
def test_a_declared_charset_is_obeyed(server, towns, kind):
    rows = [{"town": "Łódź", "day": "2024-01-03"}]
    body = as_csv(rows) if kind == "text/csv" else json.dumps({"rows": rows}, ensure_ascii=False).encode()
    headers = {"content-type": f'{kind}; Charset="windows-1250"'}
    reply = server.http.post(f"/v1/models/{towns[1]}/predict", content=body.decode().encode("cp1250"), headers=headers)
    assert (ok(reply)["labels"], ok(reply)["warnings"]) == (["True"], [])


def test_every_route_takes_the_option_that_its_refusal_names(server, towns, tmp_path):
    row = {"town": "Kraków", "day": "03/06/2024"}
    tensors = [{"name": name, "shape": [1], "datatype": "BYTES", "data": [cell]} for name, cell in row.items()]
    predict, infer = f"/v1/models/{towns[1]}/predict", f"/v2/models/{towns[1]}/infer"
    assert_problem(server.http.post(predict, json={"rows": [row]}), 422, "`date_order`")
    (file := tmp_path / "model.npz").write_bytes(server.http.get(f"/v1/models/{towns[1]}/file").content)
    for order, label in (("dmy", "True"), ("mdy", "False")):
        query = {"date_order": order}
        assert ok(server.http.post(predict, json={"rows": [row]}, params=query))["labels"] == [label]
        assert ok(server.http.post(infer, json={"inputs": tensors}, params=query))["outputs"][0]["data"] == [label]
        assert load(file, **query).predict([row]).tolist() == [label]


def test_a_dataset_is_read_again_with_other_options_and_outlives_the_first(server):
    first = server.upload(b"zip;amount\n1730;1,234\n2000;-9\n", gap_words='["-9"]')
    second = ok(server.http.post(f"/v1/datasets/{first}/readings", json={"types": {"zip": "category"}}))
    server.http.delete(f"/v1/datasets/{first}").raise_for_status()
    third = ok(server.http.post(f"/v1/datasets/{second['id']}/readings", json={"decimal": "."}))
    assert second["preview"] == [{"zip": "1730", "amount": 1.234}, {"zip": "2000", "amount": None}]
    assert third["preview"][0] == {"zip": "1730", "amount": 1234}
    assert third["options"] == {"gap_words": ["-9"], "types": {"zip": "category"}, "decimal": "."}
    assert_problem(server.http.post(f"/v1/datasets/{third['id']}/readings", json={"types": {"z": "text"}}), 422, "'z'")


def test_a_column_that_was_set_to_a_category_is_not_dropped_in_silence(server, towns):
    dataset_id = ok(server.http.post(f"/v1/datasets/{towns[0]}/readings", json={"types": {"zip": "category"}}))["id"]
    job = {"ensemble": {"algorithm": "tree"}, "validation": {"method": "none"}}
    dropped, included = (
        server.get(f"/v1/models/{server.train(dataset_id, 'y', **job, include=i)}") for i in ([], ["zip"])
    )
    assert any("'zip' was set to a category" in warning and "`include`" in warning for warning in dropped["warnings"])
    assert "zip" in [feature["name"] for feature in included["features"]]


def test_an_evaluation_reads_labels_and_features_as_the_model_does(server):
    def table(labels, seed):
        rng = random.Random(seed)
        return as_csv([{"dx": label, "noise": rng.random(), "y": label} for label in rng.choices(labels, k=200)])

    model_id = server.train(
        server.upload(table(["250.1", "250.10"], 0), types='{"dx": "category", "y": "category"}'), "y"
    )
    request = {"dataset_id": server.upload(table(["250.1", "250.10", "250.1"], 1))}
    job = server.finish(ok(server.http.post(f"/v1/models/{model_id}/evaluations", json=request))["id"])
    assert job["result"]["metrics"]["roc_auc"] == 1


@pytest.mark.parametrize("words", [["tbd", "soon"], '["tbd", "soon"]'])
def test_a_query_takes_a_list_repeated_or_as_json(server, towns, words):
    rows = [{"town": "Łódź", "day": "tbd"}, {"town": "Łódź", "day": "soon"}]
    ok(server.http.post(f"/v1/models/{towns[1]}/predict", json={"rows": rows}, params={"gap_words": words}))


def test_a_stray_word_among_an_evaluations_labels_is_a_row_without_one(server):
    def table(seed):
        rng = random.Random(seed)
        return [{"x": (x := rng.random()), "y": int(x > 0.7)} for _ in range(200)]

    model_id = server.train(server.upload(as_csv(table(0))), "y", ensemble={"algorithm": "tree"})
    request = {"dataset_id": server.upload(as_csv([*table(1), {"x": 0.5, "y": "tbd"}]))}
    job = server.finish(ok(server.http.post(f"/v1/models/{model_id}/evaluations", json=request))["id"])
    assert job["result"]["metrics"]["rows"] == 200

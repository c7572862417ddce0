import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.harness import PAYMENTS
from service.api.http.multipart import _FormReader
from tests.helpers import QUICK, RISKY, assert_problem

TABLE = b"zip,fraud\n10115,no\n20095,yes\n"


def send(server, content=TABLE, name="table.csv", **options):
    return server.http.post("/v1/datasets", files={"file": (name, content)}, data=options)


def test_an_upload_is_described_and_reads_back_the_same(server):
    reply = send(server, gzip.compress(PAYMENTS.read_bytes()), "zahlungen-März.csv.gz")
    dataset = reply.json()
    assert (reply.status_code, dataset["name"], dataset["rows"]) == (201, "zahlungen-März.csv.gz", 4000)
    assert dataset["columns"][-1]["values"] == {"no": 3907, "yes": 93}
    assert server.get(f"/v1/datasets/{dataset['id']}") == dataset


def test_a_file_of_several_batches_arrives_whole(server):
    assert send(server, b"a,b\n" + b"1234567,abcdefg\n" * 400_000).json()["rows"] == 400_000


def test_reading_options_are_form_fields_and_empty_ones_are_ignored(server):
    dataset = send(server, types='{"zip": "category"}', header="true", sheet="").json()
    assert dataset["columns"][0]["type"] == "category"


@pytest.mark.parametrize(
    ("options", "naming"), [({"shet": "1"}, "shet"), ({"types": "{zip"}, "types"), ({"skip_rows": "-1"}, "skip_rows")]
)
def test_a_wrong_option_is_named(server, options, naming):
    assert_problem(send(server, **options), 422, naming)


def test_a_wrong_form_is_refused_and_leaves_no_file(server):
    def post(**request):
        return server.http.post("/v1/datasets", **request)

    whole = server.http.build_request("POST", "/", files={"file": ("t.csv", TABLE)})
    form_type = {"content-type": whole.headers["content-type"]}
    assert_problem(post(content=TABLE, headers={"content-type": "text/csv"}), 415, "multipart")
    assert_problem(post(files={"table": ("t.csv", TABLE)}), 422, "`file`")
    assert_problem(post(files=[("file", ("t.csv", TABLE))] * 2), 422, "twice")
    assert_problem(post(content=whole.read()[:-45], headers=form_type), 422, "cut")
    assert_problem(post(content=whole.read().replace(b": form-data", b"\r"), headers=form_type), 422, "multipart")
    assert send(server, b"").status_code == 422
    assert not list(server.data_dir.glob("scratch/*/upload"))


def test_datasets_are_paged_and_filtered(server):
    ids = [server.upload(TABLE, "paged.csv") for _ in range(3)]
    first = server.get("/v1/datasets", name="paged.csv", limit=2)
    second = server.get("/v1/datasets", name="paged.csv", limit=2, cursor=first["next_cursor"])
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next_cursor"] is None
    assert_problem(server.http.get("/v1/datasets", params={"nmae": "x"}), 422, "nmae")


def test_a_model_outlives_its_dataset(server):
    dataset_id = server.upload(PAYMENTS)
    model_id = server.train(dataset_id, "fraud", **QUICK)
    assert server.http.delete(f"/v1/datasets/{dataset_id}").status_code == 204
    assert_problem(server.http.get(f"/v1/datasets/{dataset_id}"), 404, dataset_id)
    assert server.predict(model_id, [RISKY])["labels"] == ["yes"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([b"\r\n", b"--", b"edg", b"\r", b"\0", b"x"])).map(b"".join), st.integers(1, 40))
def test_a_file_is_stored_byte_for_byte_however_the_network_cuts_it(content, size):
    part = b'--edge\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'
    body = part % (b'file"; filename="a;b.csv', content) + part % (b"sheet", b"Q1") + b"--edge--\r\n"
    file = io.BytesIO()
    reader = _FormReader(b"edge", file)
    reader.feed([body[start : start + size] for start in range(0, len(body), size)])
    form = reader.finish()
    assert (file.getvalue(), form.file_name, form.fields) == (content, "a;b.csv", {"sheet": b"Q1"})

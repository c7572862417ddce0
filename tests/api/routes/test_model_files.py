import pandas as pd
import pytest

from benchmarks.harness import PAYMENTS, ok
from service.model.estimator import load
from tests.helpers import RISKY, SAFE, assert_problem


@pytest.fixture(scope="module")
def file(server, fraud_model):
    return server.http.get(f"/v1/models/{fraud_model}/file").raise_for_status().content


def test_an_imported_model_is_the_same_but_for_its_id_and_origin(server, fraud_model, file):
    imported = ok(server.http.post("/v1/models", files={"file": ("fraud.npz", file)}))
    original = server.get(f"/v1/models/{fraud_model}")
    assert {key for key in original if original[key] != imported[key]} == {"id", "created_at", "job_id", "dataset_id"}
    answer = server.predict(imported["id"], [RISKY, SAFE])
    assert answer | {"model_id": fraud_model} == server.predict(fraud_model, [RISKY, SAFE])
    assert server.get(f"/v1/models/{imported['id']}/report") == server.get(f"/v1/models/{fraud_model}/report")


def test_the_file_gives_the_servers_numbers_in_python(server, fraud_model, file, tmp_path):
    (tmp_path / "fraud.npz").write_bytes(file)
    probabilities = load(tmp_path / "fraud.npz").predict_proba(pd.read_csv(PAYMENTS))
    assert probabilities.tolist() == server.predict(fraud_model, PAYMENTS.read_bytes())["probabilities"]


def test_what_is_no_whole_model_is_refused_and_leaves_nothing(server, file):
    before = set(server.data_dir.glob("blobs/*"))
    for content in (b"", file[:-100], PAYMENTS.read_bytes()):
        assert_problem(server.http.post("/v1/models", files={"file": ("model", content)}), 422, "damaged")
    assert_problem(server.http.post("/v1/models", files={"file": ("model", file)}, data={"name": "x"}), 422, "name")
    assert set(server.data_dir.glob("blobs/*")) <= before

"""The protocol as NVIDIA's Triton client speaks it, and by hand where that client will not make the mistake."""

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tritonclient.http import InferenceServerClient, InferenceServerException, InferInput, InferRequestedOutput

from benchmarks.harness import ok
from tests.helpers import QUICK, RISKY, SAFE

ROWS = [RISKY, SAFE]
INPUTS = [
    {"name": name, "shape": [2], "datatype": "BYTES" if type(cell) is str else "FP64", "data": [cell, SAFE[name]]}
    for name, cell in RISKY.items()
]


@pytest.fixture(scope="module")
def client(server):
    with InferenceServerClient(f"127.0.0.1:{server.port}") as opened:
        yield opened


def infer(server, model_id, inputs, **fields):
    return server.http.post(f"/v2/models/{model_id}/infer", json={"inputs": inputs} | fields)


def assert_failure(reply, status, naming):
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    assert naming in reply.json()["error"]


def test_the_client_finds_the_server_and_the_model(client, fraud_model):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata()["name"] == "rarefy"
    assert client.is_model_ready(fraud_model, fraud_model)
    assert not client.is_model_ready("nothing")
    assert not client.is_model_ready(fraud_model, "1")
    outputs = client.get_model_metadata(fraud_model)["outputs"]
    assert [(output["name"], output["shape"]) for output in outputs] == [
        ("predict", [-1, 1]),
        ("predict_proba", [-1, 2]),
    ]
    with pytest.raises(InferenceServerException, match="No model"):
        client.get_model_metadata("nothing")


@pytest.mark.parametrize("binary", [True, False])
def test_inputs_built_from_the_metadata_get_the_predict_routes_numbers(server, client, fraud_model, binary):
    rows, inputs = [RISKY, SAFE if binary else RISKY | {"country": "DE"}], []  # JSON has no NaN for the missing value
    for wanted in client.get_model_metadata(fraud_model)["inputs"]:
        cells = np.array([[row[wanted["name"]]] for row in rows], object if wanted["datatype"] == "BYTES" else float)
        inputs.append(InferInput(wanted["name"], [2, 1], wanted["datatype"]).set_data_from_numpy(cells, binary))
    ok(server.http.put("/v1/aliases/triton", json={"model_id": fraud_model}))
    outputs = None if binary else [InferRequestedOutput(name, False) for name in ("predict_proba", "predict")]
    result, expected = client.infer("triton", inputs, outputs=outputs, request_id="7"), server.predict("triton", rows)
    assert result.as_numpy("predict_proba").tolist() == expected["probabilities"]
    assert result.as_numpy("predict").astype(str).ravel().tolist() == expected["labels"]
    assert result.get_response().items() >= {"id": "7", "model_name": "triton", "model_version": fraud_model}.items()


def test_one_matrix_holds_the_columns_in_order(server, client, payments):
    forest = {"ensemble": {"algorithm": "random_forest", "n_estimators": 3}}
    model_id = server.train(payments, "amount", exclude=["country", "channel", "fraud"], **QUICK | forest)
    matrix, expected = [[3, 12], [14, None]], server.predict(model_id, ROWS)["predictions"]
    tensor = InferInput("x", [2, 2], "FP32").set_data_from_numpy(np.array(matrix, np.float32))
    assert client.infer(model_id, [tensor], model_id).as_numpy("predict").ravel().tolist() == expected
    nested = {"name": "x", "shape": [2, 2], "datatype": "INT64", "data": matrix}
    assert ok(infer(server, model_id, [nested]))["outputs"][0]["data"] == expected


def test_null_is_a_missing_value_and_an_unseen_category_is_reported(server, fraud_model):
    reply = ok(infer(server, fraud_model, [INPUTS[0], INPUTS[1] | {"data": ["US", "JP"]}, *INPUTS[2:]]))
    expected = server.predict(fraud_model, [RISKY, SAFE | {"country": "JP"}])
    assert reply["outputs"][1]["data"] == np.ravel(expected["probabilities"]).tolist()
    assert reply["parameters"] == {"calibrated": True, "warnings": expected["warnings"][0]}


@pytest.mark.parametrize(
    ("change", "naming"),
    [
        ({"name": "other"}, "amount"),
        ({"name": "hour"}, "twice"),
        ({"data": [1]}, "1 elements"),
        ({"data": [[1], [2, 3]]}, "nested"),
        ({"data": ["lots", 1]}, "amount"),
        ({"data": None}, "binary_data_size"),
        ({"shape": [2, 2]}, "shape"),
        ({"datatype": "FLOAT"}, "datatype"),
    ],
)
def test_a_wrong_input_is_named(server, fraud_model, change, naming):
    assert_failure(infer(server, fraud_model, [INPUTS[0] | change, *INPUTS[1:]]), 400, naming)


def test_every_other_failure_has_the_protocols_form_too(server, fraud_model):
    assert_failure(infer(server, fraud_model, INPUTS, outputs=[{"name": "logits"}]), 400, "predict_proba")
    assert_failure(infer(server, fraud_model, [INPUTS[0] | {"shape": [10**12]}]), 413, "limit")
    assert_failure(infer(server, "nothing", INPUTS), 404, "nothing")
    assert_failure(server.http.get("/v2/nothing"), 404, "/docs")
    assert_failure(server.http.get("/v2", headers={"origin": "https://other.example"}), 403, "Origin")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(["BYTES", "BOOL", "UINT64", "FP16", "FP64"]), st.binary(max_size=20), st.integers(-1, 1))
def test_any_binary_data_is_scored_or_refused(server, fraud_model, datatype, raw, slip):
    tensor = {"name": "amount", "shape": [2], "datatype": datatype, "parameters": {"binary_data_size": len(raw) + slip}}
    text = orjson.dumps({"inputs": [tensor, *INPUTS[1:]]})
    headers = {"inference-header-content-length": str(len(text))}
    reply = server.http.post(f"/v2/models/{fraud_model}/infer", content=text + raw, headers=headers)
    assert reply.status_code == 200 or (reply.status_code == 400 and "amount" in reply.json()["error"])

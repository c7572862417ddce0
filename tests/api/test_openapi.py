import re
import subprocess

import pytest

from benchmarks.harness import PAYMENTS, RAREFY, ok, running
from tests.helpers import FOREST, assert_problem


@pytest.fixture(scope="module")
def document(server):
    return server.get("/openapi.json")


def operations(document):
    return [(path, method, operation) for path, item in document["paths"].items() for method, operation in item.items()]


def test_every_route_parameter_and_field_is_described(document):
    bare = [path for path, _, operation in operations(document) if not operation.get("description")]
    for path, _, operation in operations(document):
        bare += [f"{path} {item['name']}" for item in operation.get("parameters", []) if not item.get("description")]
    for name, schema in document["components"]["schemas"].items():
        fields = schema.get("properties", {}).items()
        bare += [f"{name}.{key}" for key, field in fields if not field.keys() & {"description", "const", "$ref"}]
    assert bare == []


def test_every_documented_error_is_a_problem(document):
    for path, _, operation in operations(document):
        for status, reply in operation["responses"].items():
            if status.startswith(("4", "5")) and path.startswith("/v1"):
                assert list(reply["content"]) == ["application/problem+json"], (path, status)


def test_the_docs_page_needs_no_internet_and_offers_the_example_table(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.http.get("/docs").text)
    assert links
    assert all(link.startswith("/") and server.http.get(link).is_success for link in links)
    assert server.http.get("/docs/examples/payments.csv").content == PAYMENTS.read_bytes()


def test_every_example_of_a_v1_request_works(server, document, new_payments, fraud_model):
    tried = 0
    for path, method, operation in operations(document):
        contents = operation.get("requestBody", {}).get("content", {}) if re.match("/v1/(?!alias)", path) else {}
        for media_type, content in contents.items():
            if media_type == "multipart/form-data":
                continue
            for example in [item["value"] for item in content.get("examples", {}).values()] or [content["example"]]:
                if isinstance(example, str):
                    body = {"content": example, "headers": {"content-type": media_type}}
                else:
                    body = {"json": example | ({"dataset_id": new_payments} if "dataset_id" in example else {})}
                reply = server.http.request(method, path.format(model_id=fraud_model, dataset_id=new_payments), **body)
                assert ok(reply)
                assert reply.status_code != 202 or server.finish(reply.json()["id"])["error"] is None
                tried += 1
    assert tried >= 8


def test_an_unknown_route_or_method_is_a_problem(server):
    assert_problem(server.http.get("/v1/nothing"), 404, "/docs")
    assert_problem(server.http.put("/v1/jobs"), 405, "PUT")


def test_generated_requests_meet_no_server_error_and_no_undocumented_reply(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with running(job_timeout_seconds=5) as fuzzed:
        dataset_id = fuzzed.upload(PAYMENTS)
        job = fuzzed.finish(fuzzed.submit(dataset_id, "fraud", ensemble=FOREST))
        # Real ids take the requests past the 404s. Deletes get none, or the others would lose theirs.
        (tmp_path / "schemathesis.toml").write_text(f"""
            [[operations]]
            exclude-method = "DELETE"
            [operations.parameters]
            "path.dataset_id" = "{dataset_id}"
            "body.dataset_id" = "{dataset_id}"
            "body.target" = "fraud"
            "path.job_id" = "{job["id"]}"
            "path.model_id" = "{job["model_id"]}"
        """)
        options = ["--checks", checks, "--phases", "fuzzing", "--max-examples", "15", "--seed", "0", "--no-shrink"]
        command = [RAREFY.with_name("schemathesis"), "run", f"{fuzzed.url}/openapi.json", *options]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env={"NO_PROXY": "*"})
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr

import json

from playwright.sync_api import expect

from benchmarks.harness import PAYMENTS


def open_operation(page, name):
    operation = page.locator(f".opblock[id$='-{name}']")
    operation.locator(".opblock-summary-control").click()
    return operation


def execute(operation):
    operation.get_by_role("button", name="Execute").click()
    return json.loads(operation.locator(".live-responses-table .highlight-code pre").inner_text())


def test_the_steps_at_the_top_of_the_docs_page_reach_a_prediction(page):
    page.goto("/docs")
    upload = open_operation(page, "upload_dataset")
    upload.locator("input[type=file]").set_input_files(PAYMENTS)
    dataset = execute(upload)

    train = open_operation(page, "train")
    body = train.locator("textarea")
    expect(body).to_contain_text("dataset_id")
    body.fill(json.dumps(json.loads(body.input_value()) | {"dataset_id": dataset["id"]}))
    job = execute(train)

    wait = open_operation(page, "get_job")
    wait.get_by_placeholder("job_id").fill(job["id"])
    wait.get_by_placeholder("wait").fill("60")
    model_id = execute(wait)["model_id"]

    predict = open_operation(page, "predict")
    predict.get_by_placeholder("model_id").fill(model_id)
    reply = execute(predict)
    assert (reply["model_id"], reply["labels"]) == (model_id, ["yes"])

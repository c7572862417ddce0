import csv
import io
import json
import os
import re
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.harness import PAYMENTS, eventually, running
from tests.helpers import FOREST, QUICK, RISKY, SLOW, noise_csv, rarefy

MARKUP = "<img src=x onerror=alert(1)>"
LONG = "an_unbroken_name_" * 12


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_link(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def field(page, label):
    return page.get_by_label(label, exact=True)


def shown_id(page, collection):
    page.wait_for_url(re.compile(f"#/{collection}/"))
    return page.url.partition("#/")[2].split("/")[1]


def forgive(complaints, status):
    """A browser logs every refusal, however well the page then explains it."""
    complaints[:] = [text for text in complaints if f"status of {status}" not in text]


def awkward_csv():
    rng = np.random.default_rng(0)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([MARKUP, LONG, "__proto__", "it's", "kind", "price"])
    for a, b, c in rng.normal(size=(200, 3)).round(2):
        kind = MARKUP if a > 1 else LONG if b > 1 else "plain"
        writer.writerow([a, b, c, "$(x) 'y'" if c > 0 else "z", kind, round(50 + 9 * a + c, 2)])
    return text.getvalue().encode()


@pytest.fixture(scope="module")
def awkward(server):
    return server.upload(awkward_csv(), f"{MARKUP}.csv")


def test_a_new_user_gets_from_a_file_to_a_prediction(page, server):
    page.goto("/")
    page.locator("input[type=file]").set_input_files(PAYMENTS)
    expect(page.locator(".bars")).to_contain_text("93 · 2.3%")
    expect(field(page, "Method")).to_have_value("auto")
    field(page, "Method").select_option("balanced_random_forest")
    press(page, "Train")

    model = server.get(f"/v1/models/{shown_id(page, 'models')}")
    expect(page.locator(".tile").first).to_contain_text(f"{model['metrics']['average_precision']:.3f}Guessing: 0.023")
    expect(page.locator("canvas")).to_have_count(3)

    open_link(page, "Predict")
    page.reload()
    for name, value in RISKY.items():
        (field(page, name).select_option if isinstance(value, str) else field(page, name).fill)(str(value))
    press(page, "Predict")
    probability = server.predict(model["id"], [RISKY])["probabilities"][0][1]
    expect(page.locator(".verdict")).to_have_text(f"{round(100 * probability, 1):g}%")
    expect(page.locator(".answer")).to_contain_text(re.compile(r"Flagged.*amount = 950\+"))

    page.locator("input[type=file]").set_input_files(PAYMENTS)
    with page.expect_download() as download:
        press(page, "Download CSV")
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert download.value.suggested_filename == "payments-scored.csv"
    assert [row["predicted_label"] for row in rows] == server.predict(model["id"], PAYMENTS.read_bytes())["labels"]


def test_a_wide_file_can_be_dropped_and_its_columns_searched(page):
    lines = [[f"c{column}" for column in range(300)], *np.random.default_rng(0).integers(0, 9, (30, 300)).tolist()]
    text = "\n".join(",".join(map(str, line)) for line in lines)
    page.goto("/")
    script = "text => { const data = new DataTransfer(); data.items.add(new File([text], 'wide.csv')); return data; }"
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(script, text)})
    expect(field(page, "Column to predict")).to_have_value("")  # nothing here looks like a label
    page.get_by_text("Columns to use").click()
    page.get_by_role("searchbox", name="Leave out").fill("C299")
    expect(page.get_by_role("group", name="Leave out")).to_have_text("c299", use_inner_text=True)
    press(page, "Show 288 more")
    expect(page.get_by_role("cell", name="c299")).to_be_visible()


def test_the_example_leads_to_a_leaderboard_with_a_baseline(page):
    page.goto("/")
    press(page, "Try an example")
    field(page, "Method").select_option("compare")
    field(page, "random_forest").uncheck()
    field(page, "lightgbm").uncheck()
    press(page, "Compare")
    expect(page.get_by_role("row").filter(has_text="baseline")).to_contain_text("logistic_regression")
    expect(page.locator(".legend li")).to_have_count(2)
    open_link(page, "balanced_random_forest")
    expect(page.get_by_role("heading", level=1)).to_have_text("Predicts fraud = yes")


def test_the_slider_moves_by_keyboard_and_saves_the_threshold_that_it_shows(page, server, fraud_model):
    rows = server.get(f"/v1/models/{fraud_model}/report")["thresholds"]
    cheapest = min(rows, key=lambda row: row["false_positives"] + 40 * row["false_negatives"])
    chosen = rows[rows.index(cheapest) + 1]
    page.goto(f"/#/models/{fraud_model}")
    field(page, "A miss costs").fill("40")
    press(page, "Find the lowest cost")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".outcomes")).to_contain_text(f"{chosen['false_positives']:,.0f}false alarms")
    expect(page.locator(".figures")).to_contain_text(
        f"{chosen['false_positives'] + 40 * chosen['false_negatives']:,.0f}"
    )
    press(page, "Save as a new model")
    expect(page.get_by_text("This is a copy")).to_be_visible()
    assert server.get(f"/v1/models/{shown_id(page, 'models')}")["threshold"] == chosen["threshold"]


def test_the_form_sends_what_was_typed_and_nothing_else(page, server, payments, complaints):
    page.goto(f"/#/datasets/{payments}")
    field(page, "Method").select_option("bagging")
    for title in ("Parameters", "Columns to use", "Validation, threshold and more"):
        page.get_by_text(title, exact=True).click()
    field(page, "N estimators").fill("0")
    press(page, "Train")
    expect(page.get_by_role("alert").filter(has_text="n_estimators")).to_be_visible()
    forgive(complaints, 422)

    field(page, "N estimators").fill("3")
    field(page, "Max features").fill("1.0")
    field(page, "Estimator").select_option("tree")
    field(page, "Max depth").fill("2")
    field(page, "Validation").select_option("holdout")
    page.get_by_role("group", name="Leave out").get_by_label("country").check()
    press(page, "Train")
    model = server.get(f"/v1/models/{shown_id(page, 'models')}")
    job = server.get(f"/v1/jobs/{model['job_id']}")
    ensemble, tree = job["request"]["ensemble"], {"type": "tree", "max_depth": 2}
    assert ensemble == {"algorithm": "bagging", "n_estimators": 3, "max_features": 1, "estimator": tree}
    assert isinstance(ensemble["max_features"], float)  # all of the columns, where the integer would mean one
    assert (job["request"]["validation"], job["request"]["exclude"]) == ({"method": "holdout"}, ["country"])


def test_every_method_has_a_form_with_all_of_its_parameters(page, server, payments):
    page.goto(f"/#/datasets/{payments}")
    for method in server.get("/v1/algorithms")["items"]:
        if "classification" in method["tasks"]:
            field(page, "Method").select_option(method["algorithm"])
            controls = page.locator("details", has_text="Source:").locator("> div > .fields > *")
            expect(controls).to_have_count(len(method["parameters"]["properties"]) - 1)


def test_a_running_job_can_be_cancelled(page, server):
    job_id = server.submit(server.upload(noise_csv()), "fraud", **SLOW)
    try:
        page.goto(f"/#/jobs/{job_id}")
        expect(page.get_by_role("progressbar")).to_be_visible()
        press(page, "Cancel")
        expect(page.get_by_text("This job was cancelled")).to_be_visible()
    finally:
        server.http.post(f"/v1/jobs/{job_id}/cancel")


@pytest.mark.parametrize(("target", "ensemble"), [("kind", FOREST), ("price", {"algorithm": "linear_regression"})])
def test_odd_names_stay_text_and_fit_a_narrow_screen(page, server, awkward, target, ensemble):
    model = f"models/{server.train(awkward, target, ensemble=ensemble)}"
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("datasets", f"datasets/{awkward}", model, f"{model}/use", f"{model}/details"):
        page.goto(f"/#/{path}")
        page.reload()
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), path


def test_the_copied_call_runs_in_a_shell_and_uses_the_alias(page, server, awkward):
    model_id = server.train(awkward, "kind", ensemble=FOREST)
    page.goto(f"/#/models/{model_id}/use")
    field(page, "Alias").fill("from-console")
    press(page, "Set alias")
    expect(page.locator("pre")).to_contain_text("/v1/models/from-console/predict")
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    call = page.evaluate("() => navigator.clipboard.readText()")
    assert call.startswith(f"curl '{server.url}/")
    assert "$(x)" in call
    reply = json.loads(subprocess.check_output(["sh", "-c", call], env=os.environ | {"no_proxy": "*"}))
    assert (reply["model_id"], reply["warnings"]) == (model_id, [])


def test_a_move_that_would_break_callers_is_explained_and_can_be_forced(
    page, server, payments, fraud_model, complaints
):
    narrow = server.train(payments, "fraud", **QUICK, exclude=["hour"])
    server.http.put("/v1/aliases/in-use", json={"model_id": narrow}).raise_for_status()
    page.goto(f"/#/models/{fraud_model}/use")
    field(page, "Alias").fill("in-use")
    press(page, "Set alias")
    expect(page.locator(".refusal")).to_contain_text("also needs the column 'hour'")
    assert server.get("/v1/aliases/in-use")["model_id"] == narrow
    field(page, "Alias").fill("another")
    expect(page.locator(".refusal")).to_be_hidden()
    field(page, "Alias").fill("in-use")
    press(page, "Set alias")
    press(page, "Move anyway")
    expect(page.locator(".alias", has_text="in-use")).to_be_visible()
    assert server.get("/v1/aliases/in-use")["model_id"] == fraud_model
    forgive(complaints, 409)


def test_a_downloaded_model_can_be_imported_used_without_its_dataset_and_deleted(page, server, fraud_model, complaints):
    page.goto(f"/#/models/{fraud_model}")
    with page.expect_download() as download:
        press(page, "Download")
    open_link(page, "Models")
    expect(page.get_by_role("button", name="Import a model")).to_be_visible()
    page.locator("input[type=file]").set_input_files(download.value.path())
    copy = shown_id(page, "models")
    open_link(page, "Predict")
    expect(page.locator(".verdict")).to_contain_text("%")
    press(page, "Delete")
    page.wait_for_url("**/#/models")
    page.goto(f"/#/models/{copy}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Not found")
    forgive(complaints, 404)


def test_a_file_that_cannot_be_read_is_explained_and_reading_options_mend_it(page, complaints):
    ragged = {"name": "r.csv", "mimeType": "text/csv", "buffer": b"zip,b,c\n" + b"1,2,3\n" * 9 + b"1,2,3,4,5\n1,2,3\n"}
    page.goto("/")
    page.locator("input[type=file]").set_input_files(ragged)
    expect(page.get_by_role("alert")).to_contain_text("ragged_rows")
    forgive(complaints, 422)
    page.get_by_text("Reading options").click()
    field(page, "Ragged rows").select_option("skip")
    field(page, "Types").fill("zip = category")
    page.locator("input[type=file]").set_input_files(ragged)
    expect(page.get_by_role("row").filter(has_text="category")).to_contain_text("zip")
    expect(page.get_by_text("Worth knowing")).to_be_visible()


def test_a_locked_server_asks_for_a_key_then_shows_the_page_that_was_wanted(page, complaints):
    with running(require_key=True) as locked:
        key = rarefy("keys", "create", "me", "--data-dir", locked.data_dir).stdout
        page.goto(f"{locked.url}/#/models")
        field(page, "API key").fill("wrong")
        press(page, "Use this key")
        expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
        eventually(lambda: locked.http.get("/v1/jobs", headers={"Authorization": f"Bearer {key.strip()}"}).is_success)
        field(page, "API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text("There is no model yet.")).to_be_visible()
        page.goto(f"{locked.url}/")
        press(page, "Try an example")
        expect(page.get_by_role("heading", level=1)).to_have_text("payments.csv")
    open_link(page, "Jobs")
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer")
    page.goto("about:blank")  # or a request that is still under way would fail after the complaints are cleared
    forgive(complaints, 401)
    complaints[:] = [text for text in complaints if "ERR_CONNECTION" not in text]

"""Whatever a release has stored, every later release can use."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.harness import ok, running
from service import notices
from service.model import load_model, save_model
from service.model.specification_records import MethodRecord, RuleRecord
from service.model.threshold_rules import FBeta, MinRecall
from service.notices import Notice
from service.training.evaluation.apply_threshold import with_threshold
from tests.formats.record import CURRENT
from tests.helpers import QUICK


def assert_same_answer(reply, expected):
    numbers = "probabilities" if "labels" in expected else "predictions"
    np.testing.assert_allclose(reply[numbers], expected[numbers], rtol=1e-9)
    assert reply.get("labels") == expected.get("labels")


@pytest.mark.parametrize("recorded", sorted(CURRENT.parent.glob("schema-*")), ids=lambda path: path.name)
def test_a_recorded_folder_and_model_file_still_work(recorded, tmp_path):
    assert CURRENT.is_dir(), "a format has a new version; run: python -m tests.formats.record"
    expected = json.loads((recorded / "expected.json").read_text())
    with running(shutil.copytree(recorded / "data", tmp_path / "data")) as server:
        assert [job["status"] for job in server.get("/v1/jobs")["items"]] == ["succeeded"] * len(expected["replies"])
        assert len(server.get("/v1/models")["items"]) == len(expected["replies"])
        for reply in expected["replies"]:
            assert_same_answer(server.predict(reply["model_id"], expected["rows"]), reply)

        imported = ok(server.http.post("/v1/models", files={"file": (recorded / "model.npz").read_bytes()}))
        assert_same_answer(server.predict(imported["id"], expected["rows"]), expected["replies"][0])
        dataset = server.get("/v1/datasets")["items"][0]
        assert server.train(dataset["id"], "fraud", **QUICK)

        request = {"dataset_id": dataset["id"], "keep": ["hour"]}
        job = server.finish(ok(server.http.post(f"/v1/models/{imported['id']}/scorings", json=request))["id"])
        first = next(csv.DictReader(server.http.get(f"/v1/jobs/{job['id']}/file").text.splitlines()))
        assert int(first["hour"]) == dataset["preview"][0]["hour"]
        reply = server.predict(imported["id"], dataset["preview"][:1])
        assert float(first["probability_yes"]) == reply["probabilities"][0][1]

        again = ok(server.http.post(f"/v1/datasets/{dataset['id']}/readings", json={"types": {"hour": "category"}}))
        assert again["preview"] == [row | {"hour": f"{row['hour']:.0f}"} for row in dataset["preview"]]


def test_a_dataset_of_schema_1_keeps_the_options_that_its_user_set(tmp_path):
    folder = shutil.copytree(CURRENT.with_name("schema-0001-model-1") / "data", tmp_path / "data")
    with closing(sqlite3.connect(folder / "rarefy.db")) as database, database:
        database.execute("""UPDATE datasets SET profile = json_set(profile, '$.reading.kept_words', json('["NA"]'))""")
    with running(folder) as server:
        assert server.get("/v1/datasets")["items"][0]["options"] == {"kept_words": ["NA"]}


def test_a_model_of_dates_from_format_1_keeps_its_numbers_and_its_held_out_periods():
    recorded = CURRENT.with_name("schema-0001-model-1")
    model, expected = (
        load_model(recorded / "dated-model.npz"),
        json.loads((recorded / "dated-expected.json").read_text()),
    )
    np.testing.assert_allclose(model.predict_rows(expected["rows"]).values, expected["reply"]["probabilities"], 1e-9)
    card = with_threshold(model, MinRecall(**expected["rule"])).card
    assert {"threshold": card.threshold, "confusion_matrix": card.metrics.confusion_matrix} == expected["under_rule"]


def test_a_model_opens_although_its_specification_is_no_longer_valid(tmp_path):
    model = load_model(CURRENT / "model.npz")
    outdated = {
        "ensemble": MethodRecord(algorithm="a_method_since_renamed", n_estimators=10**9),
        "threshold_rule": RuleRecord(rule="a_rule_since_removed", level=3),
    }
    save_model(replace(model, card=model.card.model_copy(update=outdated)), tmp_path / "model.npz")
    card = load_model(tmp_path / "model.npz").card.model_dump()
    assert card["ensemble"] == {"algorithm": "a_method_since_renamed", "n_estimators": 10**9}
    assert card["threshold_rule"] == {"rule": "a_rule_since_removed", "level": 3}


def test_a_stored_warning_is_known_by_its_code_whatever_its_text(tmp_path):
    model = load_model(CURRENT / "model.npz")
    warnings = [Notice.of("An earlier wording.", notices.PRECISION_OUT_OF_REACH.code), notices.TINY_CLASS(count=3)]
    save_model(replace(model, card=model.card.model_copy(update={"warnings": warnings})), tmp_path / "model.npz")
    assert with_threshold(load_model(tmp_path / "model.npz"), FBeta()).card.warnings == warnings[1:]


def test_a_queued_request_that_is_no_longer_valid_fails_by_naming_the_field(tmp_path):
    folder = shutil.copytree(CURRENT.with_name("schema-0001-model-1") / "data", tmp_path / "data")
    with closing(sqlite3.connect(folder / "rarefy.db")) as database, database:
        database.execute("""UPDATE jobs SET status = 'queued', finished_at = NULL, request = '{"label": "fraud"}'""")
    with running(folder) as server:
        job = server.finish(server.get("/v1/jobs")["items"][0]["id"])
    assert (job["status"], job["request"]) == ("failed", {"label": "fraud"})
    assert "`label` is not a known field" in job["error"]

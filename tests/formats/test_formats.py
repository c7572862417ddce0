"""Whatever a release has stored, every later release can use."""

import json
import shutil

import numpy as np
import pytest

from benchmarks.harness import ok, running
from service.model import load_model
from service.model.threshold_rules import MinRecall
from service.training.evaluation.threshold_choice import with_threshold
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
        assert server.train(server.get("/v1/datasets")["items"][0]["id"], "fraud", **QUICK)


def test_a_model_of_dates_from_format_1_keeps_its_numbers_and_its_held_out_periods():
    recorded = CURRENT.with_name("schema-0001-model-1")
    model, expected = (
        load_model(recorded / "dated-model.npz"),
        json.loads((recorded / "dated-expected.json").read_text()),
    )
    np.testing.assert_allclose(model.predict_rows(expected["rows"]).values, expected["reply"]["probabilities"], 1e-9)
    card = with_threshold(model, MinRecall(**expected["rule"])).card
    assert {"threshold": card.threshold, "confusion_matrix": card.metrics.confusion_matrix} == expected["under_rule"]

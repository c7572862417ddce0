"""The manual's examples run as they are written."""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from pydantic import TypeAdapter

from benchmarks.harness import RAREFY
from service.algorithms.catalogue import Ensemble
from service.algorithms.fitting import FitContext
from service.algorithms.methods import bagging
from service.api.routes.submissions import TrainingJob
from tests.algorithms.data import blobs
from tests.helpers import RISKY, ROOT, examples

ADDRESS = "127.0.0.1:8000"


@pytest.fixture
def shell(server, tmp_path, monkeypatch):
    """Run the `bash` examples of some pages as one script, in a folder that holds only `examples/`."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAREFY_")}
    variables = {"RAREFY_URL": server.url, "PATH": f"{RAREFY.parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}

    def run(*pages):
        script = "".join(block for page in pages for block in examples(page, "bash"))
        assert script.count("http://") == script.count(f"http://{ADDRESS}")
        script = 'curl() { command curl --fail "$@"; }\n' + script.replace(ADDRESS, f"127.0.0.1:{server.port}")
        return subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], env=inherited | variables, text=True)

    return run


def test_the_calls_in_the_readme_reach_a_prediction(shell):
    reply = json.loads(shell("README.md"))
    assert (reply["labels"], reply["calibrated"]) == (["yes"], True)


def test_the_tutorial_reaches_a_prediction_with_reasons(shell):
    reply = json.loads(shell("docs/tutorial.md").splitlines()[-1])
    assert (reply["labels"], len(reply["reasons"][0]["columns"])) == (["yes"], 2)


def test_the_command_line_examples_score_a_file(shell, server, tmp_path):
    assert float(shell("docs/command-line.md").split()[-1]) == server.get("/v1/models/payments")["threshold"]
    assert (tmp_path / "scored.csv").read_text().count("\n") == 4001


def test_the_serving_examples_give_the_same_numbers_by_every_route(shell, server, tmp_path, capsys):
    shell("README.md", "docs/serving.md")
    assert (tmp_path / "scores.csv").read_text().count("\n") == 4001
    for example in examples("docs/serving.md", "python"):
        exec(example.replace(ADDRESS, f"127.0.0.1:{server.port}"), {})
    printed = capsys.readouterr().out
    assert str(np.array(server.predict("fraud", [RISKY])["probabilities"])) in printed
    assert "['no' 'yes']" in printed


def test_the_upload_example_overrules_a_type(shell):
    columns = json.loads(shell("docs/data-formats.md"))["columns"]
    assert {column["name"]: column["type"] for column in columns}["hour"] == "category"


def test_the_specifications_are_valid():
    assert TypeAdapter(Ensemble).validate_json(examples("docs/methods.md", "json")[0]).n_estimators == 200
    assert TrainingJob.model_validate_json(examples("docs/evaluation.md", "json")[0]).split_column == "paid_at"
    assert TrainingJob.model_validate_json(examples("docs/search.md", "json")[0]).search.trials == 30


def test_the_example_of_a_new_method_trains():
    names = dict(vars(bagging))
    exec(examples("docs/methods.md", "python")[0], names)
    assert names["BalancedBootstrap"]().fit(blobs([200, 20]), FitContext()).class_counts.tolist() == [20, 20]


def test_links_between_the_pages_resolve():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor

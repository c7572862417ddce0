import json
import os
import pty
import signal
import subprocess

import pytest

from benchmarks.harness import PAYMENTS, RAREFY, eventually
from tests.helpers import FOREST, QUICK, SLOW, noise_csv

TRAIN = ("train", PAYMENTS, "--target", "fraud", "--method", json.dumps(FOREST))


def test_training_prints_the_figures_of_the_model_that_it_made(ask, server):
    result = ask(*TRAIN, "--alias", "from-train")
    model = server.get("/v1/models/from-train")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(f"Model {model['id']}\nPredicts fraud = yes with balanced_random_forest")
    assert f"{model['metrics']['average_precision']:.3f}" in result.stdout
    assert f"rarefy predict from-train FILE -o scored.csv --url {server.url}" in result.stdout


def test_an_alias_moves_to_a_model_that_would_break_its_callers_only_by_force(ask, server, payments):
    narrow = server.train(payments, "fraud", **QUICK, exclude=["hour"])
    ask("alias", "forced", narrow)
    refused = ask(*TRAIN, "--alias", "forced", "--json")
    kept = json.loads(refused.stdout)["id"]
    assert (refused.returncode, server.get("/v1/aliases/forced")["model_id"]) == (2, narrow)
    assert "'hour'" in refused.stderr
    assert refused.stderr.endswith(f"rarefy alias forced {kept} --force\n")
    assert ask("alias", "forced", kept).returncode == 2
    assert ask("alias", "forced", kept, "--force").stdout == f"forced now names {kept}.\n"

    ask("alias", "forced", narrow)
    forced = json.loads(ask(*TRAIN, "--alias", "forced", "--force", "--json").stdout)
    assert server.get("/v1/aliases/forced")["model_id"] == forced["id"]


def test_force_without_an_alias_is_a_mistake(ask):
    result = ask(*TRAIN, "--force")
    assert (result.returncode, result.stdout) == (2, "")
    assert "--alias" in result.stderr


def test_flags_and_set_reach_the_job_and_json_is_the_model(ask):
    fields = ("--set", "validation.folds=3", "--set", "ensemble.max_depth=4", "--set", "threshold.beta=2")
    flags = ("--positive-label", "no", "-x", "country", "--read", 'types={"hour": "category"}')
    model = json.loads(ask(*TRAIN, *fields, *flags, "--json").stdout)
    assert (model["validation"]["folds"], model["ensemble"]["max_depth"], model["threshold_rule"]["beta"]) == (3, 4, 2)
    assert model["positive_label"] == "no"
    assert {feature["name"]: feature["type"] for feature in model["features"]} == {
        "amount": "number",
        "channel": "category",
        "hour": "category",
        "account_days": "number",
    }


@pytest.mark.parametrize(
    ("arguments", "naming"),
    [
        (("train", "absent.csv", "-t", "fraud"), "There is no file absent.csv"),
        (("train", PAYMENTS), "Missing option '--target'"),
        (("train", PAYMENTS, "-t", "frod"), "did you mean 'fraud'"),
        (("train", PAYMENTS, "-t", "fraud", "-m", "forest"), "forest"),
        ((*TRAIN, "--set", "seed"), "NAME=VALUE"),
        ((*TRAIN, "--set", "target.name=x"), "`target` has no fields"),
        ((*TRAIN, "--set", "seed=NaN"), "`seed`"),
    ],
)
def test_a_mistake_is_one_line_and_exit_code_2_and_leaves_no_dataset(ask, server, arguments, naming):
    newest = server.get("/v1/datasets", limit=1)["items"]
    result = ask(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert naming in result.stderr
    assert server.get("/v1/datasets", limit=1)["items"] == newest


def test_a_comparison_ranks_the_methods_beside_a_baseline(ask, server):
    lines = ask("compare", PAYMENTS, "-t", "fraud", "-m", "tree", "-m", json.dumps(FOREST)).stdout.splitlines()
    entries = server.get("/v1/jobs", kind="compare", limit=1)["items"][0]["result"]["entries"]
    assert [line.split()[-1] for line in lines[1:4]] == [entry["model_id"] for entry in entries]
    assert sum("logistic_regression (baseline)" in line for line in lines) == 1


def test_a_terminal_sees_progress_and_ctrl_c_cancels_the_job(server, environment, tmp_path):
    (tmp_path / "noise.csv").write_bytes(noise_csv())
    screen, terminal = pty.openpty()
    arguments = ["train", "noise.csv", "-t", "fraud", "-m", json.dumps(SLOW["ensemble"]), "--url", server.url]
    with subprocess.Popen(
        [RAREFY, *arguments], cwd=tmp_path, env=environment | {"TERM": "xterm"}, stderr=terminal
    ) as command:
        os.close(terminal)
        try:
            eventually(lambda: b"%" in os.read(screen, 4096))
        finally:
            command.send_signal(signal.SIGINT)
    os.close(screen)
    assert command.returncode == 130
    assert server.get("/v1/jobs", limit=1)["items"][0]["status"] == "cancelled"

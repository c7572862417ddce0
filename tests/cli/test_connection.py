import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
import typer

from benchmarks.harness import PAYMENTS, eventually, free_port, running
from service.cli.client import Client
from tests.helpers import FOREST, SLOW, noise_csv


@pytest.fixture
def stranger():
    """Some other program's server, which notes what it is asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["Authorization"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<h1>A blog</h1>")

    with HTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        yield other.server_port, asked
        other.shutdown()


def test_with_no_server_the_data_folder_gives_the_same_model_and_scores(run, ask, fraud_model, tmp_path):
    trained = run("train", PAYMENTS, "-t", "fraud", "-m", json.dumps(FOREST), "--alias", "fraud")
    assert (trained.returncode, trained.stderr) == (0, "")
    assert (tmp_path / "rarefy-data").is_dir()
    scored = run("predict", "fraud", PAYMENTS)
    assert (scored.stdout.count("\n"), scored.stderr) == (4001, "")
    assert scored.stdout == ask("predict", fraud_model, PAYMENTS).stdout


def test_a_server_on_this_machine_is_found_unless_a_folder_is_named(run, server, fraud_model, tmp_path):
    assert run("show", fraud_model, port=server.port).returncode == 0
    assert list(tmp_path.iterdir()) == []
    assert run("list", "models", "--json", "--data-dir", tmp_path, port=server.port).stdout == "[]\n"


def test_another_program_on_the_port_is_sent_no_key_and_no_data(run, stranger, tmp_path):
    port, asked = stranger
    result = run("predict", "fraud", PAYMENTS, port=port, key="secret")
    assert (result.returncode, "no data folder" in result.stderr, list(tmp_path.iterdir())) == (3, True, [])
    assert asked == [("/openapi.json", None)]


def test_a_url_that_leads_nowhere_says_so_and_is_never_replaced_by_the_folder(run, stranger, tmp_path):
    mistakes = [
        (f"http://127.0.0.1:{free_port()}", 5, "No answer from 127.0.0.1"),
        (f"http://127.0.0.1:{stranger[0]}", 5, "does not answer as Rarefy"),
        (f"127.0.0.1:{stranger[0]}", 2, "full address"),
    ]
    for url, code, naming in mistakes:
        result = run("list", "jobs", "--url", url)
        assert (result.returncode, result.stderr.count("\n"), naming in result.stderr) == (code, 1, True)
    assert list(tmp_path.iterdir()) == []


def test_a_stranger_that_answers_about_a_running_job_is_named(stranger, capsys):
    with httpx.Client(base_url=f"http://127.0.0.1:{stranger[0]}", trust_env=False) as http, pytest.raises(typer.Exit):
        Client(http).finish({"id": "job_1", "status": "running", "stage": "fitting", "progress": 0.5})
    assert "does not answer as Rarefy" in capsys.readouterr().err


def test_a_locked_server_needs_the_key_and_a_failed_job_exits_with_1(run, tmp_path):
    (tmp_path / "noise.csv").write_bytes(noise_csv())
    with running(require_key=True, job_timeout_seconds=2) as locked:
        key = run("keys", "create", "me", "--data-dir", locked.data_dir).stdout
        refused = run("list", "jobs", url=locked.url)
        assert (refused.returncode, "RAREFY_KEY" in refused.stderr) == (4, True)
        eventually(lambda: run("list", "jobs", url=locked.url, key=key).returncode == 0)
        failed = run("train", "noise.csv", "-t", "fraud", "-m", json.dumps(SLOW["ensemble"]), url=locked.url, key=key)
    assert (failed.returncode, "deadline" in failed.stderr) == (1, True)

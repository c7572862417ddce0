import json

from tests.helpers import FOREST, SLOW, noise_csv


def test_each_list_shows_what_the_server_holds(ask, server, payments, fraud_model):
    assert ask("alias", "listed", fraud_model).stdout == f"listed now names {fraud_model}.\n"
    expected = {
        "datasets": payments,
        "jobs": fraud_model,
        "models": fraud_model,
        "aliases": "listed",
        "methods": "auto",
    }
    for things, word in expected.items():
        assert word in ask("list", things, "--limit", 5000).stdout.split()
    assert (
        json.loads(ask("list", "models", "--limit", 1, "--json").stdout) == server.get("/v1/models", limit=1)["items"]
    )


def test_a_job_can_be_cancelled_and_deleted(ask, server):
    job_id = server.submit(server.upload(noise_csv()), "fraud", **SLOW)
    assert ask("cancel", job_id).stdout == f"Job {job_id} is cancelled.\n"
    assert ask("delete", "job", job_id).returncode == 0
    assert ask("cancel", job_id).returncode == 3


def test_names_reach_the_terminal_as_plain_text(ask, server):
    name, labels = "[red]x\x1b[2J", ["[/]", ":smile:", "c"]
    table = f"{name},kind\n" + "".join(f"{row % 3 + row / 100},{labels[row % 3]}\n" for row in range(60))
    model_id = server.train(server.upload(table.encode()), "kind", ensemble=FOREST)
    shown = ask("show", model_id).stdout
    assert all(text in shown for text in ["[red]x", *labels])
    assert "\x1b" not in shown


def test_a_regression_and_an_unmeasured_model_have_summaries(ask, server, payments):
    amount = server.train(payments, "amount", ensemble={"algorithm": "linear_regression"})
    unmeasured = server.train(payments, "fraud", ensemble=FOREST, validation={"method": "none"})
    assert "Mean absolute error" in ask("show", amount).stdout
    assert "no metrics" in ask("show", unmeasured).stdout

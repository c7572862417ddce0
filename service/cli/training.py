"""`rarefy train` and `rarefy compare`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from service.cli.failure import Exit, fail
from service.cli.options import (
    AsJson,
    Folder,
    Key,
    Read,
    Table,
    Url,
    connect,
    json_or_text,
    pairs,
    require_file,
    with_fields,
)
from service.cli.resources import Force, show_model

if TYPE_CHECKING:
    from service.cli.client import Client, Json

COMPARED = ("auto", "random_forest", "lightgbm")

commands = typer.Typer()

TargetOption = Annotated[str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")]
Positive = Annotated[
    str | None, typer.Option(metavar="LABEL", help="With two classes, the one to detect.", show_default="the rarer")
]
TaskOption = Annotated[
    Literal["classification", "regression"] | None, typer.Option(help="Needed if the target is many whole numbers.")
]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", "-x", metavar="COLUMN", help="A column not to learn from.")
]
Fields = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any other field of the job, such as validation.folds=3."),
]


@commands.command()
def train(
    file: Table,
    target: TargetOption,
    method: Annotated[
        str, typer.Option("--method", "-m", metavar="NAME", help="One of `rarefy list methods`.")
    ] = "auto",
    positive_label: Positive = None,
    task: TaskOption = None,
    exclude: Exclude = None,
    fields: Fields = None,
    read: Read = None,
    alias: Annotated[str | None, typer.Option(metavar="NAME", help="Point this alias at the new model.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
    data_dir: Folder = None,
) -> None:
    """Train a model on a file, and say how good it is."""
    from service.cli.terminal import say

    if force and alias is None:
        fail("--force applies only to the move of an alias; give --alias too, or leave it out.", Exit.BAD_INPUT)
    require_file(file)
    setup = {"target": target, "positive_label": positive_label, "task": task, "exclude": exclude}
    body, options = with_fields(setup | {"ensemble": _ensemble(method)}, fields), pairs(read, "--read")
    with connect(url, key, data_dir, runs_jobs=True, may_be_first=True) as client:
        model_id = _run(client, "/v1/jobs", file, options, body)["model_id"]
        try:
            show_model(client, model_id, as_json)  # first, so that a refused alias does not hide the model's id
        finally:
            if alias is not None:
                client.set_alias(alias, model_id, force)
    if not as_json:
        place = ["--url", url] if url else ["--data-dir", str(data_dir)] if data_dir else []
        say()
        say(f"Next: {shlex.join(['rarefy', 'predict', alias or model_id, 'FILE', '-o', 'scored.csv', *place])}")


@commands.command()
def compare(
    file: Table,
    target: TargetOption,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            "-m",
            metavar="NAME",
            help="A method's name, or its JSON. Repeat it.",
            show_default=", ".join(COMPARED),
        ),
    ] = None,
    positive_label: Positive = None,
    task: TaskOption = None,
    exclude: Exclude = None,
    fields: Fields = None,
    read: Read = None,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
    data_dir: Folder = None,
) -> None:
    """Train several methods on the same folds, and rank them."""
    from service.cli.summaries import print_leaderboard
    from service.cli.terminal import print_json, warn

    require_file(file)
    setup = {"target": target, "positive_label": positive_label, "task": task, "exclude": exclude}
    body = with_fields(setup | {"ensembles": [_ensemble(method) for method in methods or COMPARED]}, fields)
    options = pairs(read, "--read")
    with connect(url, key, data_dir, runs_jobs=True, may_be_first=True) as client:
        job = _run(client, "/v1/comparisons", file, options, body)
    warn(job["warnings"])
    (print_json if as_json else print_leaderboard)(job["result"])


def _ensemble(method: str) -> Any:
    return specification if isinstance(specification := json_or_text(method), dict) else {"algorithm": method}


def _run(client: "Client", route: str, file: Path, options: dict[str, str], body: "Json") -> "Json":
    from service.cli.terminal import warn

    dataset = client.upload(file, options)
    try:
        job = client.send("POST", route, json=body | {"dataset_id": dataset["id"]})
    except typer.Exit:
        client.discard("datasets", dataset)  # or each mistyped column would leave a copy of the file behind
        raise
    warn(dataset["warnings"])
    return client.finish(job)

"""The options that the client commands share, and what they come to."""

import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.failure import Exit, fail

if TYPE_CHECKING:
    from service.cli.client import Client

# What a job uses when it names no other, so that `--set validation.folds=3` is enough.
DEFAULT_KINDS = {
    "validation": {"method": "auto"},
    "threshold": {"rule": "f_beta"},
    "estimator": {"type": "tree"},
}

Table = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, Excel, Parquet, Arrow, JSON or ARFF.")]
ModelArgument = Annotated[str, typer.Argument(metavar="MODEL", help="A model's id, or an alias.")]
Read = Annotated[
    list[str] | None, typer.Option("--read", metavar="NAME=VALUE", help="A reading option, such as sheet=2024.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply, for a script.")]
Url = Annotated[str | None, typer.Option(envvar="RAREFY_URL", metavar="ADDRESS", help="The server to use.")]
Key = Annotated[str | None, typer.Option(envvar="RAREFY_KEY", metavar="TEXT", help="Its API key, if it asks for one.")]
Folder = Annotated[
    Path | None, typer.Option(envvar="RAREFY_DATA_DIR", help="Work on this data folder, with no server.")
]


def connect(
    url: str | None, key: str | None, data_dir: Path | None, runs_jobs: bool = False, may_be_first: bool = False
) -> AbstractContextManager["Client"]:
    """With no server, only a command that `may_be_first` makes the data folder, and only one that `runs_jobs` waits for
    the workers to load.
    """
    from service.cli.connection import open_client

    return open_client(url, key, data_dir, runs_jobs, may_be_first)


def require_file(path: Path) -> None:
    """Before any worker starts, so that a slip of the finger costs no wait."""
    if not path.is_file():
        fail(f"There is no file {path}.", Exit.BAD_INPUT)


def pairs(assignments: list[str] | None, flag: str) -> dict[str, str]:
    parts = [assignment.partition("=") for assignment in assignments or ()]
    if not all(name and equals for name, equals, _ in parts):
        fail(f"Write each {flag} as NAME=VALUE.", Exit.BAD_INPUT)
    return {name: value for name, _, value in parts}


def with_fields(body: dict[str, Any], assignments: list[str] | None) -> dict[str, Any]:
    """Apply each --set, whose name is a path such as validation.folds, and leave out what was not given."""
    body = {name: value for name, value in body.items() if value is not None}
    for path, text in pairs(assignments, "--set").items():
        *parents, last = path.split(".")
        node = body
        for parent in parents:
            if not isinstance(node := node.setdefault(parent, dict(DEFAULT_KINDS.get(parent, {}))), dict):
                fail(f"--set {path}: `{parent}` has no fields.", Exit.BAD_INPUT)
        node[last] = json_or_text(text)
    return body


def json_or_text(text: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except ValueError:
        return text
    return value

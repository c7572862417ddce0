"""The commands that list, show, name, cancel and delete what the service holds."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from service.cli.options import AsJson, Folder, Key, ModelArgument, Url, connect

if TYPE_CHECKING:
    from service.cli.client import Client

COLLECTIONS = {"dataset": "datasets", "job": "jobs", "model": "models", "alias": "aliases"}

commands = typer.Typer()

Force = Annotated[bool, typer.Option("--force", help="Move the alias even if that would break its callers.")]


@commands.command("list")
def list_things(
    things: Literal["datasets", "jobs", "models", "aliases", "methods"],
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 50,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
    data_dir: Folder = None,
) -> None:
    """List datasets, jobs, models, aliases or methods."""
    from service.cli.summaries import print_list
    from service.cli.terminal import print_json, tell

    with connect(url, key, data_dir, may_be_first=things == "methods") as client:
        found = client.get("/v1/algorithms")["items"] if things == "methods" else client.newest(things, limit + 1)
    if as_json:
        print_json(found[:limit])
    elif found:
        print_list(things, found[:limit])
    else:
        tell(f"There are no {things} yet.")
    if len(found) > limit:
        tell("There are more; raise --limit to see them.")


@commands.command()
def show(
    model: ModelArgument, as_json: AsJson = False, url: Url = None, key: Key = None, data_dir: Folder = None
) -> None:
    """Say how good a model is, and what it relies on."""
    with connect(url, key, data_dir) as client:
        show_model(client, model, as_json)


@commands.command()
def alias(
    name: Annotated[str, typer.Argument(help="The alias to make or move.")],
    model: ModelArgument,
    force: Force = False,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
    data_dir: Folder = None,
) -> None:
    """Give a model a name that works wherever its id does."""
    from service.cli.terminal import print_json, say

    with connect(url, key, data_dir) as client:
        reply = client.set_alias(name, model, force)
    if as_json:
        print_json(reply)
    else:
        say(f"{name} now names {reply['model_id']}.")


@commands.command()
def cancel(
    job_id: Annotated[str, typer.Argument(metavar="JOB", help="An id from `rarefy list jobs`.")],
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
    data_dir: Folder = None,
) -> None:
    """Stop a job."""
    from service.cli.client import path_of
    from service.cli.terminal import print_json, say

    with connect(url, key, data_dir) as client:
        job = client.send("POST", path_of("jobs", job_id, "cancel"))
    if as_json:
        print_json(job)
    else:
        say(f"Job {job['id']} {'is' if job['status'] == 'cancelled' else 'had already'} {job['status']}.")


@commands.command()
def delete(
    kind: Literal["dataset", "job", "model", "alias"],
    name: Annotated[str, typer.Argument(metavar="ID", help="Its id, or the alias's name.")],
    url: Url = None,
    key: Key = None,
    data_dir: Folder = None,
) -> None:
    """Delete a dataset, a job, a model or an alias."""
    from service.cli.client import path_of

    with connect(url, key, data_dir) as client:
        client.send("DELETE", path_of(COLLECTIONS[kind], name))


def show_model(client: "Client", name: str, as_json: bool) -> None:
    from service.cli.client import path_of
    from service.cli.summaries import print_model
    from service.cli.terminal import print_json, warn

    model = client.get(path_of("models", name))
    warn(model["warnings"])
    if as_json:
        print_json(model)
    else:
        print_model(model, model["metrics"] and client.get(path_of("models", model["id"], "report")))

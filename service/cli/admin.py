"""The commands that act on the data folder itself: serving it, copying it, and its keys."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.configuration import read_settings
from service.cli.failure import fail, plain_errors

if TYPE_CHECKING:
    from service.store.database.transactions import Database

commands = typer.Typer()
keys = typer.Typer(help="Create, list and revoke API keys. A running server follows within a second.")
commands.add_typer(keys, name="keys", no_args_is_help=True)


def _setting(name: str, text: str, default: str) -> Any:
    """An option that Settings fills in from the environment or its own default when it is left out."""
    return typer.Option(help=f"{text} Also RAREFY_{name}.", show_default=default)


DataDir = Annotated[Path | None, _setting("DATA_DIR", "Where everything is stored.", "rarefy-data")]
KeyName = Annotated[str, typer.Argument(help="Who or what holds the key.")]


class Scope(StrEnum):
    predict = "predict"
    full = "full"


@commands.command()
def serve(
    host: Annotated[str | None, _setting("HOST", "The address. Any but loopback needs keys.", "127.0.0.1")] = None,
    port: Annotated[int | None, _setting("PORT", "The port.", "8000")] = None,
    data_dir: DataDir = None,
    workers: Annotated[int | None, _setting("WORKERS", "How many jobs run at once.", "2 or more")] = None,
    http_workers: Annotated[int | None, _setting("HTTP_WORKERS", "How many processes answer.", "1")] = None,
    require_key: Annotated[bool | None, _setting("REQUIRE_KEY", "Ask for keys on loopback too.", "no")] = None,
) -> None:
    """Start the service."""
    settings = read_settings(
        host=host, port=port, data_dir=data_dir, workers=workers, http_workers=http_workers, require_key=require_key
    )
    if settings.http_workers == 1:
        from service.jobs.executors.forkserver import launch

        launch()  # so that it loads its libraries while this process loads its own
    from service.api.server.serve import serve as run_server

    with plain_errors():
        run_server(settings)


@commands.command()
def worker(
    host: Annotated[str | None, _setting("HOST", "The address at which the cluster reaches it.", "127.0.0.1")] = None,
    data_dir: DataDir = None,
    workers: Annotated[int | None, _setting("WORKERS", "How many fits run at once.", "2 or more")] = None,
    status_port: Annotated[int, typer.Option(min=0, max=65535, help="For /health, on loopback. 0 picks one.")] = 0,
) -> None:
    """Run jobs for the Dask cluster that RAREFY_DASK_SCHEDULER names."""
    settings = read_settings(host=host, data_dir=data_dir, workers=workers)
    if settings.dask_scheduler is None:
        fail("A worker needs a cluster to join; set RAREFY_DASK_SCHEDULER, as in tcp://scheduler:8786.")
    from service.jobs.executors.dask.worker import work

    with plain_errors():
        work(settings, status_port)


@commands.command()
def transfer(
    source: Annotated[Path, typer.Argument(help="A data folder or backup.")], data_dir: DataDir = None
) -> None:
    """Copy a data folder to where RAREFY_DATABASE_URL and RAREFY_STORAGE_URL point. Stop its server first."""
    from service.store.transfer import transfer

    with plain_errors():
        rows, files = transfer(source, read_settings(data_dir=data_dir))
    typer.echo(f"Copied {rows} row(s) and {files} verified file(s).")


@commands.command()
def backup(destination: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir = None) -> None:
    """Copy the data folder as of one moment. The server may be running."""
    _copy(read_settings(data_dir=data_dir).data_dir, destination)


@commands.command()
def restore(source: Annotated[Path, typer.Argument(help="A backup.")], data_dir: DataDir = None) -> None:
    """Fill an empty data folder from a backup, verifying every file."""
    _copy(source, read_settings(data_dir=data_dir).data_dir)


@keys.command("create")
def create_key(
    name: KeyName,
    scope: Annotated[Scope, typer.Option(help="`predict` can only use models.")] = Scope.full,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from service.store import keys

    with _database(data_dir, may_be_first=True) as database:
        typer.echo(keys.create_key(database, name, scope.value))


@keys.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Show each key's age, scope and name."""
    from service.store import keys

    with _database(data_dir) as database:
        for key in keys.list_keys(database):
            typer.echo(f"{key.created_at:%Y-%m-%d %H:%M}  {key.scope:8} {key.name}")


@keys.command("revoke")
def revoke_key(name: KeyName, data_dir: DataDir = None) -> None:
    """Make a key stop working."""
    from service.store import keys

    with _database(data_dir) as database:
        keys.revoke_key(database, name)


def _copy(source: Path, destination: Path) -> None:
    from service.store.backup import copy_data

    if not read_settings().is_embedded:
        fail(
            "This copies only a data folder; back up PostgreSQL and S3 with their own tools, or use `rarefy transfer`."
        )
    with plain_errors():
        count = copy_data(source, destination)
    typer.echo(f"Copied the database and {count} verified file(s) to {destination}.")


@contextmanager
def _database(data_dir: Path | None, may_be_first: bool = False) -> Iterator["Database"]:
    from service.store.backup import require_data
    from service.store.store import open_store

    settings = read_settings(data_dir=data_dir)
    with plain_errors():
        if not may_be_first and settings.database_url is None:
            require_data(settings.data_dir)
        with closing(open_store(settings).database) as database:
            yield database

"""`rarefy predict`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, BinaryIO

import typer

from service.cli.failure import Exit, fail
from service.cli.options import AsJson, Folder, Key, ModelArgument, Read, Table, Url, connect, pairs, require_file

commands = typer.Typer()


@commands.command()
def predict(
    model_name: ModelArgument,
    file: Table,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv or .parquet file.", show_default="CSV on stdout")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to copy to the output.", show_default="all")
    ] = None,
    reasons: Annotated[int, typer.Option(metavar="N", help="Add the N columns that moved each row most. Slow.")] = 0,
    read: Read = None,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
    data_dir: Folder = None,
) -> None:
    """Score every row of a file."""
    from service.cli.client import path_of
    from service.cli.terminal import print_json, tell, warn

    require_file(file)
    _check_output(output, file, as_json)
    options = pairs(read, "--read")
    with connect(url, key, data_dir, runs_jobs=True) as client, ExitStack() as tidying:
        model = client.get(path_of("models", model_name))
        dataset = client.upload(file, options)
        tidying.callback(client.discard, "datasets", dataset)
        body = {"dataset_id": dataset["id"], "keep": keep or "all", "reasons": reasons}
        job = client.send("POST", path_of("models", model["id"], "scorings"), json=body)
        tidying.callback(client.discard, "jobs", job)
        job = client.finish(job)
        with _writing(output) as destination:
            kind = "parquet" if output and output.suffix.lower() == ".parquet" else "csv"
            client.download(path_of("jobs", job["id"], "file"), destination, format=kind)

    warnings = job["warnings"]  # the upload's are about its own guesses, which scoring does not use
    warn(warnings)
    if as_json:
        print_json({"model_id": model["id"], "output": str(output), "warnings": warnings} | job["result"])
    elif output:
        tell(f"Scored {job['result']['rows']:,} rows into {output}.")


def _check_output(output: Path | None, source: Path, as_json: bool) -> None:
    if output is None:
        if as_json:
            fail("--json prints a summary, so the scores need a file; add --output.", Exit.BAD_INPUT)
    elif output.suffix.lower() not in (".csv", ".parquet") or output.is_dir():
        fail("--output must name a .csv or .parquet file; leave it out for CSV on stdout.", Exit.BAD_INPUT)
    elif not output.parent.is_dir():
        fail(f"There is no folder {output.parent}.", Exit.BAD_INPUT)
    elif output.exists() and output.samefile(source):
        fail("--output would replace the file that is being scored; choose another name.", Exit.BAD_INPUT)


@contextmanager
def _writing(output: Path | None) -> Iterator[BinaryIO]:
    """The file appears whole or not at all, so a broken download leaves an older one as it was."""
    if output is None:
        yield sys.stdout.buffer
        return
    with TemporaryDirectory(dir=output.parent, prefix=".rarefy-") as folder:
        with (partial := Path(folder, output.name)).open("wb") as file:
            yield file
        partial.replace(output)

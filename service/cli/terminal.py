"""Results go to stdout, and progress and warnings to stderr, so that a pipe gets the results alone."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from service.cli.failure import printable

MOST_CELL_WIDTH = 40
UNLIMITED_WIDTH = 10_000


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(printable(text), style))


def tell(text: str, style: str = "") -> None:
    Console(stderr=True, soft_wrap=True).print(Text(printable(text), style))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"Warning: {warning}", "yellow")


def print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A title that starts with > heads a column of figures. No line is folded, so that an id can always be copied."""
    table = Table(box=None, pad_edge=False, header_style="dim", show_header=any(header))
    for title in header:
        table.add_column(title.lstrip(">"), justify="right" if title.startswith(">") else "left")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=UNLIMITED_WIDTH)
    with console.capture() as drawn:
        console.print(table)
    sys.stdout.writelines(f"{line.rstrip()}\n" for line in drawn.get().splitlines())


def shorten(name: str) -> str:
    return name if len(name) <= MOST_CELL_WIDTH else f"{name[: MOST_CELL_WIDTH - 3]}..."


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[str, float], None]]:
    """Give a function that sets its words and its fraction. It is drawn only on a terminal, and leaves no trace."""
    console = Console(stderr=True)
    columns = BarColumn(24), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(printable(title), total=None)
        yield lambda words, fraction: progress.update(task, description=printable(words), completed=fraction, total=1)

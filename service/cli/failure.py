"""How a command ends badly: one line on stderr, and an exit code that a script can act on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from service.errors import RarefyError

CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Exit(IntEnum):
    FAILED = 1
    BAD_INPUT = 2  # which is also Typer's code for a mistake in the arguments
    NOT_FOUND = 3
    REFUSED = 4
    UNAVAILABLE = 5
    INTERRUPTED = 130


EXITS = {  # by HTTP status
    **dict.fromkeys((400, 409, 413, 415, 422), Exit.BAD_INPUT),
    **dict.fromkeys((401, 403), Exit.REFUSED),
    404: Exit.NOT_FOUND,
    **dict.fromkeys((429, 502, 503, 504), Exit.UNAVAILABLE),
}


def printable(text: str) -> str:
    """A column's name may hold line breaks, or codes that a terminal would obey."""
    return CONTROL_CHARACTERS.sub(" ", text)


def fail(message: str, code: Exit = Exit.FAILED) -> NoReturn:
    typer.echo(f"Error: {printable(message)}", err=True)
    raise typer.Exit(code)


class OneLineMistakes(TyperGroup):
    """Typer would put the usage and a blank line before the cause."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            cause = " ".join(error.format_message().split())
            if cause.startswith("Usage:"):  # a group's help, which it shows when given no command
                raise
            fail(f"{cause.rstrip('.')} (see --help).", Exit.BAD_INPUT)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, as with `| head`, and Typer ends quietly
    except (RarefyError, OSError) as error:
        fail(str(error), EXITS.get(getattr(error, "status", 0), Exit.FAILED))

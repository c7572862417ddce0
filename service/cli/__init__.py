"""The `rarefy` command. Each command imports what it needs, so that --help appears at once."""

import typer

from service.cli import admin, resources, scoring, training
from service.cli.failure import OneLineMistakes

app = typer.Typer(
    cls=OneLineMistakes,
    help="Train ensembles for rare events, and serve their probabilities.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (training, scoring, resources, admin):
    app.add_typer(group.commands)

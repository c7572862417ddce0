"""Alembic's entry point. The service passes its own connection; the `alembic` command follows the settings."""

from alembic import context
from sqlalchemy import Connection

from service.settings import Settings
from service.store.database.orm import Row
from service.store.database.transactions import Database


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=Row.metadata, render_as_batch=True)
    context.run_migrations()


if connection := context.config.attributes.get("connection"):
    run(connection)
else:
    with Database.named_by(Settings()).write() as session:
        run(session.connection())

"""Bring a database up to this release's schema."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from service.bundled import bundled
from service.errors import Conflict
from service.store.database import postgres
from service.store.database.transactions import Database


def migrate(database: Database) -> None:
    _refuse_newer(database)
    database.let_readers_run_beside_writers()
    with database.write() as session:
        if not database.is_sqlite:
            postgres.wait_for_other_migrations(session)
        config = _config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")


def _refuse_newer(database: Database) -> None:
    with database.read() as session:
        revision = MigrationContext.configure(session.connection()).get_current_revision()
    known = {script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()}
    if revision is not None and revision not in known:
        raise Conflict(f"This data was written by a newer release (schema {revision}); upgrade Rarefy to open it.")


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config

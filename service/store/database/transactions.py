"""Transactions on the SQL database. Everything that is particular to SQLite is here."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc
from sqlalchemy.orm import Session

from service.errors import Damaged, DiskFull, Unavailable
from service.settings import Settings
from service.store.database import postgres

SQLITE_FILE = "rarefy.db"
BUSY_SECONDS = 5
SQLITE_POOL = {"pool_size": 8, "max_overflow": 48}  # more than the threads that can ask at once


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = self._reader = create_engine(
            url,
            **(SQLITE_POOL if self.is_sqlite else postgres.POOL),
            hide_parameters=True,  # profiles hold cell values, which stay out of logs
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            event.listen(self.engine, "connect", postgres.configure)
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self._writer = self.engine.execution_options(writes=True)

    @classmethod
    def in_folder(cls, folder: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(folder.absolute() / SQLITE_FILE)))

    @classmethod
    def named_by(cls, settings: Settings) -> "Database":
        url = settings.database_url
        return cls(postgres.driver_url(url.get_secret_value())) if url else cls.in_folder(settings.data_dir)

    def read(self) -> AbstractContextManager[Session]:
        """A transaction that sees the database as of one moment."""
        return _transaction(self._reader)

    def write(self) -> AbstractContextManager[Session]:
        """A transaction that is on disk when the block ends."""
        return _transaction(self._writer)

    def let_readers_run_beside_writers(self) -> None:
        if self.is_sqlite:
            with self.engine.connect() as connection:
                connection.connection.cursor().execute("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self.engine.dispose()


@contextmanager
def _transaction(engine: Engine) -> Iterator[Session]:
    try:
        with Session(engine, expire_on_commit=False) as session, session.begin():
            yield session
    except exc.SQLAlchemyError as error:
        code = getattr(error.__cause__, "sqlite_errorcode", None) or getattr(error.__cause__, "sqlstate", None)
        if code in (sqlite3.SQLITE_FULL, postgres.DISK_FULL):
            raise DiskFull from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise Damaged(f"The database file {SQLITE_FILE} is damaged; restore a backup.") from error
        if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError):
            raise Unavailable("The database is not answering; try again shortly.") from error
        raise


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # _begin_sqlite starts transactions, in place of the driver
    connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A reader that later tries to write fails at once if the lock is taken, so writers take it first.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

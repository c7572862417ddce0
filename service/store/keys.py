"""API keys. Only a digest is stored: a key is 256 random bits, so a fast hash is as safe as a slow one."""

import hashlib
import secrets
from collections.abc import Sequence

from sqlalchemy import select

from service.errors import Conflict, NotFound
from service.store.database.orm import KeyRow, KeyScope
from service.store.database.transactions import Database
from service.store.ids import new_id


def create_key(database: Database, name: str, scope: KeyScope) -> str:
    secret = f"rfy_{secrets.token_urlsafe(32)}"
    with database.write() as session:
        if session.scalar(select(KeyRow).filter_by(name=name)):
            raise Conflict(f"A key named {name!r} exists; revoke it or choose another name.")
        session.add(KeyRow(id=new_id("key"), name=name, scope=scope, digest=_digest(secret.encode())))
    return secret


def list_keys(database: Database) -> Sequence[KeyRow]:
    with database.read() as session:
        return session.scalars(select(KeyRow).order_by(KeyRow.id)).all()


def revoke_key(database: Database, name: str) -> None:
    with database.write() as session:
        if (row := session.scalar(select(KeyRow).filter_by(name=name))) is None:
            raise NotFound(f"No key is named {name!r}; `rarefy keys list` shows the names.")
        session.delete(row)


class KeyRing:
    """The keys in memory, so that checking one costs a hash and no query."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.refresh()

    def __len__(self) -> int:
        return len(self._scopes)

    def refresh(self) -> None:
        self._scopes: dict[str, KeyScope] = {row.digest: row.scope for row in list_keys(self._database)}

    def scope_of(self, secret: bytes) -> KeyScope | None:
        return self._scopes.get(_digest(secret))


def _digest(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()

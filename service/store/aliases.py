"""Names that stand for a model, and can be moved to another."""

from sqlalchemy import exc, select
from sqlalchemy.orm import Session

from service.errors import Conflict, NotFound
from service.model import ModelCard
from service.store.alias_compatibility import breaking_changes
from service.store.database.orm import AliasRow, ModelRow
from service.store.database.queries import find
from service.store.database.transactions import Database
from service.store.ids import new_id, now

HISTORY_LENGTH = 100


def get_model(database: Database, name: str) -> ModelRow:
    """The model that has this id or this alias."""
    with database.read() as session:
        alias = _named(session, name)
        return find(session, ModelRow, alias.model_id if alias else name)


def get_alias(database: Database, name: str) -> AliasRow:
    with database.read() as session:
        return _find(session, name)


def set_alias(database: Database, name: str, model_id: str, *, force: bool = False) -> AliasRow:
    """Without `force`, a move that would break the alias's callers is refused."""
    try:
        with database.write() as session:
            model = find(session, ModelRow, model_id, lock=True)  # or it could be deleted before the alias protects it
            alias = _named(session, name, lock=True) or AliasRow(id=new_id("als"), name=name, history=[])
            if alias.model_id != model_id:
                if alias.history and not force:
                    _refuse_if_breaking(name, find(session, ModelRow, alias.model_id), model)
                move = {"model_id": model_id, "set_at": now().isoformat(), "rolled_back_at": None}
                alias.model_id, alias.history = model_id, [move, *alias.history][:HISTORY_LENGTH]
            session.add(alias)
    except exc.IntegrityError:  # another request made this alias at the same moment
        return set_alias(database, name, model_id, force=force)
    return alias


def roll_back(database: Database, name: str) -> AliasRow:
    """Undo the latest move that still stands, so that a second call goes further back."""
    with database.write() as session:
        alias = _find(session, name, lock=True)
        history = [dict(move) for move in alias.history]
        latest, *earlier = (move for move in history if move["rolled_back_at"] is None)
        if not earlier:
            raise Conflict(f"The alias '{name}' has no earlier model to go back to; PUT the one that you want.")
        model_id = earlier[0]["model_id"]
        if session.get(ModelRow, model_id, with_for_update=True) is None:
            raise Conflict(f"The earlier model, {model_id}, has been deleted; PUT the one that you want.")
        latest["rolled_back_at"] = now().isoformat()
        alias.model_id, alias.history = model_id, history
    return alias


def delete_alias(database: Database, name: str) -> None:
    with database.write() as session:
        session.delete(_find(session, name, lock=True))


def refuse_if_aliased(session: Session, model_id: str) -> None:
    if name := session.scalar(select(AliasRow.name).filter_by(model_id=model_id).limit(1)):
        raise Conflict(f"The alias '{name}' names this model; move or delete the alias first.")


def _refuse_if_breaking(name: str, present: ModelRow, new: ModelRow) -> None:
    """By the cards and not the files, so that an alias can leave a model whose file is damaged."""
    if changes := breaking_changes(ModelCard.model_validate(present.card), ModelCard.model_validate(new.card)):
        raise Conflict(
            f"Moving '{name}' would break its callers, since the new model {', and '.join(changes)}; "
            "use another alias, or `force` the move once they are ready."
        )


def _named(session: Session, name: str, *, lock: bool = False) -> AliasRow | None:
    query = select(AliasRow).filter_by(name=name)
    return session.scalar(query.with_for_update() if lock else query) if name.isprintable() else None


def _find(session: Session, name: str, *, lock: bool = False) -> AliasRow:
    if (alias := _named(session, name, lock=lock)) is None:
        raise NotFound(f"No alias is named {name[:64]!r}; GET /v1/aliases lists those that exist.")
    return alias

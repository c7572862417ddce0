"""Loaded models, by id or alias, bounded in bytes. The least recently used one goes first."""

import threading
from collections import OrderedDict
from dataclasses import dataclass
from weakref import WeakValueDictionary

from sqlalchemy import select

from service.errors import Damaged
from service.model import Model, load_model, warm_up_prediction
from service.model.latency import Latency, measure_latency
from service.store.aliases import get_model
from service.store.database.orm import AliasRow, ModelRow
from service.store.store import Store


@dataclass(frozen=True)
class Loaded:
    id: str
    blob: str
    model: Model
    latency: Latency
    nbytes: int

    @classmethod
    def of(cls, model_id: str, blob: str, model: Model) -> "Loaded":
        return cls(model_id, blob, model, measure_latency(model), model.nbytes)


class ModelCache:
    def __init__(self, store: Store, max_bytes: int) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._models: OrderedDict[str, Loaded] = OrderedDict()
        self._aliases: dict[str, str] = {}
        self._lock = threading.Lock()  # never held across a query, since the event loop takes it
        self._querying = threading.Lock()  # joins a query to its effect, so that an old answer cannot undo a `forget`
        self._loading: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def peek(self, name: str) -> Loaded | None:
        """The model if it is loaded. This never waits for the database or a file."""
        with self._lock:
            if (loaded := self._models.get(self._aliases.get(name, name))) is not None:
                self._models.move_to_end(loaded.id)
            return loaded

    def load(self, name: str) -> Loaded:
        """Requests for one name share one reading of its file, and hold up no other name."""
        with self._lock:
            loading = self._loading.setdefault(name, threading.Lock())
        with loading:
            return self.peek(name) or self._look_up(name)

    def forget(self, name: str) -> None:
        """Call after deleting a model or changing an alias."""
        with self._querying, self._lock:
            self._models.pop(name, None)
            self._aliases.pop(name, None)

    def refresh(self) -> None:
        """Forget what other processes have deleted or moved."""
        with self._querying:
            with self._lock:
                held = list(self._models)
            if not held:
                return
            with self._store.database.read() as session:
                existing = set(session.scalars(select(ModelRow.id).where(ModelRow.id.in_(held))))
                named = select(AliasRow.name, AliasRow.model_id).where(AliasRow.model_id.in_(held))
                aliases = dict(session.execute(named).all())
            with self._lock:
                self._aliases = aliases
                for model_id in set(held) - existing:
                    del self._models[model_id]

    def _look_up(self, name: str) -> Loaded:
        """The name may move, and its model may go, while the file is read. So ask again afterwards."""
        fresh = None
        while True:
            with self._querying:
                row = get_model(self._store.database, name)
                if loaded := (fresh if fresh and fresh.id == row.id else self.peek(row.id)):
                    self._keep(name, loaded)
                    return loaded
            try:
                fresh = self._read(row)
            except (Damaged, FileNotFoundError):
                if get_model(self._store.database, name).id == row.id:
                    raise

    def _read(self, row: ModelRow) -> Loaded:
        warm_up_prediction()  # a loaded model may run on the event loop, which must never wait for the compiler
        with self._store.blobs.fetch(row.blob) as path:
            return Loaded.of(row.id, row.blob, load_model(path))

    def _keep(self, name: str, loaded: Loaded) -> None:
        with self._lock:
            self._models.pop(loaded.id, None)
            held = sum(other.nbytes for other in self._models.values())
            while self._models and held + loaded.nbytes > self._max_bytes:
                held -= self._models.popitem(last=False)[1].nbytes
            self._models[loaded.id] = loaded
            if name != loaded.id:
                self._aliases[name] = loaded.id

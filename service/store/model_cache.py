"""Loaded models, bounded in bytes. The least recently used one goes first."""

import threading
from collections import OrderedDict

from service.model import Model, load_model
from service.store.records import get
from service.store.schema import ModelRow
from service.store.store import Store


class ModelCache:
    def __init__(self, store: Store, max_bytes: int) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._models: OrderedDict[str, Model] = OrderedDict()
        self._lock = threading.Lock()
        self._loading = threading.Lock()  # held across a load, so that a load cannot undo a `forget`

    def peek(self, model_id: str) -> Model | None:
        """The model if it is loaded. This never waits for the database or a file."""
        with self._lock:
            if (model := self._models.get(model_id)) is not None:
                self._models.move_to_end(model_id)
            return model

    def load(self, model_id: str) -> Model:
        if (model := self.peek(model_id)) is not None:
            return model
        with self._loading:
            if (model := self.peek(model_id)) is None:
                row = get(self._store.database, ModelRow, model_id)
                model = load_model(self._store.blobs.fetch(row.blob))
                self._keep(model_id, model)
            return model

    def forget(self, model_id: str) -> None:
        with self._loading, self._lock:
            self._models.pop(model_id, None)

    def _keep(self, model_id: str, model: Model) -> None:
        with self._lock:
            held = sum(other.nbytes for other in self._models.values())
            while self._models and held + model.nbytes > self._max_bytes:
                held -= self._models.popitem(last=False)[1].nbytes
            self._models[model_id] = model

"""A job as its worker sees it, and what the worker hands back."""

from collections.abc import Sequence
from dataclasses import dataclass

from service.store.blobs import BlobStore
from service.store.models import SavedModel
from service.store.schema import JobKind, Json
from service.tables import Profile
from service.training.target import Source


@dataclass(frozen=True)
class Order:
    job_id: str
    attempt: int
    kind: JobKind
    request: Json
    dataset_id: str
    dataset_blob: str
    profile: Json
    model_blob: str | None
    model_dataset_id: str | None = None  # what that model was trained on

    def source(self, blobs: BlobStore) -> Source:
        return Source(blobs.fetch(self.dataset_blob), Profile.model_validate(self.profile))


@dataclass(frozen=True)
class Outcome:
    models: Sequence[SavedModel] = ()  # best first
    result: Json | None = None
    warnings: Sequence[str] = ()
    blob: str | None = None  # a file to download

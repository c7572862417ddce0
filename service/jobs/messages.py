"""A job as its worker sees it, and what the worker hands back."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass

from service.errors import Damaged
from service.notices import Notice
from service.store.blobs.blob_store import BlobStore
from service.store.database.orm import JobKind, Json
from service.store.models import SavedModel
from service.tables import Profile
from service.training.preparation.target import Source


@dataclass(frozen=True)
class StoredTable:
    blob: str
    profile: Json

    @contextmanager
    def source(self, blobs: BlobStore) -> Iterator[Source]:
        with blobs.fetch(self.blob) as path:
            yield Source(path, Profile.model_validate(self.profile))


@dataclass(frozen=True)
class JobMessage:
    job_id: str
    attempt: int
    kind: JobKind
    request: Json
    dataset: StoredTable
    model_blob: str | None
    training_dataset: StoredTable | None = None  # for an evaluation: what that model learned from, if it is kept

    def source(self, blobs: BlobStore) -> AbstractContextManager[Source]:
        return self.dataset.source(blobs)

    @contextmanager
    def training_source(self, blobs: BlobStore) -> Iterator[Source | None]:
        """A job does not keep this dataset from being deleted, so its file may be gone by now."""
        with ExitStack() as stack:
            source = None
            with suppress(Damaged, FileNotFoundError):
                source = stack.enter_context(self.training_dataset.source(blobs)) if self.training_dataset else None
            yield source


@dataclass(frozen=True)
class JobOutcome:
    models: Sequence[SavedModel] = ()  # best first
    result: Json | None = None
    warnings: Sequence[Notice] = ()
    blob: str | None = None  # a file to download

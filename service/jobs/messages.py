"""A job as its worker sees it, and what the worker hands back."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from service.errors import Damaged
from service.jobs.tasks import TaskContext
from service.notices import Notice
from service.store.database.orm import DatasetRow, JobKind, Json
from service.store.models import SavedModel
from service.tables import Profile
from service.tables.formats.archives import unpack
from service.tables.schema import NO_LIMITS
from service.training.preparation.target import Source


@dataclass(frozen=True)
class StoredTable:
    blob: str
    profile: Json
    original_blob: str | None

    @classmethod
    def of(cls, row: DatasetRow) -> "StoredTable":
        return cls(row.blob, row.profile, row.original_blob)

    @contextmanager
    def source(self, context: TaskContext) -> Iterator[Source]:
        original = partial(_unpacked, context, self.original_blob) if self.original_blob else None
        with context.blobs.fetch(self.blob) as path:
            yield Source(path, Profile.model_validate(self.profile), original)


@contextmanager
def _unpacked(context: TaskContext, blob: str) -> Iterator[Path]:
    with context.blobs.fetch(blob) as path, context.scratch.folder() as folder:
        yield unpack(path, folder, NO_LIMITS)


@dataclass(frozen=True)
class JobMessage:
    job_id: str
    attempt: int
    kind: JobKind
    request: Json
    dataset: StoredTable
    model_blob: str | None
    training_dataset: StoredTable | None = None  # for an evaluation: what that model learned from, if it is kept

    def source(self, context: TaskContext) -> AbstractContextManager[Source]:
        return self.dataset.source(context)

    @contextmanager
    def training_source(self, context: TaskContext) -> Iterator[Source | None]:
        """A job does not keep this dataset from being deleted, so its file may be gone by now."""
        with ExitStack() as stack:
            source = None
            with suppress(Damaged, FileNotFoundError):
                source = stack.enter_context(self.training_dataset.source(context)) if self.training_dataset else None
            yield source


@dataclass(frozen=True)
class JobOutcome:
    models: Sequence[SavedModel] = ()  # best first
    result: Json | None = None
    warnings: Sequence[Notice] = ()
    blob: str | None = None  # a file to download

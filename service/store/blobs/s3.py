"""Stored files in an S3 bucket. The endpoint and the keys come from the usual AWS_* variables."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from functools import cache, partial
from pathlib import Path

from obstore import exceptions
from obstore.store import S3Store

from service.errors import Conflict, RarefyError, StorageAway
from service.store.blobs.blob_store import KEY, OWNER_FILE, missing, new_key
from service.store.blobs.file_cache import FileCache

log = logging.getLogger(__name__)


class S3Blobs:
    def __init__(self, url: str, copies: FileCache) -> None:
        self._url = url
        self.copies = copies

    def put(self, noun: str, path: Path) -> str:
        key = new_key(noun, path)
        self.place(key, path)
        return key

    def place(self, key: str, path: Path) -> None:
        with self._bucket() as bucket:
            bucket.put(key, path)
        self.copies.add(key, path)

    def fetch(self, key: str) -> AbstractContextManager[Path]:
        return self.copies.fetch(key, partial(self._download, key))

    def delete(self, key: str) -> None:
        self.copies.discard(key)
        with suppress(StorageAway), self._bucket() as bucket:  # its row is gone, so garbage collection tries again
            bucket.delete(key)

    def stored_keys(self) -> Iterator[str]:
        with self._bucket() as bucket:
            yield from (file["path"] for page in bucket.list() for file in page if KEY.fullmatch(file["path"]))

    def claim(self, installation: str) -> None:
        with self._bucket() as bucket:
            try:
                owner = bytes(bucket.get(OWNER_FILE).bytes()).decode()
            except FileNotFoundError:
                bucket.put(OWNER_FILE, (owner := installation).encode())
        if owner != installation:
            raise Conflict(f"{self._url} holds another database's files; use that database, or another prefix.")

    def _download(self, key: str, path: Path) -> None:
        with self._bucket() as bucket, path.open("wb") as file:
            try:
                file.writelines(bucket.get(key))
            except FileNotFoundError as error:
                raise missing(key) from error

    @contextmanager
    def _bucket(self) -> Iterator[S3Store]:
        try:
            yield _connect(self._url)
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
            raise RarefyError("The S3 storage refused access; check the AWS_* keys and what they allow.") from error
        except FileNotFoundError as error:
            raise RarefyError("The S3 storage has no such bucket; create it, or check RAREFY_STORAGE_URL.") from error
        except exceptions.GenericError as error:
            log.warning("The S3 storage failed: %s", str(error).partition("\n")[0])
            raise StorageAway("The S3 storage is not answering; try again shortly.") from error


@cache
def _connect(url: str) -> S3Store:
    """One pool of connections for each process, whichever task brought the store."""
    return S3Store.from_url(
        url,
        # The endpoint's own scheme decides on HTTP. The default timeout, 30 s, would cover a whole download.
        client_options={"allow_http": True, "timeout": timedelta(hours=6), "read_timeout": timedelta(seconds=60)},
        retry_config={"max_retries": 5},
    )

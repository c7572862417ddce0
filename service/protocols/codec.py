"""From the bytes of a predict request to the bytes of its reply, on the event loop, in a thread or in a worker."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from service.errors import TooLarge
from service.model import Prediction
from service.native.arrays import Floats
from service.settings import Settings
from service.store.model_cache import Loaded
from service.tables import Decoded

JSON_HEADERS = ((b"content-type", b"application/json"),)

RequestRows: TypeAlias = Sequence[Mapping[str, object]] | Decoded


class Reply(NamedTuple):
    body: bytes
    rows: int
    headers: tuple[tuple[bytes, bytes], ...] = JSON_HEADERS


class Codec(Protocol):
    """A request in one protocol or another. Reading comes first, since it shows how long the answer will take."""

    body: bytes
    is_csv: bool
    reasons: int

    def read(self, loaded: Loaded, max_rows: int) -> RequestRows: ...

    def write(self, loaded: Loaded, rows: RequestRows, prediction: Prediction, threads: int) -> Reply: ...


def predict_and_write(codec: Codec, loaded: Loaded, rows: RequestRows, threads: int) -> Reply:
    model = loaded.model
    prediction = (
        model.predict_decoded(rows, threads) if isinstance(rows, Decoded) else model.predict_rows(rows, threads)
    )
    return codec.write(loaded, rows, prediction, threads)


def read_and_answer(codec: Codec, loaded: Loaded, settings: Settings) -> Reply:
    return predict_and_write(codec, loaded, codec.read(loaded, settings.max_predict_rows), settings.threads)


def as_json(values: Floats) -> object:
    """Orjson writes an array quicker than a list, but takes longer to get started."""
    return values.tolist() if values.size < 32 else values


def check_count(rows: int, max_rows: int) -> None:
    if rows > max_rows:
        raise TooLarge(f"The request has {rows:,} rows, over the limit of {max_rows:,}; send them in several requests.")

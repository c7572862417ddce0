"""Score together the small requests that reach a model in the same turn of the event loop.

Most of a small prediction's cost is fixed, so sharing it multiplies the throughput. No request waits for another to
arrive, and since no row's result depends on its batch, none can tell.
"""

import asyncio

from service.model import Model, Prediction
from service.model.encoding import Cells


class Batcher:
    def __init__(self) -> None:
        self._waiting: dict[Model, list[tuple[Cells, asyncio.Future[Prediction]]]] = {}

    def predict(self, model: Model, cells: Cells) -> asyncio.Future[Prediction]:
        if not self._waiting:
            self._loop = asyncio.get_running_loop()
            self._loop.call_soon(self._score_all)
        future: asyncio.Future[Prediction] = self._loop.create_future()
        self._waiting.setdefault(model, []).append((cells, future))
        return future

    def _score_all(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for model, requests in waiting.items():
            if alive := [request for request in requests if not request[1].cancelled()]:
                _score(model, alive)


def _score(model: Model, requests: list[tuple[Cells, asyncio.Future[Prediction]]]) -> None:
    try:
        predictions = model.predict_cells([cells for cells, _ in requests])
    except Exception as error:
        if len(requests) == 1:
            requests[0][1].set_exception(error)
            return
        for request in requests:  # so that only the request at fault fails
            _score(model, [request])
    else:
        for (_, future), prediction in zip(requests, predictions, strict=True):
            future.set_result(prediction)

"""Where a prediction runs, and that its place changes nothing."""

import asyncio
import threading
from dataclasses import replace

import orjson
import pytest

from service.api.inference.batching import Batcher
from service.api.inference.offloading import answer
from service.api.server.runtime import Runtime, Seat
from service.errors import InvalidInput, TooLarge
from service.model.encoding import Encoder, Feature
from service.model.latency import Latency, measure_latency
from service.protocols.rows import RowsCodec
from service.store.model_cache import Loaded
from service.store.models import add_model
from service.tables import Column
from tests.model.zoo import KINDS, model_of, new_rows, typed


class Traced(RowsCodec):
    def write(self, *arguments):
        self.on_the_loop = threading.current_thread() is threading.main_thread()
        return super().write(*arguments)


def codec(rows, reasons=0):
    return Traced(orjson.dumps({"rows": rows}), False, reasons)


def gathered(model, requests):
    async def ask():
        batcher = Batcher()
        futures = [batcher.predict(model, model.read_few(rows)) for rows in requests]
        return await asyncio.gather(*futures, return_exceptions=True)

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("seconds_a_row", "rows", "on_the_loop"), [(1e-5, 1, True), (1e-2, 1, False), (1e-4, 50, False), (1e-9, 500, False)]
)
def test_only_quick_work_stays_on_the_event_loop(settings, monkeypatch, seconds_a_row, rows, on_the_loop):
    monkeypatch.setattr("service.store.model_cache.measure_latency", lambda _: Latency(seconds_a_row, seconds_a_row))
    parts, asked = Runtime(settings, Seat()), codec(new_rows(rows))
    assert asyncio.run(answer(parts, add_model(parts.store, model_of("forest")).id, asked)).rows == rows
    assert asked.on_the_loop == on_the_loop


def test_a_slow_model_may_explain_fewer_rows():
    slow = Loaded("mdl_0", "", model_of("forest"), Latency(1, 1), 0)  # 16 coalitions, so 16 seconds a row
    assert len(codec(new_rows(3), reasons=1).read(slow, 100)) == 3
    with pytest.raises(TooLarge, match="3 rows"):
        codec(new_rows(4), reasons=1).read(slow, 100)


def test_the_latency_counts_the_work_of_every_member():
    one = model_of("blend")
    parts = one.predictor.inner.parts * 200
    many = replace(one, predictor=one.predictor.inner.model_copy(update={"parts": parts, "weights": [0] * len(parts)}))
    assert measure_latency(many).seconds(10) > 10 * measure_latency(one).seconds(10)


@pytest.mark.parametrize("kind", KINDS)
def test_gathered_requests_each_get_their_own_numbers_and_warnings(kind):
    model, rows = model_of(kind), new_rows(7)
    requests = [rows[:1], [rows[1] | {"country": "JP"}], rows[2:]]
    for sent, got in zip(requests, gathered(model, requests), strict=True):
        alone = model.predict_table(typed(model, sent))
        assert (got.values.tolist(), got.labels, got.warnings) == (alone.values.tolist(), alone.labels, alone.warnings)


def test_a_request_that_overflows_does_not_fail_those_gathered_with_it():
    class Square:
        predict = staticmethod(lambda x: x[:, :1] ** 2)

    model, row = replace(model_of("regression"), predictor=Square()), new_rows(1)[0]
    with pytest.warns(RuntimeWarning):
        fine, overflowed = gathered(model, [[row | {"risk": 3.0}], [row | {"risk": 1e200}]])
    assert fine.values.tolist() == [[9]]
    assert isinstance(overflowed, InvalidInput)


def test_a_number_that_stands_for_a_missing_value_is_one_in_a_single_row_too():
    encoder = Encoder([Feature(column=Column(name="age", type="number", gap_words=("-999",)))])
    assert encoder.read_rows([{"age": -999.0}, {"age": 1.0}]).rows == [[None], [1.0]]

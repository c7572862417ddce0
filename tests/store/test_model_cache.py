from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from service.errors import Damaged, NotFound
from service.store.aliases import set_alias
from service.store.model_cache import ModelCache
from service.store.models import add_model, delete_model
from tests.model.zoo import model_of


@pytest.fixture
def ids(store):
    return [add_model(store, model_of("forest")).id for _ in range(3)]


def test_the_least_recently_used_model_makes_room(store, ids):
    cache = ModelCache(store, int(2.5 * model_of("forest").nbytes))
    for model_id in (ids[0], ids[1], ids[0], ids[2]):
        cache.load(model_id)
    assert [cache.peek(model_id) is not None for model_id in ids] == [True, False, True]


def test_a_model_larger_than_the_cache_is_held_alone(store, ids):
    cache = ModelCache(store, 1)
    assert [cache.load(model_id).id for model_id in ids] == ids
    assert [cache.peek(model_id) is not None for model_id in ids] == [False, False, True]


def test_requests_at_one_moment_share_one_copy(store, ids):
    with ThreadPoolExecutor(8) as pool:
        copies = list(pool.map(ModelCache(store, 2**30).load, [ids[0]] * 8))
    assert all(copy is copies[0] for copy in copies)


def test_a_refresh_follows_what_another_process_changed(store, ids):
    cache = ModelCache(store, 2**30)
    set_alias(store.database, "live", ids[0])
    assert cache.load("live") is cache.peek(ids[0])
    set_alias(store.database, "live", ids[1])
    delete_model(store, ids[0])
    cache.refresh()
    assert cache.load("live").id == ids[1]
    with pytest.raises(NotFound):
        cache.load(ids[0])


@pytest.mark.parametrize("deleted", [False, True])
def test_an_alias_that_moves_while_its_file_is_fetched_leads_to_the_new_model(store, ids, deleted):
    moves = [ids[1]]

    class Interrupted:
        @contextmanager
        def fetch(self, key):
            with store.blobs.fetch(key) as path:
                if moves:
                    set_alias(store.database, "live", moves.pop())
                    if deleted:
                        delete_model(store, ids[0])
                yield path

    set_alias(store.database, "live", ids[0])
    assert ModelCache(replace(store, blobs=Interrupted()), 2**30).load("live").id == ids[1]


def test_a_lost_file_is_reported(store):
    row = add_model(store, model_of("forest"))
    store.blobs.delete(row.blob)
    with pytest.raises(Damaged):
        ModelCache(store, 2**30).load(row.id)

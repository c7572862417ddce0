import pytest

from service.errors import DiskFull, NotFound
from service.store.database.orm import DatasetRow
from service.store.database.queries import get, page
from tests.helpers import store_dataset


@pytest.mark.parametrize("limit", [1, 2, 3, 6, 7])
@pytest.mark.both_stores
def test_pages_hold_each_row_once_newest_first_while_rows_arrive(store, limit):
    ids = [store_dataset(store).id for _ in range(6)]
    rows, cursor = page(store.database, DatasetRow, limit)
    seen = list(rows)
    while cursor:
        store_dataset(store)
        rows, cursor = page(store.database, DatasetRow, limit, cursor)
        assert rows
        seen += rows
    assert [row.id for row in seen] == ids[::-1]


@pytest.mark.parametrize("identifier", ["ds_0", "", "\0", "' OR 1=1 --"])
@pytest.mark.both_stores
def test_an_unknown_id_is_not_found(store, identifier):
    store_dataset(store)
    with pytest.raises(NotFound, match="No dataset"):
        get(store.database, DatasetRow, identifier)


def test_a_database_without_room_says_that_the_disk_is_full(store):
    def grow():
        with store.database.write() as session:
            session.connection().exec_driver_sql("PRAGMA max_page_count = 1")
            session.add(DatasetRow(id="ds", name="x" * 100_000, size_bytes=0, blob="", profile={}))

    with pytest.raises(DiskFull):
        grow()

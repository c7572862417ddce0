from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from service.errors import Conflict
from service.model.card import FeatureInfo
from service.store.alias_compatibility import breaking_changes
from service.store.aliases import get_alias, set_alias
from service.store.models import add_model
from tests.model.zoo import model_of

COLUMNS = {"amount": "number", "card_type": "category", "paid_at": "datetime"}
REPLY = {"task": "classification", "target": "fraud", "classes": ["no", "yes"], "positive_label": "yes"}


def card(columns=COLUMNS, **fields):
    features = [FeatureInfo(name=name, type=kind) for name, kind in columns.items()]
    return model_of("forest").card.model_copy(update=REPLY | {"features": features} | fields)


def add(store, columns):
    return add_model(store, replace(model_of("forest"), card=card(columns)))


@pytest.mark.parametrize(
    "new",
    [
        {"threshold": 0.9},
        {"columns": {"paid_at": "datetime", "amount": "number"}},
        {"columns": {"Card Type": "category", "AMOUNT": "number"}},
        {"columns": {"amount": "category", "card_type": "text"}},
    ],
)
def test_a_model_that_answers_the_same_requests_in_the_same_way_breaks_nothing(new):
    assert breaking_changes(card(), card(**new)) == []


@pytest.mark.parametrize(
    ("new", "naming"),
    [
        ({"columns": COLUMNS | {"age": "number"}}, "needs the column 'age'"),
        ({"columns": COLUMNS | {"Amount": "number"}}, "needs the column 'Amount'"),
        ({"columns": {"Card Type": "number"}}, "only numbers in the column 'Card Type'"),
        ({"columns": {"paid_at": "number"}}, "only numbers in the column 'paid_at'"),
        ({"columns": {"amount": "datetime"}}, "only dates in the column 'amount'"),
        ({"target": "churn"}, "'churn' instead of 'fraud'"),
        ({"task": "regression", "classes": None, "positive_label": None}, "regression instead of a classification"),
        ({"classes": ["No", "Yes"], "positive_label": "Yes"}, "other `classes`"),
        ({"classes": ["yes", "no"]}, "another order"),
        ({"positive_label": "no"}, "`positive_label`"),
    ],
)
def test_each_breaking_change_is_named(new, naming):
    (change,) = breaking_changes(card(), card(**new))
    assert naming in change


def test_a_name_that_two_of_today_s_columns_could_be_is_not_matched():
    present = card({"card_type": "category", "cardType": "category"})
    assert breaking_changes(present, card({"Card Type": "category"})) == ["also needs the column 'Card Type'"]


def test_many_long_names_are_clipped():
    (change,) = breaking_changes(card(), card({f"{number}{'x' * 1000}": "number" for number in range(2000)}))
    assert change.endswith("and 1,995 more")
    assert len(change) < 400


def test_an_alias_can_leave_a_model_whose_file_is_lost(store):
    lost, new = add(store, COLUMNS), add(store, COLUMNS)
    set_alias(store.database, "live", lost.id)
    store.blobs.delete(lost.blob)
    assert set_alias(store.database, "live", new.id).model_id == new.id


@pytest.mark.both_stores
@pytest.mark.parametrize("exists", [False, True])
def test_of_two_moves_at_once_the_second_is_checked_against_the_first(store, exists):
    wide, rivals = add(store, COLUMNS), [add(store, {name: kind}).id for name, kind in COLUMNS.items()]
    for name in (f"live-{attempt}" for attempt in range(10)):
        if exists:
            set_alias(store.database, name, wide.id)
        with ThreadPoolExecutor(len(rivals)) as pool:
            moves = [pool.submit(set_alias, store.database, name, rival) for rival in rivals]
        (winner,) = (move.result() for move in moves if not isinstance(move.exception(), Conflict))
        assert get_alias(store.database, name).model_id == winner.model_id

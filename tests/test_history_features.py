"""The recipe in docs/history-features.md looks only backwards, and is worth its trouble."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.helpers import examples

PAGE = "docs/history-features.md"
START, DAYS = pd.Timestamp("2026-01-01"), 360
GIVEN = ["customer", "paid_at", "amount", "fraud"]


@pytest.fixture(scope="module")
def recipe():
    names = {}
    exec("\n".join(examples(PAGE, "python")), names)
    return names


@pytest.fixture(scope="module")
def features(recipe):
    return lambda table: recipe["add_history"](table).drop(columns=GIVEN)


def cards(customers=200, payments=12_000, thefts=150, seed=0):
    """Each customer has a usual amount. A thief spends more than that, a few times within hours."""
    rng = np.random.default_rng(seed)
    usual, bursts = rng.normal(3.5, 1, customers), rng.integers(1, 4, thefts)
    stolen, stolen_at = rng.integers(customers, size=thefts).repeat(bursts), rng.uniform(0, DAYS, thefts).repeat(bursts)
    customer = np.concatenate([rng.integers(customers, size=payments), stolen])
    days = np.concatenate([rng.uniform(0, DAYS, payments), stolen_at + rng.exponential(0.1, len(stolen))])
    fraud = (np.arange(len(customer)) >= payments) * 1
    table = {
        "customer": [f"c{number}" for number in customer],
        "paid_at": START + pd.to_timedelta(days, "D").round("s"),
        "amount": rng.lognormal(usual[customer] + fraud, 0.6).round(2),
        "fraud": fraud,
    }
    return pd.DataFrame(table).sort_values("paid_at", ignore_index=True)


@pytest.fixture(scope="module")
def awkward():
    """With many rows at one instant or on a window's very edge, and with missing amounts, labels and customers."""
    table, rng = cards(customers=3, payments=400, thefts=40), np.random.default_rng(1)
    table["paid_at"] = table.paid_at.dt.floor("D") + pd.to_timedelta(rng.integers(2, size=len(table)), "h")
    return table.assign(
        **{name: table[name].mask(rng.random(len(table)) < 0.05) for name in GIVEN if name != "paid_at"}
    )


def test_each_feature_is_what_the_page_says(features, awkward):
    def by_definition(row):
        past = awkward[(awkward.customer == row.customer) & (awkward.paid_at < row.paid_at)]
        age, found = row.paid_at - past.paid_at, {}
        for name, length in {"1h": pd.Timedelta(hours=1), "7d": pd.Timedelta(days=7)}.items():
            found |= {
                f"payments_{name}": (age <= length).sum(),
                f"mean_amount_{name}": past.amount[age <= length].mean(),
            }
        return found | {
            "amount_to_usual": row.amount / past.amount.mean(),
            "seconds_since_last": age.dt.total_seconds().min(),
            "past_fraud_rate": past.fraud[age > pd.Timedelta(days=30)].mean(),
        }

    assert_frame_equal(features(awkward), pd.DataFrame(map(by_definition, awkward.itertuples())), check_dtype=False)


def test_no_row_sees_a_later_row_or_one_at_the_same_instant(features, awkward):
    expected = features(awkward)
    for row in awkward.index[awkward.duplicated(["customer", "paid_at"])][::3]:
        is_other = (awkward.paid_at >= awkward.paid_at[row]) & (awkward.index != row)
        changed = awkward.assign(amount=awkward.amount.mask(is_other, 1e6), fraud=awkward.fraud.mask(is_other, 1))
        for table in (
            changed,
            awkward[~is_other],
            pd.concat([awkward, changed[is_other].set_index(-1 - changed.index[is_other])]),
        ):
            assert_frame_equal(features(table).loc[awkward.index[~is_other]], expected[~is_other], check_exact=True)


def test_no_row_sees_a_label_that_had_not_arrived(features, awkward):
    now = START + pd.Timedelta(days=200)
    flipped = awkward.assign(
        fraud=awkward.fraud.mask(awkward.paid_at >= now - pd.Timedelta(days=30), 1 - awkward.fraud)
    )
    before, after, so_far = features(awkward), features(flipped), awkward.paid_at <= now
    assert_frame_equal(after[so_far], before[so_far], check_exact=True)
    assert not after[~so_far].equals(before[~so_far])


def test_the_order_of_the_rows_does_not_matter(features, awkward):
    shuffled = awkward.sample(frac=1, random_state=0)
    assert_frame_equal(features(shuffled).sort_index(), features(awkward), check_exact=True)


def test_the_features_find_more_fraud_in_later_rows_and_are_the_same_when_predicting(server, recipe):
    table, job = cards(), json.loads(examples(PAGE, "json")[0])
    del job["dataset_id"]
    with_history = recipe["add_history"](table)
    plain, informed = (
        server.train(server.upload(each.to_csv(index=False).encode()), **job, ensemble={"algorithm": "lightgbm"})
        for each in (table, with_history)
    )
    without, having = (server.get(f"/v1/models/{model_id}")["metrics"] for model_id in (plain, informed))
    assert having["intervals"]["average_precision"][0] > 2 * without["intervals"]["average_precision"][1]

    new = table[-5:].drop(columns="fraud")
    for history in (table[:-5], table[:0]):
        rows, expected = (
            recipe["rows_to_predict"](history, new),
            recipe["add_history"](pd.concat([history, table[-5:]]))[-5:],
        )
        sent, trained_on = (server.predict(informed, each.to_csv(index=False).encode()) for each in (rows, expected))
        assert sent == trained_on

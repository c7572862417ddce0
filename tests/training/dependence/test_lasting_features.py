"""Features are those that will mean the same on later rows."""

import numpy as np
import pytest

from benchmarks.dependent import card_payments, chargebacks, dates, events, visits
from service.model import load_model, save_model
from service.model.shapley import explain
from service.tables import parse_records

BY_TIME = {"method": "time", "column": "paid_at"}
NIGHTS = chargebacks(8000, delay=(0, 0))
SECONDS = NIGHTS["paid_at"].astype(int)


def parts(prepared):
    return {feature.column.name: set(feature.parts) for feature in prepared.encoder.features}


@pytest.mark.parametrize("ticks", [None, 1, 1000], ids=["dates", "seconds", "milliseconds"])
def test_a_clock_gives_its_hour_and_not_its_value(bench, ticks, tmp_path):
    def table(weeks_later):
        moved = NIGHTS["paid_at"] + np.timedelta64(7 * weeks_later, "D")
        return NIGHTS | {"paid_at": moved if ticks is None else moved.astype(int) * ticks}

    save_model(bench.train(table(0)), tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    now, later = (bench.probabilities(model, table(weeks)) for weeks in (0, 200))
    np.testing.assert_array_equal(now, later)
    is_night = SECONDS % 86_400 < 17_000
    assert now[is_night].mean() > 4 * now[~is_night].mean()

    row = {"paid_at": str(table(0)["paid_at"][0]), "x": NIGHTS["x"][0]}
    values = model.predict_rows([row]).values
    assert values[0, 1] == now[0]
    reasons = explain(model, parse_records([row], model.columns).table, values)
    assert reasons.baselines[0] + reasons.contributions.sum() == pytest.approx(now[0])


@pytest.mark.parametrize(("days", "cycles"), [(5, "hour"), (300, "hour weekday"), (800, "hour weekday day month")])
def test_a_cycle_is_a_feature_only_if_it_comes_round_again(bench, days, cycles):
    table = chargebacks(3000, days, delay=(0, 0))
    assert parts(bench.prepare(table, validation=BY_TIME))["paid_at"] == set(cycles.split())


def test_columns_that_keep_step_with_the_clock_go_with_it(bench):
    rng, month = np.random.default_rng(0), NIGHTS["paid_at"].astype("datetime64[M]").astype(int) % 12
    others = {
        "day_number": SECONDS // 86_400,
        "month": np.array(["jan", "feb", "mar", "apr"])[month],
        "shipped_at": NIGHTS["paid_at"] + rng.integers(0, 300_000, 8000).astype("timedelta64[s]"),
        "born": dates(-rng.integers(7000, 25_000, 8000)),
    }
    found = parts(bench.prepare(NIGHTS | others, validation=BY_TIME))
    assert set(found) == {"paid_at", "x", "shipped_at", "born"}
    assert [name for name in found if "instant" in found[name]] == ["born"]


def test_the_time_since_another_date_is_learned_under_time_validation(bench):
    rng = np.random.default_rng(0)
    age = rng.uniform(0, 100, 8000)
    opened = NIGHTS["paid_at"] - (age * 86_400).astype("timedelta64[s]")
    table = NIGHTS | {"opened_at": opened, "target": events(rng, np.where(age < 5, 2, -5))}
    assert bench.train(table, validation=BY_TIME).card.metrics.average_precision > 0.7


def test_include_and_exclude_overrule_what_is_taken_from_the_clock_and_the_group(bench):
    assert "instant" in parts(bench.prepare(NIGHTS, validation=BY_TIME, include=["paid_at"]))["paid_at"]
    assert "paid_at" not in parts(bench.prepare(NIGHTS, validation=BY_TIME, exclude=["paid_at"]))
    assert "patient" not in parts(bench.prepare(visits()))
    assert "patient" in parts(bench.prepare(visits(), include=["patient"]))


def test_an_id_whose_history_goes_stale_is_left_out_with_the_reason(bench):
    table = card_payments()
    notes = {note.name: note.reason for note in bench.prepare(table).left_out}
    assert "does not help" in notes["terminal_id"]
    assert "terminal_id" in parts(bench.prepare(table, include=["terminal_id"]))


def test_an_id_with_a_lasting_effect_stays(bench):
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 400, 8000)
    table = NIGHTS | {"shop_id": np.char.add("s", shop.astype(str)), "target": events(rng, 3 * (shop % 10 == 0) - 3.5)}
    assert "shop_id" in parts(bench.prepare(table, validation=BY_TIME))

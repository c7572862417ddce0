"""Tables that would fool a model."""

import numpy as np
import pytest

from service.errors import InvalidInput
from tests.training.tables import noise, payments, pick

ROWS = 1500
RNG = np.random.default_rng(0)
ONE_FIT = {"method": "none"}
USELESS = {
    "row": np.arange(ROWS),
    "shuffled": RNG.permutation(ROWS) + 5000,
    "every third": np.arange(ROWS) * 3,
    "customerID": RNG.integers(0, 10**9, ROWS),
    "code": np.array([f"C-{n:05}" for n in range(ROWS)]),
    "website": np.array([f"https://example.org/orders/{n}" for n in range(ROWS)]),
    "constant": np.ones(ROWS),
    "empty": np.full(ROWS, np.nan),
}
USEFUL = {
    "paid": RNG.integers(0, 10**9, ROWS),
    "epoch": 1_700_000_000 + np.arange(ROWS),
    "age": RNG.integers(18, 80, ROWS),
    "income": RNG.integers(0, 3000, ROWS),
    "remark": np.array([f"the customer called about order {n} and was annoyed" for n in range(ROWS)]),
    "shop_id": RNG.integers(0, 40, ROWS),
    "one or a missing value": np.where(RNG.random(ROWS) < 0.5, 1, np.nan),
}


def names(entries):
    return {entry.name for entry in entries}


def test_identifiers_text_and_constants_are_left_out_and_measurements_are_not(bench):
    card = bench.train(payments(ROWS) | USELESS | USEFUL, validation=ONE_FIT).card
    assert names(card.left_out) == set(USELESS)
    assert not card.leaks


def test_include_and_exclude_overrule_the_guesses(bench):
    card = bench.train(payments(ROWS) | USELESS, include=list(USELESS), exclude=["amount"]).card
    assert names(card.left_out) == {"amount"}


def test_a_table_with_nothing_to_learn_from_is_refused(bench):
    with pytest.raises(InvalidInput, match="'row': it numbers the rows"):
        bench.train({"row": np.arange(100), "target": np.arange(100) % 2})


def test_leaks_are_flagged_and_stay_in(bench):
    table = payments(ROWS)
    fraud = table["target"] == "yes"
    leaks = {
        "refund": fraud * 9 + RNG.normal(size=ROWS),
        "outcome": np.where(fraud, RNG.choice(["blocked", "held"], ROWS), "paid"),
        "reported": (fraud & (RNG.random(ROWS) < 0.5)) * 1,
        "case_opened": np.where(fraud, RNG.normal(size=ROWS), np.nan),
    }
    card = bench.train(table | leaks, validation=ONE_FIT).card
    assert names(card.leaks) == set(leaks) <= names(card.features)
    assert sum("may leak" in warning for warning in card.warnings) == 4


def test_a_leak_comes_with_the_figure_that_is_left_without_it(bench):
    table = payments(4000)
    card = bench.train(table | {"refund": (table["target"] == "yes") * 9 + RNG.normal(size=4000)}).card
    clean = bench.train(table).card
    assert card.metrics.average_precision > 0.99
    assert card.without_leaks["average_precision"] == pytest.approx(clean.metrics.average_precision, abs=0.1)
    assert f"{card.without_leaks['average_precision']:.2f}" in card.warnings[-1]
    assert clean.without_leaks is None


@pytest.mark.parametrize("copies", [60, 6000], ids=["a few", "past a balance"])
def test_an_oversampled_class_counts_each_row_once(bench, copies):
    table = payments(3000)
    rows = np.r_[np.arange(3000), np.random.default_rng(0).choice(np.flatnonzero(table["target"] == "yes"), copies)]
    model, clean = bench.train(pick(table, rows)), bench.train(table)
    assert (model.card.positive_label, model.card.metrics.baselines) == ("yes", clean.card.metrics.baselines)
    assert bench.probabilities(model, table).mean() == pytest.approx(bench.probabilities(clean, table).mean(), rel=0.05)
    assert f"{copies:,} copies" in model.card.warnings[0]
    assert (model.card.warnings[0].code, model.card.warnings[0].fields) == ("oversampled", {"count": copies})


def test_copies_that_are_already_weighed_down_are_not_corrected_twice(bench):
    table = payments(3000)
    copied = pick(table, np.repeat(np.arange(3000), np.where(table["target"] == "yes", 10, 1)))
    model = bench.train(copied | {"w": np.where(copied["target"] == "yes", 0.1, 1)}, weight_column="w")
    assert bench.probabilities(model, payments(5000, seed=1)).mean() == pytest.approx(
        np.mean(table["target"] == "yes"), rel=0.25
    )


def test_an_event_that_repeats_by_nature_keeps_its_weight(bench):
    table = payments(3000)
    bots = np.repeat(np.flatnonzero(table["target"] == "yes")[:5], [200, 60, 20, 5, 2])
    assert bench.train(pick(table, np.r_[np.arange(3000), bots])).card.rows == 3000 + len(bots)


def test_a_regression_s_leak_is_flagged(bench):
    table = noise(ROWS)
    table["target"] = table["x3"] * 1.19
    assert names(bench.train(table, ensemble={"algorithm": "tree"}, validation=ONE_FIT).card.leaks) == {"x3"}


def test_rows_with_no_label_are_counted_out(bench):
    table = payments(500)
    table["target"][:7] = ""
    card = bench.train(table).card
    assert card.rows == 493
    assert any(warning.endswith("were left out: 7 of 500.") for warning in card.warnings)


def test_an_oversampled_file_does_not_inflate_the_metrics(bench):
    table = noise(ROWS, rate=0.06)
    table = pick(table, np.argsort(table["target"])) | {"row": np.arange(ROWS)}
    copied = pick(table, np.r_[np.arange(ROWS), np.tile(np.flatnonzero(table["target"]), 6)])
    card = bench.train(copied).card
    assert card.metrics.roc_auc < 0.6
    assert card.rows == ROWS
    assert bench.train(copied, copied_rows="group").card.rows == len(copied["target"])
    assert (
        bench.train(copied, copied_rows="ignore", validation={"method": "cross_validation"}).card.metrics.roc_auc > 0.95
    )


@pytest.mark.parametrize("echoes", [0, 6], ids=["independent columns", "dependent columns"])
def test_natural_repeats_are_not_grouped(bench, echoes):
    kind = RNG.integers(0, 12, 4000)
    table = {f"kind{i}": np.char.add("k", (kind * (i + 1) % 13).astype(str)) for i in range(1 + echoes)}
    card = bench.train(table | {"target": (RNG.random(4000) < np.where(kind % 4, 0.02, 0.4)) * 1}).card
    assert card.metrics.roc_auc > 0.8
    assert not card.warnings


def test_a_date_s_weekday_and_the_time_between_dates_are_learned(bench):
    def table(start):
        joined = np.datetime64(start) + RNG.integers(0, 700 * 86_400, 3000).astype("timedelta64[s]")
        wait = RNG.integers(1, 60 * 86_400, 3000)
        bought = joined + wait.astype("timedelta64[s]")
        is_sunday = bought.astype("datetime64[D]").astype(int) % 7 == 3
        return {"joined": joined, "bought": bought, "target": (is_sunday & (wait < 30 * 86_400)) * 1}

    model, later = (
        bench.train(table("2020-01-01T00:00:00"), ensemble={"algorithm": "tree"}),
        table("2023-01-01T00:00:00"),
    )
    assert (np.array(bench.predict(model, later).labels) == later["target"].astype(str)).mean() > 0.99
    assert names(model.report.importance) == {"joined", "bought"}
    row = {name: str(later[name][0]) for name in ("joined", "bought")}
    np.testing.assert_array_equal(model.predict_rows([row]).values[0], bench.predict(model, later).values[0])


def test_a_category_of_thousands_of_values_does_not_leak_the_label(bench):
    table = noise(30_000) | {"merchant": np.char.add("m", RNG.integers(0, 8000, 30_000).astype(str))}
    card = bench.train(table, validation={"method": "holdout"}).card
    assert "merchant" in names(card.features)
    assert card.metrics.roc_auc == pytest.approx(0.5, abs=0.04)


def test_a_leak_is_flagged_in_a_large_table_and_in_a_category_of_many_values(bench):
    table = noise(70_000, rate=0.2, columns=1)
    fraud, code = table["target"] == 1, RNG.integers(0, 100, 70_000) * 10
    code += np.where(fraud, RNG.integers(0, 2, 70_000), RNG.integers(2, 10, 70_000))
    leaks = {"chargeback": (fraud & (RNG.random(70_000) < 0.3)) * 1, "resolution": np.char.add("r", code.astype(str))}
    assert names(bench.train(table | leaks, validation=ONE_FIT).card.leaks) == set(leaks)

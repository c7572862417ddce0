"""A job with no settings finds what ties its rows together, and finds nothing where nothing does."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from benchmarks.dependent import dates, events, independent, readings, visits
from service.errors import InvalidInput
from service.tables.name_hints import names_a_subject, names_only_a_time
from service.training.compare import compare
from service.training.preparation.prepared_data import prepare
from service.training.request import ComparisonRequest
from service.training.runner import LocalRunner
from tests.training.tables import FOREST, pick, shuffled, sorted_by, without

RNG = np.random.default_rng(0)
VISITS, READINGS, PLAIN = visits(), readings(), independent()
WHO, STEPS = VISITS["patient"], np.arange(len(READINGS["target"]))
NO_ID, NO_CLOCK = without(VISITS, "patient"), without(READINGS, "read_at")
DAYS_AGO = RNG.integers(0, 25_000, 4000)


def with_places(count, name):
    place = RNG.integers(0, count, 4000)
    target = events(RNG, PLAIN["x0"] + 1.5 * RNG.normal(size=count)[place] - 3)
    return PLAIN | {name: np.char.add("p", place.astype(str)), "target": target}


def with_trend(name, values):
    return PLAIN | {name: values, "target": events(RNG, PLAIN["x0"] + DAYS_AGO / 4000 - 6.5)}


def with_shocks(name, values):
    period = RNG.integers(0, len(values), 4000)
    return PLAIN | {name: values[period], "target": events(RNG, 2.5 * RNG.normal(size=len(values))[period] - 3.5)}


DEPENDENT = {
    "numbered patients": (VISITS, "group", "patient"),
    "few patients": (visits(80), "group", "patient"),
    "codes in any order": (shuffled(NO_ID | {"k": np.char.add("c", WHO.astype(str))}), "group", "k"),
    "long numbers in any order": (shuffled(NO_ID | {"k": RNG.integers(10**7, 9 * 10**8, 500)[WHO]}), "group", "k"),
    "only the id tells": (
        shuffled({name: VISITS[name] for name in ("patient", "pulse", "target")}),
        "group",
        "patient",
    ),
    "no id": (NO_ID, "group", None),
    "no id, sorted by label": (sorted_by(NO_ID, "target"), "group", None),
    "only a birthday tells": (shuffled(NO_ID | {"dob": dates(-DAYS_AGO[WHO])}), "group", "dob"),
    "a date for each patient": (shuffled(VISITS | {"d": dates(DAYS_AGO[WHO] // 30)}), "group", "patient"),
    "a date for each visit": (shuffled(VISITS | {"d": dates(DAYS_AGO[: len(WHO)] // 30)}), "time", "d"),
    "three classes": (shuffled(VISITS | {"target": VISITS["target"] * (1 + WHO % 2)}), "group", "patient"),
    "amounts": (shuffled(VISITS | {"target": VISITS["marker"] + RNG.normal(size=500)[WHO]}), "group", "patient"),
    "times": (READINGS, "time", "read_at"),
    "days in any order": (shuffled(NO_CLOCK | {"d": dates(STEPS // 6)}), "time", "d"),
    "milliseconds, newest first": (
        pick(NO_CLOCK | {"k": 1_700_000_000_000 + STEPS * 900_000}, STEPS[::-1]),
        "time",
        "k",
    ),
    "steps": (NO_CLOCK | {"step": STEPS // 3}, "time", "step"),
    "a counter in any order": (shuffled(NO_CLOCK | {"k": STEPS // 3}), "time", "k"),
    "some times missing": (NO_CLOCK | {"Time": np.where(STEPS % 97, STEPS * 0.37, np.nan)}, "time", "Time"),
    "a shock each year": (with_shocks("year", np.arange(2000, 2024)), "time", "year"),
    "a shock each day, some undated": (with_shocks("Time", np.r_[np.arange(150), [np.nan] * 15]), "time", "Time"),
    "no clock": (NO_CLOCK, "group", None),
}
INDEPENDENT = {
    "as drawn": PLAIN,
    "sorted by label": sorted_by(PLAIN, "target"),
    "sorted by label and numbered": sorted_by(PLAIN, "target") | {"n": np.arange(4000)},
    "sorted by a column": sorted_by(PLAIN, "x0"),
    "sorted by its amount": sorted_by(PLAIN | {"target": np.exp(PLAIN["x0"])}, "target"),
    "a clock that does not matter": PLAIN | {"at": dates(np.sort(RNG.uniform(0, 300, 4000)))},
    "towns": with_places(80, "town"),
    "sorted by town": sorted_by(with_places(80, "town"), "town"),
    "sorted by small towns": sorted_by(with_places(400, "zip"), "zip"),
    "merchants": with_places(400, "merchant_id"),
    "birthdays": with_trend("d", dates(-DAYS_AGO)),
    "sorted by birthday": sorted_by(with_trend("d", dates(-DAYS_AGO)), "d"),
    "a date with a trend": with_trend("d", dates(-DAYS_AGO // 10)),
    "the time of signing up": with_trend("signup_at", dates(-DAYS_AGO / 10)),
    "sorted by a duration": sorted_by(with_trend("response_time", DAYS_AGO), "response_time"),
    "sorted by a revenue": sorted_by(with_trend("revenue", 1e9 + DAYS_AGO * 3e4), "revenue"),
    "sorted by the minute of a match": sorted_by(with_trend("minute", DAYS_AGO // 280), "minute"),
    "the time of the last update": with_trend("updated_at", dates(-DAYS_AGO / 100)),
    "a shuffled time of creation": with_trend("account_created_at", dates(-DAYS_AGO / 10)),
    "hours that crowd at one value": PLAIN | {"hour_count": np.where(PLAIN["x0"] > 0, 40, DAYS_AGO % 90)},
}


@pytest.mark.parametrize("kind", DEPENDENT)
def test_what_ties_the_rows_is_found(bench, kind):
    table, method, column = DEPENDENT[kind]
    split = bench.prepare(table).plan.split
    assert (split.method, split.column) == (method, column)
    assert f"{next(iter(split.shuffled.values())):.2f} on shuffled folds" in split.reason


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_rows_keep_cross_validation_and_their_columns(bench, kind):
    prepared = bench.prepare(INDEPENDENT[kind])
    assert (prepared.plan.split.method, prepared.plan.split.shuffled) == ("cross_validation", None)
    assert {note.name for note in prepared.left_out} <= {"n"}
    assert kind == "a clock that does not matter" or prepared.plan.split.clock is None


@pytest.mark.parametrize(
    ("table", "future"),
    [(VISITS, visits(2000, seed=1)), (NO_CLOCK, readings(30_000, seed=1))],
    ids=["visits", "stream"],
)
def test_the_figure_foretells_new_rows_where_a_shuffled_one_would_not(bench, table, future):
    model = bench.train(table)
    claimed = model.card.metrics.average_precision
    assert average_precision_score(future["target"], bench.probabilities(model, future)) == pytest.approx(
        claimed, abs=0.15
    )
    assert model.card.validation.shuffled["average_precision"] > claimed + 0.4


def test_an_explicit_method_wins(bench):
    split = bench.prepare(VISITS, validation={"method": "cross_validation"}).plan.split
    assert (split.method, split.reason) == ("cross_validation", None)


def test_an_excluded_id_still_groups_the_rows(bench):
    assert bench.prepare(shuffled(VISITS), exclude=["patient"]).plan.split.column == "patient"


def test_a_comparison_chooses_once_for_all_its_methods(bench):
    request = ComparisonRequest(target="target", ensembles=[FOREST])
    leaderboard, models = compare(bench.store(VISITS), request, LocalRunner(2))
    assert leaderboard.validation.column == "patient"
    assert [model.card.validation for model in models] == [leaderboard.validation] * 2


@pytest.mark.parametrize("when", [STEPS < 1900, STEPS > 5000], ids=["early", "late"])
def test_a_stream_whose_events_all_come_at_one_end_is_tested_on_whole_periods(bench, when):
    split = bench.train(READINGS | {"target": READINGS["target"] * when}).card.validation
    assert (split.method, split.column) == ("group", "read_at")


@pytest.mark.parametrize("validation", [{"method": "group", "column": "machine"}, {"method": "auto"}])
def test_one_group_that_holds_every_rare_row_is_refused(bench, validation):
    machine = np.arange(4000) % 60
    with pytest.raises(InvalidInput, match="one group of 'machine'"):
        bench.train(PLAIN | {"machine": machine, "target": (machine == 7) * 1}, validation=validation)


def test_a_third_class_in_one_group_gets_a_warning(bench):
    machine = np.arange(4000) % 60
    table = PLAIN | {"machine": machine, "target": np.where(machine == 7, 2, PLAIN["target"])}
    prepared = bench.prepare(table, validation={"method": "group", "column": "machine"})
    assert any("one group of 'machine'" in warning for warning in prepared.warnings)


def test_a_plan_gives_the_same_data_without_the_search(bench):
    source, request = bench.submit(READINGS)
    first = prepare(source, request, threads=2)
    again = prepare(source, request, plan=first.plan)
    np.testing.assert_array_equal(first.samples.x, again.samples.x)
    np.testing.assert_equal(first.folds, again.folds)


def test_names_hint_at_subjects_and_clocks():
    subjects = ["id", "patient", "customerID", "customer_no", "userid", "Machine Name"]
    assert all(map(names_a_subject, subjects))
    assert not any(map(names_a_subject, ["customer_age", "merchant_id", "paid", "", "年龄", "num"]))
    assert all(map(names_only_a_time, ["step", "Time", "TX_TIME_DAYS"]))
    assert not any(map(names_only_a_time, ["response_time", "days", "hours-per-week"]))

"""Most tables here have 6,000 rows. The model trains on the first 3,000, and is evaluated on the last 4,000."""

import numpy as np
import pandas as pd
import pytest

from service.errors import InvalidInput
from service.training.evaluation import seen_rows
from service.training.evaluation.new_table import evaluate
from service.training.request import EvaluationRequest, TrainingRequest
from service.training.runner import LocalRunner
from service.training.train import train
from tests.training.tables import noise, payments

ROWS = 6000
QUICK = {"target": "target", "ensemble": {"algorithm": "random_forest", "n_estimators": 2}}
IDENTIFIERS = {
    "payment_id": [f"p{number * 7919 % 100_003:x}z" for number in range(ROWS)],
    "number": np.arange(ROWS) + 500,
    "paid_at": pd.date_range("2026-01-01", periods=ROWS, freq="7min").astype(str),
}


@pytest.fixture
def trained(bench):
    """Train on a table, and give the function that evaluates the model on another, or else on the same dataset."""

    def train_on(table, **fields):
        request = TrainingRequest(**QUICK | {"validation": {"method": "none"}} | fields)
        training = bench.store(table)
        model = train(training, request, LocalRunner(1))

        def evaluate_on(other=None, **options):
            source = training if other is None else bench.store(other)
            return evaluate(model, training, source, EvaluationRequest(**options))

        evaluate_on.training = training
        return evaluate_on

    return train_on


def measured(rows=ROWS):
    return pd.DataFrame(noise(rows))


def categories(levels=(3, 4, 2), rows=ROWS, seed=0, skew=1.0):
    rng = np.random.default_rng(seed)
    shares = [weights / weights.sum() for weights in (np.arange(1, count + 1) ** -skew for count in levels)]
    table = pd.DataFrame({f"c{i}": rng.choice(len(p), rows, p=p) for i, p in enumerate(shares)}).map("v{}".format)
    return table.assign(target=(rng.random(rows) < np.where(table.c0 == "v1", 0.25, 0.05)) * 1)


def shuffled(table):
    return table.sample(frac=1, random_state=0)


def with_late_labels(table):
    return table.assign(target=np.where(np.arange(len(table)) % 20 == 0, 1, table.target))


def numbered(table, start=0):
    return table.assign(row=np.arange(len(table)) + start)


CHANGES = {
    "as it was": lambda table: table,
    "shuffled": shuffled,
    "other columns": lambda table: table.iloc[:, ::-1].rename(columns={"x0": "X 0"}).assign(note="new"),
    "relabelled": lambda table: shuffled(table.assign(target=1 - table.target)),
    "single precision": lambda table: table.assign(x1=table.x1.astype(np.float32).astype(np.float64)),
    "renumbered": lambda table: numbered(shuffled(table)),
    "numbered on": lambda table: numbered(shuffled(with_late_labels(table)), ROWS),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_training_row_is_recognised_however_it_comes_back(trained, change):
    table = numbered(measured())
    result = trained(table[:3000])(CHANGES[change](table[2000:]))
    assert (result.seen_rows, result.metrics.rows) == (1000, 3000)


def test_the_figures_are_those_of_the_fresh_rows_alone(trained):
    table = pd.DataFrame(payments(ROWS)).assign(weight=np.arange(ROWS) % 3 + 1)
    evaluate_on = trained(table[:3000], exclude=["weight"])
    for options in ({}, {"base_rate": 0.01}, {"weight_column": "weight"}):
        mixed, fresh = evaluate_on(table[2000:], **options), evaluate_on(table[3000:], **options)
        assert (mixed.seen_rows, fresh.seen_rows, fresh.warnings) == (1000, 0, [])
        assert (mixed.metrics, mixed.report) == (fresh.metrics, fresh.report)


def test_a_single_training_row_is_found(trained):
    assert trained(measured()[:3000])(measured()[2999:]).seen_rows == 1


def test_one_measured_column_is_enough(trained):
    table = measured()[["x0", "target"]].assign(x0=np.random.default_rng(1).normal(size=ROWS))
    assert trained(table[:3000])(shuffled(table[2000:])).seen_rows == 1000


def test_a_regression_leaves_them_out_too(trained):
    table = measured().assign(target=lambda table: table.x0 + table.x1)
    assert trained(table[:3000])(shuffled(table[2000:])).seen_rows == 1000


def test_columns_are_read_a_few_at_a_time(trained, monkeypatch):
    monkeypatch.setattr(seen_rows, "CELLS_PER_READ", 2 * 7000)
    table = measured()
    edited = table.assign(x4=np.where(table.index < 2400, 9.5, table.x4))
    assert trained(table[:3000])(edited[2000:]).seen_rows == 600


def test_an_oversampled_training_table_hides_no_row(trained):
    table = measured()
    oversampled = shuffled(pd.concat([table[:3000], *[table[:3000].query("target == 1")] * 8]))
    assert trained(oversampled)(shuffled(table[2000:])).seen_rows == 1000


@pytest.mark.parametrize("table", [measured(), categories()], ids=["measured", "categories"])
def test_rows_that_had_no_label_were_not_trained_on(trained, table):
    pending = table.assign(target=table.target.where(table.index % 4 > 0), settled=table.target)[:3000]
    evaluate_on = trained(pending, exclude=["settled"])
    for result in (evaluate_on(table[:3000]), evaluate_on(target="settled")):
        assert (result.seen_rows, result.metrics.rows) == (2250, 750)


def one_hot(table):
    return pd.get_dummies(table, dtype=int)


def with_redundant_columns(table):
    return table.assign(**{f"{name}_{copy}": table[name] for name in table.columns[:-1] for copy in "ab"})


def in_order(table):
    return table.sort_values(list(table.columns[:-1]))


@pytest.mark.parametrize("arrange", [shuffled, in_order, numbered, one_hot, with_redundant_columns])
@pytest.mark.parametrize("levels", [(2,), (3, 4, 2), (10, 8, 12), (10, 8, 12, 9, 7, 5)])
def test_fresh_rows_that_equal_training_rows_by_nature_are_kept(trained, levels, arrange):
    table = categories(levels)
    result = trained(arrange(table[:3000]))(arrange(table[3000:]))
    assert (result.seen_rows, result.metrics.rows) == (0, 3000)


@pytest.mark.parametrize("replicates", [1, 3])
def test_a_repeated_experiment_is_fresh(trained, replicates):
    design = pd.MultiIndex.from_product([range(10), range(8), range(6)], names=list("abc")).repeat(replicates)
    first, second = (design.to_frame().assign(target=noise(len(design), seed=seed)["target"]) for seed in (0, 1))
    assert trained(first)(second).seen_rows == 0


def test_a_warning_says_when_nothing_tells_equal_rows_apart(trained):
    table = categories()
    (warning,) = trained(table[:3000])(shuffled(table[2000:])).warnings
    assert "give both tables an id" in warning


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_an_id_or_a_time_tells_rows_of_a_few_categories_apart(trained, name):
    table = categories().assign(**{name: IDENTIFIERS[name]})
    evaluate_on = trained(table[:3000], exclude=[name])
    assert evaluate_on(shuffled(with_late_labels(table[2000:]))).seen_rows == 1000
    assert evaluate_on(table[2998:]).seen_rows == 2
    fresh = evaluate_on(table[3000:])
    assert (fresh.seen_rows, fresh.warnings) == (0, [])


@pytest.mark.parametrize("placeholder", [None, "unknown"])
def test_a_missing_id_names_no_row(trained, placeholder):
    table = categories().assign(payment_id=IDENTIFIERS["payment_id"])
    table.loc[::20, "payment_id"] = placeholder
    evaluate_on = trained(table[:3000])
    assert (evaluate_on(table[3000:]).seen_rows, evaluate_on(table[2000:]).seen_rows) == (0, 1000)


def test_a_column_that_an_export_rewrote_hides_no_row(trained):
    table = categories().assign(payment_id=IDENTIFIERS["payment_id"], updated_at=IDENTIFIERS["paid_at"])
    evaluate_on = trained(table[:3000].assign(exported_at="2026-02-01"), exclude=["updated_at"])
    later = with_late_labels(table).assign(exported_at="2026-03-01")
    later.loc[later.target != table.target, "updated_at"] = "2026-02-20 12:00:00"
    assert evaluate_on(shuffled(later[2000:])).seen_rows == 1000


@pytest.mark.parametrize("table", [measured(3000), categories(rows=3000)], ids=["measured", "categories"])
def test_the_same_customers_a_month_later_are_fresh(trained, table):
    january = table.assign(customer_id=IDENTIFIERS["payment_id"][:3000], month="2026-01-01")
    february = january.assign(month="2026-02-01", target=noise(3000, seed=1)["target"])
    evaluate_on = trained(january)
    assert evaluate_on(february).seen_rows == 0
    assert evaluate_on(pd.concat([january, february])).seen_rows == 3000


def test_rows_of_a_few_categories_are_recognised_by_their_order(trained):
    table = categories()
    assert trained(numbered(table[:3000]))(numbered(with_late_labels(table[2000:]))).seen_rows == 1000


@pytest.mark.parametrize("change", [None, shuffled, with_late_labels, lambda table: shuffled(with_late_labels(table))])
@pytest.mark.parametrize("table", [pd.DataFrame(payments(3000)), categories()], ids=["measured", "categories"])
def test_nothing_is_left_of_the_training_table(trained, table, change):
    table = table.assign(target=table.target.isin(["yes", 1]) * 1)
    with pytest.raises(InvalidInput, match="every labelled row"):
        trained(table)(change and change(table))


def test_too_few_rows_or_one_class_cannot_be_measured(trained):
    table = measured()
    evaluate_on = trained(table[:3000])
    with pytest.raises(InvalidInput, match="all but 7 "):
        evaluate_on(table[:3007])
    with pytest.raises(InvalidInput, match="the same label"):
        evaluate_on(table[(table.index < 3000) | (table.target == 0)])


def test_a_training_file_that_vanishes_after_it_was_fetched_fails_nothing(trained):
    evaluate_on = trained(measured()[:3000])
    evaluate_on.training.path.unlink()
    del evaluate_on.training.__dict__["table"]  # an evaluation's own job has not opened it yet
    result = evaluate_on(measured())
    assert (result.seen_rows, result.metrics.rows) == (None, ROWS)

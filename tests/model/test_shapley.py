from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from service.model.shapley import explain
from tests.model.zoo import KINDS, TREES, fit, model_of, new_rows, typed
from tests.training.tables import noise


def reasons_for(model, rows, threads=1):
    table = typed(model, rows)
    values = model.predict_table(table).values
    return explain(model, table, values, threads), values


def as_rows(table):
    return [dict(zip(table, map(float, row), strict=True)) for row in zip(*table.values(), strict=True)]


@pytest.fixture(scope="module")
def wide():
    return fit(noise(400, columns=25), ensemble=TREES)


@pytest.mark.parametrize("kind", KINDS)
def test_the_baseline_and_the_contributions_add_up_to_the_prediction(kind):
    found, values = reasons_for(model_of(kind), new_rows(20))
    assert found.contributions.any()
    assert found.baselines + found.contributions.sum(axis=1) == pytest.approx(values[range(20), found.outputs])


@pytest.mark.parametrize("kind", KINDS)
def test_a_few_columns_get_the_average_over_every_order(kind):
    model, rows = model_of(kind), new_rows(1)
    found, _ = reasons_for(model, rows)
    own, count = model.encoder.read_table(typed(model, rows))[0][0], len(model.columns)
    gains = np.zeros(count)
    for order in (orders := list(permutations(range(count)))):
        x = np.zeros((count + 1, model.encoder.width), order="F")
        x[:, :count] = model.typical_row
        for step, column in enumerate(order, 1):
            x[step:, column] = own[column]
        gains[list(order)] += np.diff(model.score(model.encoder.derive(x))[:, found.outputs[0]])
    assert found.contributions[0] == pytest.approx(gains / len(orders))


def test_with_several_classes_the_label_is_what_is_explained():
    model, rows = model_of("stack"), new_rows(30)
    explained = [model.card.classes[output] for output in reasons_for(model, rows)[0].outputs]
    assert explained == model.predict_rows(rows).labels
    assert len(set(explained)) > 1


def test_many_columns_add_up_too_and_a_row_gets_the_same_reasons_in_any_batch(wide):
    rows = as_rows(noise(6, columns=25, seed=1))
    together, values = reasons_for(wide, rows, threads=2)
    assert together.baselines + together.contributions.sum(axis=1) == pytest.approx(values[:, wide.positive])
    alone = [reasons_for(wide, [row])[0].contributions[0] for row in rows]
    assert np.array_equal(alone, together.contributions)


def test_the_estimate_is_exact_for_sums_and_pairs_and_gives_unused_columns_nothing(wide):
    class Formula:
        predict = staticmethod(lambda x: np.repeat(3 * x[:, [0]] + x[:, [1]] * x[:, [2]], 2, axis=1))

    model = replace(wide, predictor=Formula(), typical_row=np.zeros(25))
    found, _ = reasons_for(model, [{f"x{i}": 2.0 + i for i in range(25)}])
    assert found.contributions[0].tolist() == [6, 6, 6] + [0] * 22


def test_the_strongest_come_first_whichever_way_they_push():
    found, _ = reasons_for(model_of("blend"), new_rows(20))
    _, strongest = found.strongest(2)
    assert (strongest < 0).any()
    assert np.array_equal(abs(strongest), np.sort(abs(found.contributions))[:, :-3:-1])

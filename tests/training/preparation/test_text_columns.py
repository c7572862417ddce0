"""Columns of sentences, from the upload to a prediction."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score, r2_score

from service.errors import InvalidInput
from service.model import load_model, save_model
from service.model.encoding import Encoder
from service.model.model import Model
from service.model.shapley import explain
from service.tables import parse_records
from service.training.preparation.sentences import holds_sentences
from tests.training.notes import FAULTS, WORDS, chatter, faults, repairs
from tests.training.tables import noise, pick, without

SHUFFLED = {"method": "cross_validation"}


def filled(pattern, rows=600, words=WORDS[:60]):
    """`{}` is a word, `{T}` one with a capital, and `{n}` a number."""
    rng = np.random.default_rng(0)
    drawn = (rng.choice(words, 12).tolist() for _ in range(rows))
    return [pattern.format(*each, T=each[-1].title(), U=each[-2].title(), n=rng.integers(10**6)) for each in drawn]


def records(table, count):
    return [{name: cells[row] for name, cells in without(table, "target").items()} for row in range(count)]


@pytest.fixture(scope="module")
def fault_model(bench):
    return bench.train(faults(1500))


CHINESE, HINDI = (
    list("水泵漏油电机过热噪音很大门坏了需要更换轴承"),
    ["पंप", "से", "पानी", "टपक", "रहा", "है", "मोटर", "गरम"],
)
SENTENCES = {
    "long": filled("{T} {} {}, {} {} at {n}. {U} {}!"),
    "two words": filled("{} {}"),
    "two words and a capital": filled("{T} {}"),
    "capitals": [text.upper() for text in filled("{} {} {} {} {} {}")],
    "with a link": filled("{} {} {} https://example.org/{n}"),
    "mostly stock": ["none"] * 5000 + filled("{} {} {} {}"),
    "chinese": filled("{}{}{}{}{}。{}{}{}", words=CHINESE),
    "hindi": filled("{} {} {} {}", words=HINDI),
}
OTHERS = {
    "names": filled("{T} {U}"),
    "names in capitals": [text.upper() for text in filled("{} {}")],
    "titles in capitals": [text.upper() for text in filled("{} {} {} {}")],
    "titled names": filled("{T}, Mr. {U} J."),
    "chinese names": filled("{}{}{}", words=CHINESE),
    "addresses": filled("{n} {T} Road, {U}"),
    "e-mail": filled("{}.{}@example.org"),
    "links": filled("https://example.org/{}/{}?id={n}"),
    "codes": filled("INV {n} {n} A7"),
    "ids": filled("{}-{n}"),
}


@pytest.mark.parametrize("kind", SENTENCES | OTHERS)
def test_sentences_are_told_from_names_and_codes(kind):
    assert holds_sentences("column", pa.chunked_array([(SENTENCES | OTHERS)[kind]])) == (kind in SENTENCES)


def test_the_columns_name_settles_a_doubt():
    assert not holds_sentences("customer_name", pa.chunked_array([SENTENCES["two words"]]))
    assert not holds_sentences("title", pa.chunked_array([OTHERS["titles in capitals"]]))
    assert holds_sentences("description", pa.chunked_array([OTHERS["names"]]))


@pytest.mark.parametrize("validation", ["auto", "none"])
def test_notes_are_learned_and_the_figure_comes_true(bench, validation):
    model, new = bench.train(repairs(3000), validation={"method": validation}), repairs(4000, seed=1)
    figure = average_precision_score(new["target"], bench.probabilities(model, new))
    assert figure > 0.45
    if validation == "auto":
        assert model.card.metrics.average_precision == pytest.approx(figure, abs=0.1)
        assert model.report.importance[0].name == "note"
        assert (model.card.validation.method, model.card.warnings) == ("cross_validation", [])


def test_notes_of_pure_noise_do_not_flatter(bench):
    table = noise(2000, columns=0) | {"note": chatter(2000, np.random.default_rng(1), 20, 3000)}
    model = bench.train(table)
    assert [feature.name for feature in model.card.features] == ["note"]
    assert model.card.metrics.average_precision < table["target"].mean() + 0.03


def test_copied_notes_do_not_flatter(bench):
    table = noise(1000, columns=0) | {"note": chatter(1000, np.random.default_rng(1), 20, 3000)}
    table = pick(table, np.repeat(np.arange(1000), 1 + 4 * table["target"]))
    model = bench.train(table, validation=SHUFFLED)
    assert model.card.metrics.average_precision < table["target"].mean() + 0.12


def test_rows_that_differ_only_in_their_notes_are_no_copies(bench):
    table = pick(noise(300), np.repeat(np.arange(300), 2))
    assert bench.prepare(table, validation=SHUFFLED).samples.ties.copies is not None
    table["note"] = chatter(600, np.random.default_rng(0))
    assert bench.prepare(table, validation=SHUFFLED).samples.ties.copies is None


def test_short_notes_typed_as_a_category_are_learned_forward_in_time(bench):
    rng = np.random.default_rng(0)
    words = WORDS[rng.integers(0, 40, (3000, 2))]
    note, amount = np.array([" ".join(pair) for pair in words]), 10 * (words == WORDS[0]).any(axis=1)
    table = {"note": note, "step": np.arange(3000), "target": amount + rng.normal(size=3000)}
    assert bench.store(table).column("note").type == "category"
    forest = {"algorithm": "extra_trees", "n_estimators": 20}
    model = bench.train(pick(table, slice(2000)), ensemble=forest, validation={"method": "time", "column": "step"})
    new = pick(table, slice(2000, None))
    assert [(feature.name, feature.type) for feature in model.card.features] == [("note", "text")]
    assert r2_score(new["target"], bench.predict(model, new).values[:, 0]) > 0.65


def test_addresses_stay_out_unless_included(bench):
    table = noise(1000, columns=1)
    table["from"] = np.array([f"user{row}@{'spam' if y else 'mail'}.org" for row, y in enumerate(table["target"])])
    assert [note.reason for note in bench.prepare(table).left_out] == ["It is free text, or an identifier."]
    assert bench.train(table, include=["from"]).card.metrics.average_precision > 0.99


def test_an_included_column_without_terms_is_warned_of(bench):
    table = noise(200, columns=1) | {"code": np.array([f"A{row}x" for row in range(200)])}
    assert [warning.code for warning in bench.train(table, include=["code"]).card.warnings] == ["no_terms"]


def test_each_class_is_told_by_its_own_words(bench, fault_model):
    new = faults(500, seed=1)
    assert (np.array(bench.predict(fault_model, new).labels) == new["target"]).mean() > 0.97


def test_a_row_gets_the_same_bits_on_every_path(fault_model, tmp_path):
    rows = records(faults(150, seed=1), 150)
    for row, note in zip(
        rows, [None, "", "N/A", "?!", 12.5, " Smell\r\nof BURNING ", "漏水 🔥", "a\ud800"], strict=False
    ):
        row["note"] = note
    save_model(fault_model, tmp_path / "model.npz")
    whole = load_model(tmp_path / "model.npz").predict_rows(rows).values.tolist()
    assert fault_model.read_few(rows[:50]) is not None
    assert fault_model.predict_rows(rows[:50]).values.tolist() == whole[:50]
    assert [fault_model.predict_rows([row]).values[0].tolist() for row in rows[:20]] == whole[:20]


def test_reasons_name_the_note_as_one_column(fault_model):
    row = {"note": f"{WORDS[0]} {FAULTS[2]}", "born": "1980-01-01", "remark": WORDS[1]}
    table = parse_records([row], fault_model.columns).table
    values = fault_model.predict_table(table).values
    reasons = explain(fault_model, table, values)
    assert reasons.contributions[0].tolist() == pytest.approx([1, 0, 0], abs=0.2)
    assert reasons.baselines[0] + reasons.contributions.sum() == pytest.approx(values[0, 3])


@pytest.mark.parametrize("rows", [60, 600])  # the profile of a small table lists every value
def test_no_word_is_in_the_file(bench, tmp_path, rows):
    table = repairs(rows) | {"target": np.arange(rows) % 3 == 0}
    model = bench.train(table)
    save_model(model, tmp_path / "model.npz")
    stored = (tmp_path / "model.npz").read_bytes()
    assert len(model.encoder.features[0].text.hashes) > 20
    assert not [word for word in {*" ".join(table["note"]).split()} - {"of"} if word.encode() in stored]


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("hashes", lambda array: array[::-1]),
        ("scales", lambda array: array[1:]),
        ("weights", lambda array: array[1:]),
        ("weights", lambda array: array * np.nan),
        ("intercepts", lambda array: array[1:]),
    ],
)
def test_a_damaged_text_model_is_refused(fault_model, tmp_path, field, damage):
    note, *others = fault_model.encoder.features
    text = note.text.model_copy(update={field: damage(getattr(note.text, field))})
    encoder = Encoder([note.model_copy(update={"text": text}), *others])
    save_model(Model(fault_model.card, encoder, fault_model.predictor, fault_model.typical_row), tmp_path / "model.npz")
    with pytest.raises(InvalidInput, match="damaged"):
        load_model(tmp_path / "model.npz")


def test_a_text_column_of_an_older_model_is_still_a_category(model, tmp_path):
    def retyped(column):
        return column.model_copy(update={"type": "text"}) if column.name == "country" else column

    card = model.card.model_copy(update={"features": [retyped(feature) for feature in model.card.features]})
    encoder = Encoder([each.model_copy(update={"column": retyped(each.column)}) for each in model.encoder.features])
    save_model(Model(card, encoder, model.predictor, model.typical_row), tmp_path / "model.npz")
    rows = [{"risk": 2.0, "country": country, "amount": 10.0} for country in ("US", "DE")]
    assert (load_model(tmp_path / "model.npz").predict_rows(rows).values == model.predict_rows(rows).values).all()


def test_notes_that_only_unlabelled_rows_have_do_no_harm(bench):
    table, is_labelled = repairs(400), np.arange(400) < 200
    table["note"] = np.where(is_labelled, None, table["note"])
    table["target"] = np.where(is_labelled, table["x"] > 1, np.nan)
    model = bench.train(table)
    assert "no_terms" in [warning.code for warning in model.card.warnings]
    assert model.card.metrics.average_precision > 0.9
    assert model.predict_table(parse_records([{"note": None, "x": 0}], model.columns).table[:0]).values.shape == (0, 2)

"""Hashed terms, and text scores that have seen no label that they must not."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import xxhash
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score, r2_score

from service.algorithms.matrix import Columns
from service.algorithms.samples import Samples
from service.algorithms.splits import Ties
from service.algorithms.text import corpus, terms
from service.algorithms.text.batches import take_texts
from service.algorithms.text.cross_fitting import TextFolds
from service.algorithms.text.terms import MOST_BYTES, Vocabulary, hash_terms
from service.algorithms.text.text_model import TextScorer
from tests.training.notes import WORDS, chatter, repairs

ROWS = 600
TIES = {
    "none": Ties(),
    "groups": Ties(groups=np.arange(ROWS) // 6),
    "copies": Ties(copies=np.arange(ROWS) // 6),
    "times": Ties(times=np.arange(ROWS) // 6 * 1.0, gap=2),
}


def hashes(text):
    return hash_terms(pa.array([text], pa.string())).values.tolist()


def samples_of(y, n_classes=2, ties=TIES["none"]):
    return Samples(Columns(np.zeros((len(y), 0))), np.zeros(0, np.int64), y * 1.0, n_classes, ties=ties)


def fitted(notes, y, n_classes=2):
    texts = corpus.Corpus(pa.chunked_array([notes]), samples_of(y, n_classes), np.ones(len(y)), seed=0)
    return texts.fit(np.ones(len(y), np.bool_)).pruned()


def test_the_hashes_never_change():
    assert hashes("Oil leak") == [2066482922, 3112683580, 200758811]
    assert hashes("Überhitzt 漏水") == [3236172050, 1834852924, 3198180735, 947565562, 1622294089, 3442597247]
    assert xxhash.xxh3_64_hexdigest(terms._characters().astype("<i8").tobytes()) == "4f70bffcffaf51c2"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Oil, LEAK!", "oil leak"),
        ("ТЕЧЬ масла", "течь масла"),
        ("漏水。", "漏 水"),
        ("\uff2f\uff2b", "ok"),
        ("?!", None),
    ],
)
def test_case_width_and_punctuation_do_not_matter(one, other):
    assert hashes(one) == hashes(other)


def test_a_term_counts_once_and_only_the_start_is_read():
    assert len(hashes("no no no")) == 3  # the word, the pair and the whole
    assert hashes("é " * MOST_BYTES + "more") == hashes("é " * MOST_BYTES)


def test_a_vocabulary_finds_its_own_terms_alone():
    every = hash_terms(pa.array(WORDS))
    known = np.unique(every.values[::3])
    found = Vocabulary(known).find(every)
    assert known[found.values].tolist() == every.values[::3].tolist()
    assert np.diff(found.starts)[:4].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [1, 3], [3, 0, 3], []])
def test_texts_are_taken_in_the_order_asked(rows):
    cells = pa.chunked_array([["a", "b"], ["c", "d"]])
    assert take_texts(cells, np.array(rows, np.int64)).to_pylist() == ["abcd"[row] for row in rows]


@pytest.mark.parametrize("n_classes", [2, 0])
def test_it_is_as_good_as_scikit_learns_tf_idf(n_classes):
    old, new = repairs(3000), repairs(3000, seed=1)
    linear, figure = (LogisticRegression(), average_precision_score) if n_classes else (Ridge(), r2_score)
    tf_idf = TfidfVectorizer().fit(old["note"])
    linear.fit(tf_idf.transform(old["note"]), old["target"])
    theirs = tf_idf.transform(new["note"]) @ linear.coef_.ravel() + linear.intercept_
    ours = TextScorer(fitted(old["note"], old["target"], n_classes)).of(pa.array(new["note"]))[:, 0]
    assert figure(new["target"], ours + old["target"].mean()) > figure(new["target"], theirs) - 0.03 > 0.3


def test_a_term_of_two_rows_is_dropped():
    model = fitted(["leak", "leak", "leak", "smith", "smith"], np.array([1, 1, 0, 0, 0]))
    assert model.hashes.tolist() == hashes("leak")


def test_a_large_column_keeps_its_rare_rows(monkeypatch):
    monkeypatch.setattr(corpus, "SAMPLED_BYTES", 10_000)
    labels = (np.arange(10_000) < 100) * 1
    shares = corpus._shares(labels, np.full(10_000, 10))
    assert shares[:100].min() == 1
    assert shares.sum() == pytest.approx(1000)


@pytest.mark.parametrize("count", [3, 5])
@pytest.mark.parametrize("kind", TIES)
def test_no_score_moves_with_a_label_that_it_must_not_see(kind, count):
    rng = np.random.default_rng(0)
    cells, samples = pa.chunked_array([chatter(ROWS, rng, words=40)]), samples_of(rng.normal(size=ROWS), 0, TIES[kind])
    folds = samples.folds(count, seed=0)

    def scores(changed):
        y = samples.y + 5 * np.isin(np.arange(ROWS), changed)
        return TextFolds(replace(samples, y=y), folds, seed=0).cross_fit(cells, np.ones(ROWS), 1).scores[..., 0]

    before, moved = scores([]), scores(folds[1].test)
    assert (moved[1] == before[1]).all()
    assert (moved[-1] != before[-1]).any()
    relatives = [302] if kind == "none" else np.arange(300, 306)
    moved = scores(relatives)
    assert (moved[:, relatives] == before[:, relatives]).all()
    assert (moved[-1, :300] == before[-1, :300]).all() == (kind == "times")

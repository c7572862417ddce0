"""Tell a column of sentences from one of names, addresses or codes, which are just as varied."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa

from service.algorithms.text.batches import take_texts
from service.tables.name_hints import NOTES, mentions, names_a_name

SCANNED_CELLS, JUDGED_CELLS, JUDGED_CHARACTERS = 20_000, 1_000, 400
LEAST_WORDS = 1.5  # in a text, on average
LONGER_THAN_A_NAME, LONGER_THAN_A_NAME_IN_CAPITALS = 7, 5  # words; capitals tell less, since notes are typed so too
LEAST_WORD_SHARE = 0.5  # of the tokens; the others are numbers and codes
CAPITALISED_SHARE = 0.75  # of the words in a column of names
LEAST_RECURRING_SHARE = 0.25
UNSPACED_WORD = 3  # characters, about, in a script without spaces. A Chinese name is one such word, and a Japanese two.

_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]{{1,{UNSPACED_WORD}}}|[^\s{_UNSPACED}]+")
_WORD = re.compile(r"\W*([^\W\d_]+(?:['\u2019/-][^\W\d_]+)?|[a-z]+\d+)\W*")
_LINK = re.compile(r"\S*(?:@|://|www\.)\S*")


def may_hold_sentences(name: str) -> bool:
    return not names_a_name(name)


def holds_sentences(name: str, cells: pa.ChunkedArray) -> bool:
    if not may_hold_sentences(name):
        return False
    texts = _some_texts(cells)
    if all(text.isascii() and " " not in text for text in texts):  # as most ids are, which should cost no time
        return False
    tokens = [token for text in texts for token in _TOKEN.findall(_plain(text)) if any(map(str.isalnum, token))]
    counts = Counter(match[1] for token in tokens if (match := _WORD.fullmatch(token)))
    total = counts.total()
    if total < LEAST_WORDS * len(texts) or total < LEAST_WORD_SHARE * len(tokens):
        return False
    if mentions(name, NOTES):
        return True
    recurs = sum(count for count in counts.values() if count > 1) >= LEAST_RECURRING_SHARE * total
    return recurs and not _look_like_names(counts, total / len(texts))


def _some_texts(cells: pa.ChunkedArray) -> list[str]:
    """Each once, so that a stock `none` in most rows does not hide the sentences in the others."""
    rows = np.arange(0, len(cells), 1 + (len(cells) - cells.null_count) // SCANNED_CELLS)
    texts = take_texts(cells, rows).drop_null().unique()
    return [text[:JUDGED_CHARACTERS] for text in texts[:: 1 + len(texts) // JUDGED_CELLS].to_pylist()]


def _plain(text: str) -> str:
    """With a number for each link, and without the vowel signs that a regular expression takes for no letters."""
    text = _LINK.sub("0", text) if any(sign in text for sign in ("@", "://", "www.")) else text
    return text if text.isascii() else "".join(each for each in text if unicodedata.category(each)[0] != "M")


def _look_like_names(counts: Counter[str], length: float) -> bool:
    """By their letter case, given each word's count and the words in an average text."""
    if sum(count for word, count in counts.items() if word.isupper()) > CAPITALISED_SHARE * counts.total():
        return length < LONGER_THAN_A_NAME_IN_CAPITALS
    cased = Counter({word: count for word, count in counts.items() if not word.isupper()})
    capitalised = sum(count for word, count in cased.items() if word[0].isupper())
    return length < LONGER_THAN_A_NAME and capitalised > CAPITALISED_SHARE * cased.total()

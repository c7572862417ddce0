"""A text's terms as 32-bit hashes: its words, its pairs of neighbouring words, and the whole of it.

Model files hold these hashes, so every rule here is part of their format, and none may change.
"""

from functools import cache
from typing import NamedTuple
from unicodedata import ucd_3_2_0

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from service.native.arrays import Bytes, Ints
from service.native.jit import inner_kernel, kernel

Hashes = NDArray[np.uint32]

MOST_BYTES = 10_000  # of a text; the rest is not read
PHRASE_BIT = 1  # set in the hash of a term of several words

# What a character is, if not a letter of a word.
_SEPARATOR, _WHOLE_WORD = -1, -2
_FIRST_KANA = 0x3040  # from here on come Chinese, Japanese, Korean and emoji, in which each character counts as a word
_UNSPACED = (range(0x0E00, 0x10A0), range(0x1780, 0x1800))  # so does one of Thai, Lao, Tibetan, Burmese or Khmer
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Terms(NamedTuple):
    """Row i has `values[starts[i] : starts[i + 1]]`, each once: hashes, or places in a vocabulary."""

    starts: Ints
    values: Hashes


def hash_terms(texts: pa.Array) -> Terms:
    """A missing text has no terms."""
    texts = texts.cast(pa.large_string()).fill_null("")
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset).copy()
    letters = np.frombuffer(data or b"", np.uint8)
    letters.flags.writeable = False  # as a mapped file is, so that one compiled kernel serves both
    return Terms(*_hash_terms(letters, bounds, _characters()))


class Vocabulary:
    def __init__(self, hashes: Hashes) -> None:
        """`hashes` rise. They are spread evenly, so a hash's first bits nearly give its place."""
        self.hashes, self._shift = hashes, 32 - len(hashes).bit_length()
        self._firsts = np.searchsorted(hashes, np.arange(2 ** (32 - self._shift) + 1) << self._shift)

    def find(self, terms: Terms) -> Terms:
        """The places of the terms that it has."""
        return Terms(*_find(terms.starts, terms.values, self.hashes, self._firsts, self._shift))


@cache
def _characters() -> Ints:
    """Each letter in lower case. Python keeps Unicode 3.2 as it was, and the case folding of its letters is fixed."""
    table = np.arange(_FIRST_KANA)
    for code in range(_FIRST_KANA):
        kind = ucd_3_2_0.category(chr(code))
        if kind == "So" or (kind[0] in "LM" and any(code in script for script in _UNSPACED)):
            table[code] = _WHOLE_WORD
        elif kind[0] in "LMN":
            table[code] = ord(chr(code).casefold()[0])
        elif kind != "Cn":
            table[code] = _SEPARATOR
    return table


@kernel
def _hash_terms(data: Bytes, bounds: Ints, characters: Ints) -> tuple[Ints, Hashes]:
    room = 0
    for row in range(len(bounds) - 1):
        room += 2 * min(bounds[row + 1] - bounds[row], MOST_BYTES)
    starts, hashes = np.zeros(len(bounds), np.int64), np.empty(room, np.uint32)
    words, slots = np.empty(MOST_BYTES, np.uint64), np.empty(4 * MOST_BYTES + 1, np.int64)
    for row in range(len(bounds) - 1):
        count = _hash_words(data, bounds[row], min(bounds[row + 1], bounds[row] + MOST_BYTES), characters, words)
        end, size, whole = starts[row], 4 * count + 1, _FNV_START
        for slot in range(size):
            slots[slot] = -1
        for index in range(count):
            end = _add_once(_shortened(words[index], 0), hashes, end, slots, size)
            if index:
                pair = _joined(_joined(_FNV_START, words[index - 1]), words[index])
                end = _add_once(_shortened(pair, PHRASE_BIT), hashes, end, slots, size)
            whole = _joined(whole, words[index])
        if count > 1:  # so that a text that comes often is known as well as a category would be
            end = _add_once(_shortened(whole, PHRASE_BIT), hashes, end, slots, size)
        starts[row + 1] = end
    return starts, hashes[: starts[-1]]


@inner_kernel
def _hash_words(data: Bytes, at: int, stop: int, characters: Ints, words: NDArray[np.uint64]) -> int:
    """FNV-1a over each word's code points. Returns how many words there are."""
    count, is_open = 0, False
    while at < stop:
        code, at = _code_point(data, at, stop)
        if 0xFF01 <= code <= 0xFF5E:  # ASCII at full width
            code -= 0xFEE0
        letter = characters[code] if code < _FIRST_KANA else _WHOLE_WORD
        if 0xFE00 <= code <= 0xFE6F:  # variation selectors and punctuation
            letter = _SEPARATOR
        if letter != _SEPARATOR:
            if letter == _WHOLE_WORD or not is_open:
                words[count] = _FNV_START
                count += 1
            words[count - 1] = (words[count - 1] ^ np.uint64(code if letter < 0 else letter)) * _FNV_PRIME
        is_open = letter >= 0
    return count


@inner_kernel
def _code_point(data: Bytes, at: int, stop: int) -> tuple[int, int]:
    """Decode UTF-8, and say where the next character starts."""
    first = int(np.int64(data[at]))
    if first < 0x80:
        return first, at + 1
    length = 2 if first < 0xE0 else 3 if first < 0xF0 else 4
    code = first & (0x7F >> length)
    for later in range(at + 1, min(at + length, stop)):
        code = (code << 6) | (data[later] & 0x3F)
    return code, at + length


@inner_kernel
def _joined(earlier: np.uint64, word: np.uint64) -> np.uint64:
    mixed = (earlier ^ word) * _GOLDEN
    return mixed ^ (mixed >> np.uint64(29))


@inner_kernel
def _shortened(term: np.uint64, last_bit: int) -> np.int64:
    return np.int64(_joined(term, term >> np.uint64(32)) >> np.uint64(33)) * 2 + last_bit


@inner_kernel
def _add_once(term: np.int64, hashes: Hashes, end: int, slots: Ints, size: int) -> int:
    """The first `size` slots are a hash table of the row's terms so far."""
    slot = (term * size) >> 32
    while slots[slot] >= 0:
        if slots[slot] == term:
            return end
        slot = slot + 1 if slot + 1 < size else np.int64(0)
    slots[slot] = hashes[end] = term
    return end + 1


@kernel
def _find(starts: Ints, hashes: Hashes, known: Hashes, firsts: Ints, shift: int) -> tuple[Ints, Hashes]:
    ends, places, end = np.zeros(len(starts), np.int64), np.empty(len(hashes), np.uint32), 0
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            bucket = np.int64(hashes[entry]) >> shift
            low, high = firsts[bucket], firsts[bucket + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if known[middle] <= hashes[entry] else (low, middle)
            if low < high and known[low] == hashes[entry]:
                places[end] = low
                end += 1
        ends[row + 1] = end
    return ends, places[:end]

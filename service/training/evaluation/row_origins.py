"""Tell which rows of a new table are rows of an old one, and which only equal them by nature.

A table of a few categories repeats itself, so equality alone proves nothing. The evidence is one of these: rows come
in the same order for too long, they are too unusual to recur, or every kind of row comes exactly as often as before.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.native.arrays import Flags, Floats, Ints
from service.training.preparation.duplicates import NATURAL_DISAGREEMENT, UNLIKELY

NOWHERE = -1
LONGEST_RUN = 4_096
FALSE_RUNS = 1e-3  # how many runs chance may give between two unrelated tables
TELLING_DISAGREEMENTS = 3  # with fewer expected, finding none is no evidence
TELLING_COUNTS = 4  # a designed experiment has the same counts every time, but few different ones


class Codes(NamedTuple):
    """A number for each row of both tables, which equal rows share. It is NOWHERE if the old table has no such row."""

    old: Ints
    new: Ints

    @classmethod
    def of(cls, old: pa.Array | pa.ChunkedArray | Ints, new: pa.Array | pa.ChunkedArray | Ints) -> "Codes":
        values = pc.unique(old)
        return cls(*(np.asarray(pc.index_in(cells, values).fill_null(NOWHERE), np.int64) for cells in (old, new)))

    def joined(self, other: "Codes") -> "Codes":
        """Rows are equal if they are equal in both."""
        size, is_known = other.old.max() + 1, (self.new != NOWHERE) & (other.new != NOWHERE)
        return Codes.of(self.old * size + other.old, np.where(is_known, self.new * size + other.new, NOWHERE))

    def counts(self) -> Ints:
        """For each old row, how many old rows have its code."""
        return np.bincount(self.old)[self.old]

    def examples(self, preferred: Flags | None = None) -> Ints:
        """For each new row, an old row with its code."""
        rows = np.full(self.old.max() + 2, NOWHERE)  # the spare last place is the one that NOWHERE reads
        rows[self.old] = np.arange(len(self.old))
        if preferred is not None:
            rows[self.old[preferred]] = np.flatnonzero(preferred)
        return rows[self.new]


@dataclass(frozen=True, eq=False)
class Patterns:
    """Both tables, reduced to a few numbers for each row however many columns they have."""

    codes: Codes
    # How many old rows would equal each old row if the columns were independent. In `expected[k]`, k of the rows that
    # have its value are taken out of each column's count, so that a row is no evidence for itself.
    expected: Floats

    @classmethod
    def without_columns(cls, old_rows: int, new_rows: int) -> "Patterns":
        codes = Codes(np.zeros(old_rows, np.int64), np.zeros(new_rows, np.int64))
        return cls(codes, np.full((3, old_rows), float(old_rows)))

    def with_column(self, column: Codes) -> "Patterns":
        shares = (column.counts() - np.arange(3)[:, None]).clip(0) / len(column.old)
        return Patterns(self.codes.joined(column), self.expected * shares)


class PairedLabels(NamedTuple):
    """The target in both tables. It is NaN in a row that was not trained on, or that cannot be measured."""

    old: Floats
    new: Floats


def find_origins(patterns: Patterns, labels: PairedLabels) -> Ints:
    """For each new row, the old row that it is, or NOWHERE."""
    examples = patterns.codes.examples(~np.isnan(labels.old))
    origins = _by_order(patterns)
    is_open = origins == NOWHERE
    if is_open.all() and _has_the_same_counts(patterns.codes, labels):
        return examples
    return np.where(_by_rarity(patterns, labels.old, examples, is_open), examples, origins)


def chance_disagreements(values: Floats | Ints, population: Floats | Ints) -> float:
    """How many of the values would differ from a partner that was drawn at random from the population."""
    ordered = np.sort(population)
    equal = np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)
    return float((1 - equal / len(ordered)).sum())


def _by_order(patterns: Patterns) -> Ints:
    """Find runs of rows that both tables have. Their length doubles until chance cannot explain them."""
    windows, length = patterns.codes, 1
    is_known, rows = windows.new != NOWHERE, np.arange(len(windows.new))
    origins, surprise = np.full(len(rows), NOWHERE), np.cumsum(_surprise(patterns))
    enough = np.log(len(windows.old) * len(rows) / FALSE_RUNS)
    while length < min(len(windows.old), len(windows.new), LONGEST_RUN) and (origins[is_known] == NOWHERE).any():
        old, new = windows
        windows, length = Codes(old[:-length], new[:-length]).joined(Codes(old[length:], new[length:])), 2 * length
        starts = np.flatnonzero(windows.new != NOWHERE)
        if not len(starts):
            break
        sources = windows.examples()[starts]
        # A run that the old table itself has twice may be a cycle, such as that of the shifts in a week.
        is_proof = (surprise[sources + length - 1] - surprise[sources] > enough) & (windows.counts()[sources] == 1)
        if is_proof.any():
            starts, sources = starts[is_proof], sources[is_proof]
            latest = np.searchsorted(starts, rows, "right") - 1
            place = rows - starts[latest]
            origins = np.where((latest >= 0) & (place < length), sources[latest] + place, origins)
    return origins


def _surprise(patterns: Patterns) -> Floats:
    """For each old row, minus the log of the probability that a fresh table would go on with the same row.

    Only a change of pattern counts, and only as far as the previous pattern leaves it open, so sorting is no evidence.
    """
    codes = patterns.codes.old
    changes = np.flatnonzero(np.diff(codes)) + 1
    before = codes[changes - 1]
    _, steps, step_counts = np.unique(before * len(codes) + codes[changes], return_inverse=True, return_counts=True)
    repeat_rate = (patterns.codes.counts() > 1).mean()
    recurs = patterns.expected[0, changes].clip(max(repeat_rate, 1 / len(codes)), 1)
    surprise = np.zeros(len(codes))
    surprise[changes] = -np.log(recurs * step_counts[steps] / np.bincount(before)[before])
    return surprise


def _by_rarity(patterns: Patterns, old_labels: Floats, examples: Ints, is_open: Flags) -> Flags:
    """The open rows that equal an unusual old row, if there are far more of them than fresh rows would give."""
    expected = np.where(is_open & (examples != NOWHERE), patterns.expected[1, examples], np.inf)
    found = int((expected < UNLIKELY).sum())
    natural = _natural_matches(patterns, old_labels) * is_open.sum() / len(old_labels)
    if found <= 2 * natural + 3 * np.sqrt(2 * natural):  # twice as many, by three standard deviations
        return np.zeros_like(is_open)
    # The fewer rows are left that could be fresh, the less unusual a row has to be.
    return np.asarray(expected < UNLIKELY * max(found / max(is_open.sum() - found, 1), 1))


def _natural_matches(patterns: Patterns, old_labels: Floats) -> float:
    """How many rows of a fresh table of the same size would equal an unusual old row.

    Columns that depend on each other beat the estimate in `expected`, so each old row stands in for a fresh one.
    That fails if the old table holds copies, as after oversampling, which shows in their labels.
    """
    codes = patterns.codes.old
    if_independent = float(patterns.expected[0, patterns.expected[1] < UNLIKELY].sum())
    repeats = (patterns.codes.counts() > 1) & (patterns.expected[2] < UNLIKELY)
    is_labelled = ~np.isnan(old_labels)
    twins = Codes(codes, codes).examples(is_labelled)
    paired = repeats & is_labelled & (twins != np.arange(len(codes)))
    observed = (old_labels != old_labels[twins])[paired].sum()
    by_chance = chance_disagreements(old_labels[paired], old_labels[is_labelled])
    if by_chance >= TELLING_DISAGREEMENTS and observed <= NATURAL_DISAGREEMENT * by_chance:
        return if_independent
    return int(repeats.sum()) + min(if_independent, 2)  # the old table may be one pair short by luck


def _has_the_same_counts(codes: Codes, labels: PairedLabels) -> bool:
    """Whether the labelled rows are the same ones in another order, which a fresh sample all but never is."""
    is_old, is_new = ~np.isnan(labels.old), ~np.isnan(labels.new)
    old, new = codes.old[is_old], codes.new[is_new]
    if len(old) != len(new) or not np.array_equal(np.sort(old), np.sort(new)):
        return False
    if len(np.unique(np.bincount(old))) >= TELLING_COUNTS:
        return True
    labelled = Codes(old, new).joined(Codes.of(labels.old[is_old], labels.new[is_new]))
    return np.array_equal(np.sort(labelled.old), np.sort(labelled.new))

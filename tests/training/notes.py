"""Seeded tables with a column of notes."""

import numpy as np

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = np.array([first + second + "x" for first in SYLLABLES for second in SYLLABLES])
FAULTS = ["smell of burning", "water on the floor", "loud grinding noise"]


def chatter(rows, rng, length=9, words=300):
    return np.array([" ".join(note) for note in WORDS[rng.integers(0, words, (rows, length))]], object)


def repairs(rows, seed=0, length=9):
    """One note in twenty tells of burning, and then a failure is likely."""
    rng = np.random.default_rng(seed)
    notes, is_burnt = chatter(rows, rng, length), rng.random(rows) < 0.05
    return {
        "note": np.where(is_burnt, notes + f" {FAULTS[0]}", notes),
        "x": rng.normal(size=rows).round(4),
        "target": (rng.random(rows) < np.where(is_burnt, 0.7, 0.01)) * 1,
    }


def faults(rows, seed=0):
    """Four classes, each rare one with its own phrase, beside a date and a second text that say nothing."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(4, rows, p=[0.82, 0.06, 0.06, 0.06])
    notes = chatter(rows, rng) + np.array(["", *(f" {fault}" for fault in FAULTS)], object)[kind]
    return {
        "note": np.where(rng.random(rows) < 0.02, None, notes),
        "born": (np.datetime64("1970-01-01") + rng.integers(0, 9000, rows)).astype(str),
        "remark": chatter(rows, rng, 4),
        "target": np.array(["fine", "fire", "leak", "wear"])[kind],
    }

"""Find the columns that nearly give the label away alone, from the binned matrix."""

from typing import NamedTuple

import numpy as np

from service import notices
from service.algorithms.samples import Samples
from service.algorithms.target_encoding import target_encode
from service.algorithms.trees.binning import MISSING_BIN
from service.model.card import ColumnNote
from service.native.arrays import Bytes, Flags, Floats, Ints
from service.native.jit import kernel
from service.notices import Notice
from service.training.dependence.pilot_forest import Pilot, PilotSetup, describe, figure_name
from service.training.preparation.training_table import TrainingTable

SCANNED_ROWS = 20_000  # of each class
MOST_COARSE_BINS = 48
LEAST_CLASS_ROWS = 10
TELLING_SKILL = 0.9  # on a scale from guessing (0) to perfect (1)
TELLING_ROWS = 20
TELLING_VALUES = 3
GIVES_AWAY = "It predicts the target almost perfectly by itself."
GUARANTEES = "One of its values always comes with the same rare class."


class Leaks(NamedTuple):
    columns: list[ColumnNote]
    figure_without: dict[str, float] | None
    warnings: list[Notice]


def report_leaks(table: TrainingTable, threads: int) -> Leaks:
    """The suspects, and what a quick forest gets without them, since they make the model's own figures worthless."""
    samples, encoder = table.samples, table.encoder
    found = find_leaks(samples, len(encoder.columns), threads)
    found = {index: why for index, why in found.items() if encoder.columns[index].name not in table.included}
    notes = [ColumnNote(name=encoder.columns[index].name, reason=reason) for index, reason in found.items()]
    warnings = [notices.LEAK(column=note.name, reason=note.reason[0].lower() + note.reason[1:]) for note in notes]
    if not found or not table.setup.is_validated:
        return Leaks(notes, None, warnings)
    hidden = [column for index in found for column in encoder.columns_of(index)]
    (outcome,) = Pilot.of(table).run([PilotSetup(samples.ties, hidden)], threads)
    warnings.append(notices.FIGURE_WITHOUT_LEAKS(figure=describe(outcome.figure, samples)))
    return Leaks(notes, {figure_name(samples): outcome.figure}, warnings)


def find_leaks(samples: Samples, columns: int, threads: int) -> dict[int, str]:
    """The reason to suspect each of the first `columns` columns, where there is one."""
    strata = samples.strata if samples.n_classes else _quartiles(samples.y)
    strata = [rows for rows in strata if len(rows) >= LEAST_CLASS_ROWS]
    if len(strata) < 2:
        return {}
    is_rare = np.array([2 * len(rows) < max(map(len, strata)) and samples.n_classes > 0 for rows in strata])
    strata = [rows[:: 1 + len(rows) // SCANNED_ROWS] for rows in strata]
    table, sizes = target_encode(samples, seed=0)[0].binned(threads), np.array([len(rows) for rows in strata])
    skill, sure = _scan(table.bins[:columns], table.n_bins, table.categorical, np.concatenate(strata), sizes, is_rare)
    return {
        int(column): GIVES_AWAY if skill[column] >= TELLING_SKILL else GUARANTEES
        for column in np.flatnonzero((skill >= TELLING_SKILL) | sure)
    }


def _quartiles(y: Floats) -> list[Ints]:
    quartile = np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y)
    return [np.flatnonzero(quartile == index) for index in range(4)]


@kernel
def _scan(
    bins: Bytes, n_bins: Ints, categorical: Flags, rows: Ints, sizes: Ints, is_rare: Flags
) -> tuple[Floats, Flags]:
    """Each column's leave-one-out balanced accuracy, and whether one of its few values means a rare class."""
    skill, sure = np.zeros(len(bins)), np.zeros(len(bins), np.bool_)
    counts, merged = np.empty((256, len(sizes))), np.empty(256, np.uint8)
    coarse = min(max(sizes.min() // 12 * 2, 8), MOST_COARSE_BINS)  # so that the rarest class has a few rows in each
    for column in range(len(bins)):
        for index in range(256):
            is_exact = categorical[column] or n_bins[column] <= coarse or index >= n_bins[column]
            merged[index] = index if is_exact else index * coarse // n_bins[column]
        counts[:] = 0
        start = 0
        for label in range(len(sizes)):
            for row in rows[start : start + sizes[label]]:
                counts[merged[bins[column, row]], label] += 1
            start += sizes[label]
        recalls = 0.0
        for index in range(256):
            for label in range(len(sizes)):
                own, rival = counts[index, label], 0.0
                if own:
                    for other in range(len(sizes)):
                        rival = max(rival, counts[index, other] / sizes[other] * (other != label))
                    recalls += own / sizes[label] * ((own - 1) / sizes[label] > rival)
                    is_flag = n_bins[column] <= TELLING_VALUES or index == MISSING_BIN
                    sure[column] |= is_flag and is_rare[label] and own >= TELLING_ROWS and rival == 0
        skill[column] = (recalls - 1) / (len(sizes) - 1)
    return skill, sure

"""Choose among trials, and score the held-out rows in a way that the choice does not flatter.

The best of many trials is partly the luckiest. So each part of the held-out rows is scored by the trial that the other
parts choose, a cross-fitted form of the bias correction of Tsamardinos, Greasidou and Borboudakis (2018).
"""

import numpy as np

from service.native.arrays import Flags, Floats
from service.native.sorting import rising
from service.training.assessment import HeldOut
from service.training.evaluation.main_figure import main_figure


class Selection:
    """It keeps two sets of scores, however many trials and parts there are."""

    def __init__(self, held: HeldOut) -> None:
        self._held, self._turns = held, list(held.prepared.cross_fit.turns())
        self._best, self._best_by_turn = -np.inf, np.full(len(self._turns), -np.inf)
        self.chosen = 0
        self._chosen_scores, self._picked = np.zeros((2, len(held.rows), max(len(held.prepared.classes), 1)))

    def offer(self, trial: int, scores: Floats) -> float:
        """Give the figure of a trial's out-of-fold scores. Of equal trials the earlier wins."""
        if (figure := self._figure(scores, self._held.scored)) > self._best:
            self._best, self.chosen, self._chosen_scores = figure, trial, scores
        places = None
        for turn, (teachers, own) in enumerate(self._turns):
            if (taught := self._figure(scores, teachers)) > self._best_by_turn[turn]:
                if places is None:
                    places = _ranks(scores) if self._held.prepared.classes else scores
                self._best_by_turn[turn], self._picked[own] = taught, places[own]
        return figure

    def cross_fitted(self) -> Floats:
        """Each part's scores by the trial that the others chose, on the scale of the trial that all chose.

        A row gets the chosen trial's score of the same rank, so one calibrator and one threshold suit every part, and
        no label is used. A regression's predictions already share a scale.
        """
        scores, scored = self._chosen_scores.copy(), self._held.scored
        picked = self._picked[scored]
        if self._held.prepared.classes:
            picked = np.take_along_axis(np.sort(scores, axis=0), picked.astype(np.int64), axis=0)
        scores[scored] = picked
        return scores

    def _figure(self, scores: Floats, rows: Flags) -> float:
        held = self._held
        return main_figure(scores[rows], held.y[rows], held.weights[rows], held.prepared.positive)


def _ranks(scores: Floats) -> Floats:
    """Within each class's column. Tied rows share their middle rank."""
    ranks = np.empty_like(scores)
    for k, column in enumerate(scores.T):
        order = rising(column)
        ranked = column[order]
        ranks[order, k] = (np.searchsorted(ranked, ranked) + np.searchsorted(ranked, ranked, "right")) // 2
    return ranks

"""A dataset and a job's setup, made ready to train on. The same inputs give the same data on any machine."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from service import notices
from service.algorithms.matrix import Columns, class_means
from service.algorithms.samples import Samples
from service.algorithms.splits import Fold
from service.model.card import ColumnNote, Split
from service.model.encoding import Encoder
from service.model.out_of_fold import CrossFit
from service.native.arrays import Floats
from service.notices import Notice
from service.training.dependence.lasting_features import harmful_ids, with_lasting_features
from service.training.dependence.split_choice import choose_split
from service.training.dependence.split_ties import under_split
from service.training.preparation.column_selection import overruled_categories
from service.training.preparation.folds import make_folds
from service.training.preparation.target import Source, read_amounts
from service.training.preparation.text_scores import TextScores, with_text_scores
from service.training.preparation.training_table import TrainingTable, read_training_table
from service.training.request import Setup

FEW_RARE_ROWS = 20
TYPICAL_CELLS, TYPICAL_ROWS = 200_000, (100, 1_000)  # the sample that the typical row comes from


class Plan(NamedTuple):
    """What took trial fits to decide. With it, another machine prepares the same data without them."""

    split: Split
    harmful_ids: list[ColumnNote]


@dataclass(frozen=True, eq=False)
class PreparedData:
    request: Setup
    plan: Plan
    target: str
    classes: list[str]  # empty for regression
    positive: int  # matters only with two classes
    encoder: Encoder
    samples: Samples  # for a fit on all rows; a fold takes `samples_for`
    text_scores: TextScores
    typical_row: Floats
    weights: Floats  # how many real rows each row stands for
    amounts: dict[str, Floats]
    folds: list[Fold]
    cross_fit: CrossFit  # of the folds' test rows, one fold after another
    left_out: list[ColumnNote]
    warnings: list[Notice]

    def samples_for(self, fold: int | None) -> Samples:
        """All the rows, with text scores that have seen no label of this fold's test rows."""
        return self.text_scores.applied(self.samples, fold)

    def without_features(self) -> "PreparedData":
        """For the work after the fits, which can use the room that the matrix takes."""
        no_columns = Columns(np.empty((len(self.samples), 0)))
        return replace(self, samples=replace(self.samples, cells=no_columns, levels=self.samples.levels[:0]))


def prepare(source: Source, request: Setup, threads: int = 1, plan: Plan | None = None) -> PreparedData:
    table = read_training_table(source, request)
    split = plan.split if plan else choose_split(table, threads)
    table = under_split(table, split)
    table = with_lasting_features(table, split)
    folds, cross_fit, fold_warnings = make_folds(split, table.samples, request.seed)
    plan = plan or Plan(split, harmful_ids(table, split, threads))
    table = table.with_features([], plan.harmful_ids)
    table, text_scores = with_text_scores(table, folds, threads)

    samples, target, weights = table.samples, table.target, table.weights
    if request.weight_column is not None:
        # A class's overall weight is for the calibrator to apply. In the fit it would undo the resampling.
        samples = replace(samples, weights=weights / class_means(weights, samples.labels))
    overruled = overruled_categories(request, source.profile, table.left_out)
    return PreparedData(
        request=request,
        plan=plan,
        target=source.column(request.target).name,
        classes=target.classes,
        positive=table.positive,
        encoder=table.encoder,
        samples=samples,
        text_scores=text_scores,
        typical_row=_typical_row(table),
        weights=weights,
        amounts=read_amounts(request.cost_columns, source, target),
        folds=folds,
        cross_fit=cross_fit,
        left_out=table.left_out,
        warnings=[*target.warnings, *_size_warnings(samples), *fold_warnings, *overruled],
    )


def _typical_row(table: TrainingTable) -> Floats:
    """The median of each number, date and text score, and the commonest category, whose code is 0."""
    features, width = table.encoder.features, len(table.encoder.owners)
    some = slice(None, None, 1 + len(table.x) // np.clip(TYPICAL_CELLS // len(features), *TYPICAL_ROWS))
    values = table.x[some, :width].copy()
    for index, feature in enumerate(features):
        if feature.parts:
            values[:, index] = table.numbers(feature.column.name)[some]
    values.sort(axis=0)
    medians = values[np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0) // 2, np.arange(width)]
    return np.where(table.encoder.levels[:width] > 0, 0.0, medians)


def _size_warnings(samples: Samples) -> list[Notice]:
    rarest = int(samples.sizes.min())
    if not samples.n_classes or rarest >= FEW_RARE_ROWS:
        return []
    return [notices.TINY_CLASS(count=rarest)]

"""A dataset and a job's setup, made ready to train on. The same inputs give the same data on any machine."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from service import notices
from service.algorithms.matrix import Columns, class_means
from service.algorithms.methods.auto import has_many_telling_rows
from service.algorithms.samples import Samples
from service.algorithms.sampling.importance_sampling import sample_size
from service.algorithms.splits import Fold
from service.model.card import ColumnNote, Direction, Split
from service.model.encoding import Encoder
from service.model.out_of_fold import CrossFit
from service.model.validation_methods import AutoValidation
from service.native.arrays import Floats
from service.notices import Notice
from service.training.dependence.lasting_features import harmful_ids, with_lasting_features
from service.training.dependence.split_choice import choose_split
from service.training.dependence.split_ties import under_split
from service.training.preparation.column_selection import overruled_categories
from service.training.preparation.directions import matrix_directions, monotonic_columns
from service.training.preparation.folds import make_folds
from service.training.preparation.leaks import Leaks, report_leaks
from service.training.preparation.target import Source, read_amounts
from service.training.preparation.text_scores import TextScores, with_text_scores
from service.training.preparation.training_table import TrainingTable, read_training_table
from service.training.request import Setup

FEW_RARE_ROWS = 20
FEW_FOLDS = 3
TYPICAL_CELLS, TYPICAL_ROWS = 200_000, (100, 1_000)  # the sample that the typical row comes from


class Plan(NamedTuple):
    """What took trial fits to decide. With it, another machine prepares the same data without them."""

    split: Split
    harmful_ids: list[ColumnNote]
    leaks: Leaks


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
    rows: int  # of the dataset, which are more than the samples if those are drawn from them
    typical_row: Floats
    weights: Floats  # how many real rows each row stands for
    amounts: dict[str, Floats]
    folds: list[Fold]
    cross_fit: CrossFit  # of the folds' test rows, one fold after another
    left_out: list[ColumnNote]
    monotonic: dict[str, Direction]
    warnings: list[Notice]

    @property
    def is_sample(self) -> bool:
        return self.rows > len(self.samples)

    def samples_for(self, fold: int | None) -> Samples:
        """All the rows, with text scores that have seen no label of this fold's test rows."""
        return self.text_scores.applied(self.samples, fold)

    def without_features(self) -> "PreparedData":
        """For the work after the fits, which can use the room that the matrix takes."""
        no_columns = Columns(np.empty((len(self.samples), 0)))
        return replace(self, samples=replace(self.samples, cells=no_columns, levels=self.samples.levels[:0]))


def prepare(source: Source, request: Setup, threads: int = 1, plan: Plan | None = None) -> PreparedData:
    whole = read_training_table(source, request, threads)
    split = plan.split if plan else choose_split(whole, threads)
    whole = with_lasting_features(under_split(whole, split), split)
    size = sample_size(whole.samples.shape) if request.rows_needed == "hard_sample" else None
    table = whole.sampled(size, threads) if size else whole
    split = _with_fewer_folds(split, table)
    folds, cross_fit, fold_warnings = make_folds(split, table.samples, request.seed)
    harmful = plan.harmful_ids if plan else harmful_ids(whole, split, threads)
    table, text_scores = with_text_scores(table.with_features([], harmful), folds, threads)
    # A leak's exceptions are hard rows, so a sample would hide it.
    plan = plan or Plan(split, harmful, report_leaks(whole.with_features([], harmful) if size else table, threads))

    samples, target, weights = _weighed_samples(table), table.target, table.weights
    # Only now, so that the trial fits above see all that a column tells, and the matrix has its final columns.
    monotonic, is_reversed = monotonic_columns(request, source.profile), bool(target.classes) and table.positive == 0
    if monotonic:
        samples = replace(samples, directions=matrix_directions(monotonic, table.encoder, is_reversed))
    overruled = overruled_categories(request, source.profile, table.left_out)
    return PreparedData(
        request=request,
        plan=plan,
        target=source.column(request.target).name,
        classes=target.classes,
        positive=table.positive,
        encoder=table.encoder,
        samples=samples,
        rows=target.count(),
        text_scores=text_scores,
        typical_row=_typical_row(table),
        weights=weights,
        amounts=read_amounts(request.cost_columns, table.source, target),
        folds=folds,
        cross_fit=cross_fit,
        left_out=table.left_out,
        monotonic=monotonic,
        warnings=[*target.warnings, *_size_warnings(samples), *_undated(whole, split), *fold_warnings, *overruled],
    )


def _with_fewer_folds(split: Split, table: TrainingTable) -> Split:
    """Where `auto` has many rare rows, a few folds measure it as well as more would. A job's own count stands."""
    setup = table.setup
    is_open = isinstance(setup.validation, AutoValidation) and "folds" not in setup.validation.model_fields_set
    has_plenty = setup.rows_needed == "hard_sample" and has_many_telling_rows(table.samples.shape)
    return split.model_copy(update={"folds": FEW_FOLDS}) if is_open and has_plenty and split.method != "time" else split


def _weighed_samples(table: TrainingTable) -> Samples:
    """A class's overall weight in `weight_column` is for the calibrator to apply, and not for the fit."""
    samples, column, weights = table.samples, table.setup.weight_column, None
    if table.setup.rows_needed == "hard_sample":
        weights = table.target.stands_for
    if column is not None:
        given = table.numbers(column)
        weights = given / class_means(given, samples.labels, weights) * (1 if weights is None else weights)
    return samples if weights is None else replace(samples, weights=weights)


def _typical_row(table: TrainingTable) -> Floats:
    """The median of each number, date and text score, and the commonest category, whose code is 0."""
    features, width = table.encoder.features, len(table.encoder.owners)
    some = np.arange(0, len(table.x), 1 + len(table.x) // np.clip(TYPICAL_CELLS // len(features), *TYPICAL_ROWS))
    if (stands_for := table.target.stands_for) is not None:
        some = stands_for.cumsum().searchsorted(some * stands_for.mean())
    values = table.x[some, :width]
    for index, feature in enumerate(features):
        if feature.parts:
            values[:, index] = table.numbers(feature.column.name)[some]
    values.sort(axis=0)
    medians = values[np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0) // 2, np.arange(width)]
    return np.where(table.encoder.levels[:width] > 0, 0.0, medians)


def _undated(whole: TrainingTable, split: Split) -> list[Notice]:
    count = 0 if whole.ties.times is None else whole.target.count(np.isnan(whole.ties.times))
    return [notices.UNDATED_ROWS(column=split.column, count=count)] if count else []


def _size_warnings(samples: Samples) -> list[Notice]:
    rarest = int(samples.sizes.min())
    if not samples.n_classes or rarest >= FEW_RARE_ROWS:
        return []
    return [notices.TINY_CLASS(count=rarest)]

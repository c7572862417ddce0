"""Base learners: their parameters, and how each is fitted to a bag."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field, StrictInt

from service.algorithms.dense_bag import DenseBag, densify
from service.algorithms.distances import as_points
from service.algorithms.fitting import FitContext, Fitted, draw_seed
from service.algorithms.methods.base import (
    BOTH_TASKS,
    CLASSIFICATION,
    REGRESSION,
    About,
    Depth,
    Share,
    Specification,
)
from service.algorithms.predictors.base import Predictor
from service.algorithms.predictors.dense import MAX_NEIGHBOURS, Neighbours
from service.algorithms.samples import Bag, Samples, Shape
from service.algorithms.sampling.samplers import repeats_for
from service.algorithms.trees.fit import fit_trees
from service.algorithms.trees.parameters import UNLIMITED, TreeParameters

Count = Annotated[StrictInt, Field(ge=1, le=UNLIMITED)]
FeatureLimit = Literal["sqrt", "log2"] | Count | Share | None
InversePenalty = Annotated[float, Field(ge=1e-6, le=1e6, description="The inverse strength of the penalty.")]
SECONDS_PER_DISTANCE_TERM = 2e-10
SECONDS_PER_SVM_TERM = 5e-10


def count_of(limit: FeatureLimit, total: int) -> int:
    """As in scikit-learn, a whole number is a count and a fraction is a share."""
    if isinstance(limit, str):
        return max(int(math.sqrt(total) if limit == "sqrt" else math.log2(total)), 1)
    return max(int(limit * total), 1) if isinstance(limit, float) else min(limit or total, total)


class BaseLearner(Specification):
    about: ClassVar[About]

    @abstractmethod
    def prepare(self, samples: Samples, threads: int) -> None: ...

    @abstractmethod
    def fit_bags(self, samples: Samples, bags: Sequence[Bag], rngs: Sequence[Generator]) -> Sequence[Predictor]: ...

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        self.prepare(samples, context.threads)
        (predictor,) = self.fit_bags(samples, [samples.weigh(samples.whole())], [context.rng(0)])
        return Fitted(predictor, 1, 1, samples.class_counts(samples.whole()))

    def obeys_monotonic(self) -> bool:
        """See `Recipe.obeys_monotonic`."""
        return False

    def member_seconds(self, fitted_rows: float, scored_rows: float, shape: Shape) -> float:
        """See `Method.slow_seconds`."""
        return 0.0

    def slow_seconds(self, shape: Shape) -> float:
        return self.member_seconds(shape.rows, shape.rows / 4, shape)


class TreeLimits(Specification):
    max_depth: Depth | None = None
    """The most splits on a path; null for no limit."""
    min_samples_split: int = Field(2, ge=2, le=UNLIMITED)
    """The fewest distinct rows that a node needs to be split."""
    min_samples_leaf: int = Field(1, ge=1, le=UNLIMITED)
    """The fewest distinct rows in a leaf."""
    max_leaf_nodes: int | None = Field(None, ge=2, le=UNLIMITED)
    """The most leaves in a tree, keeping the best splits first; null for no limit."""
    max_features: FeatureLimit = None
    """How many columns each split tries: a count, a share, `sqrt`, `log2`, or null for all."""
    shrinkage: float = Field(1.0, ge=0, le=1e6)
    """Draws a small leaf toward its ancestors, which breaks ties between scores. With 0, leaves are plain means."""


class TreeLearner(TreeLimits, BaseLearner):
    about = About("single", "Breiman et al. 1984", BOTH_TASKS)

    splitter: Literal["best", "random"] = "best"
    """Whether each column's cut is the best one or a random one."""

    def obeys_monotonic(self) -> bool:
        return True

    def prepare(self, samples: Samples, threads: int) -> None:
        samples.binned(threads)

    def fit_bags(self, samples: Samples, bags: Sequence[Bag], rngs: Sequence[Generator]) -> Sequence[Predictor]:
        leaves, columns = self.max_leaf_nodes or UNLIMITED, bags[0].columns
        rules = TreeParameters(
            n_classes=samples.n_classes,
            max_depth=min(self.max_depth or UNLIMITED, leaves - 1),
            min_split=self.min_samples_split,
            min_leaf=self.min_samples_leaf,
            max_features=count_of(self.max_features, len(samples.levels if columns is None else columns)),
            random_cuts=self.splitter == "random",
            max_leaves=leaves,
            shrinkage=float(self.shrinkage),
        )
        return fit_trees(samples, bags, list(map(draw_seed, rngs)), rules)


class DenseLearner(BaseLearner):
    @property
    def is_robust(self) -> bool:
        return False

    @abstractmethod
    def fit_dense(self, bag: DenseBag, rng: Generator) -> Predictor: ...

    def prepare(self, samples: Samples, threads: int) -> None:
        samples.design(self.is_robust)

    def fit_bags(self, samples: Samples, bags: Sequence[Bag], rngs: Sequence[Generator]) -> Sequence[Predictor]:
        return [self.fit_dense(densify(samples, bag, self.is_robust), rng) for bag, rng in zip(bags, rngs, strict=True)]


class ScaledLearner(DenseLearner):
    scaling: Literal["standard", "robust"] = "standard"
    """`standard` uses each column's mean and deviation. `robust` uses quantiles, and squashes far values."""

    @property
    def is_robust(self) -> bool:
        return self.scaling == "robust"


class LogisticLearner(ScaledLearner):
    about = About("single", "Cox 1958", CLASSIFICATION)

    C: InversePenalty = 1.0
    max_iter: int = Field(200, ge=1, le=10_000)
    """The most steps of the solver."""

    def fit_dense(self, bag: DenseBag, rng: Generator) -> Predictor:
        from service.algorithms.libraries.sklearn_learners import fit_logistic

        return fit_logistic(bag, self.C, self.max_iter)


class RidgeLearner(ScaledLearner):
    about = About("single", "Hoerl and Kennard 1970", REGRESSION)

    alpha: float = Field(1e-3, ge=1e-9, le=1e9)
    """The strength of the ridge penalty."""

    def fit_dense(self, bag: DenseBag, rng: Generator) -> Predictor:
        from service.algorithms.libraries.sklearn_learners import fit_ridge

        return fit_ridge(bag, self.alpha)


class BayesLearner(DenseLearner):
    about = About("single", "John and Langley 1995", CLASSIFICATION)

    var_smoothing: float = Field(1e-3, ge=1e-9, le=1e3)
    """The share of a column's variance that is added to each class's, so that none is zero."""

    def fit_dense(self, bag: DenseBag, rng: Generator) -> Predictor:
        from service.algorithms.libraries.sklearn_learners import fit_naive_bayes

        return fit_naive_bayes(bag, self.var_smoothing)


class NeighboursLearner(ScaledLearner):
    about = About("single", "Cover and Hart 1967", BOTH_TASKS)

    n_neighbors: int = Field(5, ge=1, le=MAX_NEIGHBOURS)
    """How many neighbours vote."""

    def fit_dense(self, bag: DenseBag, rng: Generator) -> Predictor:
        labels = bag.y.astype(np.int64) if bag.n_classes else np.zeros(len(bag.y), np.int64)
        # Shuffled, since the earlier of equally near points wins, and a bag lists one class after another.
        rows = rng.permutation(np.repeat(np.arange(len(labels)), repeats_for(bag.weights, labels, rng)))
        outcomes = np.eye(bag.n_classes)[labels[rows]] if bag.n_classes else bag.y[rows, None]
        k = min(self.n_neighbors, len(rows))
        return Neighbours(design=bag.design, points=as_points(bag.x[rows]), outcomes=outcomes, k=k)

    def member_seconds(self, fitted_rows: float, scored_rows: float, shape: Shape) -> float:
        return fitted_rows * scored_rows * (shape.columns + 10) * SECONDS_PER_DISTANCE_TERM


class SvmLearner(ScaledLearner):
    about = About("single", "Cortes and Vapnik 1995", BOTH_TASKS)

    kernel: Literal["rbf", "linear"] = "rbf"
    """`rbf` fits curved boundaries, in a time that grows with the square of the rows."""
    C: InversePenalty = 1.0
    gamma: Literal["scale"] | Annotated[float, Field(ge=1e-9, le=1e6)] = "scale"
    """How narrow the `rbf` kernel is. `scale` is one over the total variance of the scaled columns."""

    def fit_dense(self, bag: DenseBag, rng: Generator) -> Predictor:
        from service.algorithms.libraries.sklearn_learners import fit_linear_svm, fit_radial_svm

        if self.kernel == "linear":
            return fit_linear_svm(bag, self.C)
        return fit_radial_svm(bag, self.C, None if self.gamma == "scale" else self.gamma)

    def member_seconds(self, fitted_rows: float, scored_rows: float, shape: Shape) -> float:
        machines = 0 if self.kernel == "linear" else max(len(shape.class_sizes) - 1, 1)
        return machines * fitted_rows * (fitted_rows + scored_rows / 4) * (shape.columns + 20) * SECONDS_PER_SVM_TERM

"""The bagging family: each method picks a sampler and a learner for the one loop."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from service.algorithms.ensembles.bagging_loop import equal_members, fit_bagging
from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.methods.base import (
    BOTH_TASKS,
    CLASSIFICATION,
    About,
    Members,
    Method,
    NeighbourCount,
    SamplingRatio,
    Share,
    UnderSampling,
    tag,
)
from service.algorithms.methods.learners import (
    SECONDS_PER_DISTANCE_TERM,
    BaseLearner,
    Count,
    FeatureLimit,
    TreeLearner,
    TreeLimits,
    count_of,
)
from service.algorithms.methods.single import OfEstimators
from service.algorithms.samples import Samples, Shape
from service.algorithms.sampling.samplers import (
    Sampler,
    over_sampler,
    plain_sampler,
    raised_sizes,
    reduced_sizes,
    under_sampler,
    with_columns,
)
from service.algorithms.sampling.smote import Smote, smote_bag_sampler

MOST_AUTO_MEMBERS = 1_000
ROWS_AT_ONCE = 12_000  # a few milliseconds of growing trees
WithReplacement = Annotated[bool, Field(description="Whether rows are drawn with replacement.")]


def reduced_rows(shape: Shape, ratio: float) -> int:
    return int(reduced_sizes(np.array(shape.class_sizes), ratio).sum())


def raised_rows(shape: Shape, ratio: float) -> int:
    return int(raised_sizes(np.array(shape.class_sizes), ratio).sum())


class Bagged(Method):
    n_estimators: Members = 100

    @abstractmethod
    def learner(self) -> BaseLearner: ...

    @abstractmethod
    def bags(self, samples: Samples, context: FitContext) -> Sampler: ...

    def bag_rows(self, shape: Shape) -> int:
        return shape.rows

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        method = self.resolved(samples.shape)
        learner = method.learner()
        fit, bags = equal_members(samples, learner, context), method.bags(samples, context)
        at_once = 1 + ROWS_AT_ONCE // method.bag_rows(samples.shape) if isinstance(learner, TreeLearner) else 1
        return fit_bagging(samples, bags, fit, method.total_members(), context, at_once)

    def slow_seconds(self, shape: Shape) -> float:
        method = self.resolved(shape)
        return method.total_members() * method.learner().member_seconds(self.bag_rows(shape), shape.rows / 4, shape)

    def total_members(self) -> int:
        return self.n_estimators


class BaggedEstimators(OfEstimators, Bagged):
    def learner(self) -> BaseLearner:
        return self.estimator


class Forest(TreeLimits, Bagged):
    max_features: FeatureLimit | Literal["auto"] = Field(  # type: ignore[assignment]
        "auto",
        description="Columns that each split tries: a count, a share, `sqrt`, `log2`, or null for all."
        " `auto` is `sqrt` for classes and all for regression.",
    )

    def learner(self) -> TreeLearner:
        return TreeLearner(**self.model_dump(include=set(TreeLimits.model_fields)))

    def obeys_monotonic(self) -> bool:
        return True

    def resolved(self, shape: Shape) -> Self:
        default = "sqrt" if shape.class_sizes else None
        return self.model_copy(update={"max_features": default}) if self.max_features == "auto" else self


class Bagging(BaggedEstimators):
    """Steadies any base learner. It does nothing about imbalance."""

    about = About("bagging", "Breiman 1996", BOTH_TASKS)
    algorithm: Literal["bagging"] = tag("bagging")

    max_samples: Count | Share = 1.0
    """The rows in a bag: a count, or a share."""
    max_features: Count | Share = 1.0
    """The columns in a bag: a count, or a share."""
    bootstrap: WithReplacement = True

    def bag_rows(self, shape: Shape) -> int:
        return count_of(self.max_samples, shape.rows)

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        rows = plain_sampler(samples, self.bag_rows(samples.shape) / len(samples), replace=self.bootstrap)
        return with_columns(rows, len(samples.levels), count_of(self.max_features, len(samples.levels)))


class RandomForest(Forest):
    """A strong all-rounder that needs no tuning, given a few hundred rare rows."""

    about = About("bagging", "Breiman 2001", BOTH_TASKS)
    algorithm: Literal["random_forest"] = tag("random_forest")

    max_samples: Count | Share = 1.0
    """The rows for each tree: a count, or a share."""
    bootstrap: WithReplacement = True

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        return plain_sampler(samples, count_of(self.max_samples, len(samples)) / len(samples), replace=self.bootstrap)


class ExtraTrees(RandomForest):
    """A forest with random cuts: smoother than a random forest, and often better on measurements."""

    about = About("bagging", "Geurts, Ernst and Wehenkel 2006", BOTH_TASKS)
    algorithm: Literal["extra_trees"] = tag("extra_trees")  # type: ignore[assignment]

    bootstrap: WithReplacement = False

    def learner(self) -> TreeLearner:
        return super().learner().model_copy(update={"splitter": "random"})


class BalancedRandomForest(Forest, UnderSampling):
    """The quickest good choice when the rare class is very rare and the table is large."""

    about = About("bagging", "Chen, Liaw and Breiman 2004", CLASSIFICATION)
    algorithm: Literal["balanced_random_forest"] = tag("balanced_random_forest")

    sampling_ratio: SamplingRatio = 1.0

    def bag_rows(self, shape: Shape) -> int:
        return reduced_rows(shape, self.sampling_ratio)

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        return under_sampler(samples.strata, self.sampling_ratio, replace=True)


class UnderBagging(BaggedEstimators, UnderSampling):
    """Every rare row with a few common ones in each bag: quick, and it lets a slow learner take on a large table."""

    about = About("bagging", "Wang and Yao 2009", CLASSIFICATION)
    algorithm: Literal["under_bagging"] = tag("under_bagging")

    n_estimators: Members | Literal["auto"] = Field(  # type: ignore[assignment]
        100, description=f"How many members. `auto` is the common rows for each rare one, up to {MOST_AUTO_MEMBERS}."
    )
    sampling_ratio: SamplingRatio = 1.0

    def resolved(self, shape: Shape) -> Self:
        members = min(round(max(shape.class_sizes) / min(shape.class_sizes)), MOST_AUTO_MEMBERS)
        return self.model_copy(update={"n_estimators": members}) if self.n_estimators == "auto" else self

    def total_members(self) -> int:
        return MOST_AUTO_MEMBERS if self.n_estimators == "auto" else self.n_estimators

    def bag_rows(self, shape: Shape) -> int:
        return reduced_rows(shape, self.sampling_ratio)

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        return under_sampler(samples.strata, self.sampling_ratio)


class OverBagging(BaggedEstimators):
    """Repeats rare rows instead of dropping common ones: for small tables, where every row counts."""

    about = About("bagging", "Wang and Yao 2009", CLASSIFICATION)
    algorithm: Literal["over_bagging"] = tag("over_bagging")

    sampling_ratio: SamplingRatio = 1.0

    def bag_rows(self, shape: Shape) -> int:
        return raised_rows(shape, self.sampling_ratio)

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        return over_sampler(samples.strata, self.sampling_ratio, bootstrap=True)


class SmoteBagging(OverBagging):
    """Adds synthetic rare rows between neighbours: for numeric columns on which the rare rows form clusters."""

    algorithm: Literal["smote_bagging"] = tag("smote_bagging")  # type: ignore[assignment]

    k_neighbors: NeighbourCount = 5

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        return smote_bag_sampler(Smote(samples, self.sampling_ratio, self.k_neighbors, context))


class BalancedBagging(BaggedEstimators):
    """For trying one of imbalanced-learn's samplers. Those that search for neighbours are slow on large tables."""

    about = About("bagging", "Lemaître, Nogueira and Aridas 2017", CLASSIFICATION)
    algorithm: Literal["balanced_bagging"] = tag("balanced_bagging")

    sampler: Literal[
        "random_under", "random_over", "smote", "borderline_smote", "adasyn",
        "near_miss", "tomek_links", "enn", "smote_enn", "smote_tomek",
    ] = "random_under"  # fmt: skip
    """What resamples each bag. `tomek_links` and `enn` only clean, so they ignore the ratio."""
    sampling_ratio: SamplingRatio = 1.0
    k_neighbors: NeighbourCount = 5

    def bag_rows(self, shape: Shape) -> int:
        if self.sampler in ("tomek_links", "enn"):
            return shape.rows
        reduces = self.sampler in ("random_under", "near_miss")
        return (reduced_rows if reduces else raised_rows)(shape, self.sampling_ratio)

    def slow_seconds(self, shape: Shape) -> float:
        rare = shape.rows - max(shape.class_sizes)
        searching = self.bag_rows(shape) if self.sampler.endswith(("enn", "tomek", "links")) else rare
        pairs = 0 if self.sampler.startswith("random") else searching * max(searching, shape.rows) / 2
        return (
            super().slow_seconds(shape) + self.n_estimators * pairs * (shape.columns + 10) * SECONDS_PER_DISTANCE_TERM
        )

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        from service.algorithms.libraries.resamplers import library_sampler

        return library_sampler(samples, self.sampler, self.sampling_ratio, self.k_neighbors)

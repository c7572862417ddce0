"""The AdaBoost family: each method picks a rule and a sampler for the one loop."""

from typing import Literal, Self

from pydantic import Field

from service.algorithms.ensembles.adaboost_updates import M2, R2, AdaCostRule, Rule, Samme
from service.algorithms.ensembles.boosting_loop import fit_boosting
from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.methods.bagging import raised_rows, reduced_rows
from service.algorithms.methods.base import (
    BOTH_TASKS,
    CLASSIFICATION,
    About,
    LearningRate,
    Members,
    NeighbourCount,
    SamplingRatio,
    UnderSampling,
    tag,
)
from service.algorithms.methods.single import Estimator, OfEstimators, TreeEstimator
from service.algorithms.samples import Samples, Shape
from service.algorithms.sampling.samplers import Sampler, over_sampler, under_sampler
from service.algorithms.sampling.smote import Smote, ramo_probabilities, smote_sampler

STUMP = TreeEstimator(max_depth=1, shrinkage=0)
SMALL_TREE = TreeEstimator(max_depth=3, shrinkage=0)


class Boosted(OfEstimators):
    n_estimators: Members = 50
    learning_rate: LearningRate = 1.0
    estimator: Estimator = SMALL_TREE

    def rule(self, samples: Samples) -> Rule:
        return M2(samples, self.learning_rate)

    def bags(self, samples: Samples, context: FitContext) -> Sampler | None:
        return None

    def bag_rows(self, shape: Shape) -> int:
        return shape.rows

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        learner, bags = self.resolved(samples.shape).estimator, self.bags(samples, context)
        return fit_boosting(samples, self.rule(samples), bags, learner, self.n_estimators, context)

    def slow_seconds(self, shape: Shape) -> float:
        return self.n_estimators * self.estimator.member_seconds(self.bag_rows(shape), shape.rows, shape)

    def total_members(self) -> int:
        return self.n_estimators


class AdaBoost(Boosted):
    """A small, quick model of additive effects. Its default member is a stump, or a tree of depth 3 for regression."""

    about = About("boosting", "Freund and Schapire 1997; Zhu et al. 2009; Drucker 1997", BOTH_TASKS)
    algorithm: Literal["adaboost"] = tag("adaboost")

    estimator: Estimator = STUMP

    def resolved(self, shape: Shape) -> Self:
        is_settled = shape.class_sizes or "estimator" in self.model_fields_set
        return self if is_settled else self.model_copy(update={"estimator": SMALL_TREE})

    def rule(self, samples: Samples) -> Rule:
        return (Samme if samples.n_classes else R2)(samples, self.learning_rate)


class AdaCost(Boosted):
    """Boosting that minds a missed rare row more than a false alarm, with no resampling."""

    about = About("boosting", "Fan et al. 1999", CLASSIFICATION)
    algorithm: Literal["adacost"] = tag("adacost")

    sampling_ratio: SamplingRatio = Field(
        1.0, description="The total cost of a rare class beside that of the commonest; 1 makes them equal."
    )

    def rule(self, samples: Samples) -> Rule:
        costs = (self.sampling_ratio * samples.sizes.max() / samples.sizes).clip(min=1)
        return AdaCostRule(samples, self.learning_rate, costs)


class RusBoost(Boosted, UnderSampling):
    """Boosting on a fresh under-sample in each round: the quickest way to boost a large, very uneven table."""

    about = About("boosting", "Seiffert et al. 2010", CLASSIFICATION)
    algorithm: Literal["rusboost"] = tag("rusboost")

    sampling_ratio: SamplingRatio = 1.0

    def bag_rows(self, shape: Shape) -> int:
        return reduced_rows(shape, self.sampling_ratio)

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        return under_sampler(samples.strata, self.sampling_ratio)


class RaisedBoosting(Boosted):
    sampling_ratio: SamplingRatio = 1.0

    def bag_rows(self, shape: Shape) -> int:
        return raised_rows(shape, self.sampling_ratio)


class OverBoost(RaisedBoosting):
    """Boosting with rare rows repeated afresh in each round: for small tables, where no row can be spared."""

    about = About("boosting", "Seiffert et al. 2010", CLASSIFICATION)
    algorithm: Literal["overboost"] = tag("overboost")

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        return over_sampler(samples.strata, self.sampling_ratio, bootstrap=False)


class SmoteBoost(RaisedBoosting):
    """Boosting with fresh synthetic rare rows in each round: for numeric columns and few rare rows."""

    about = About("boosting", "Chawla et al. 2003", CLASSIFICATION)
    algorithm: Literal["smoteboost"] = tag("smoteboost")

    k_neighbors: NeighbourCount = 5

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        return smote_sampler(Smote(samples, self.sampling_ratio, self.k_neighbors, context))


class RamoBoost(RaisedBoosting):
    """SMOTEBoost that synthesises most where the classes meet: for a ragged boundary and clean labels."""

    about = About("boosting", "Chen, He and Garcia 2010", CLASSIFICATION)
    algorithm: Literal["ramoboost"] = tag("ramoboost")

    k_neighbors: NeighbourCount = 5
    m_neighbors: int = Field(5, ge=1, le=100)
    """How many neighbours, of any class, judge how hard a rare row is."""
    alpha: float = Field(0.3, ge=0, le=100)
    """How strongly hard rows are favoured as seeds."""

    def bags(self, samples: Samples, context: FitContext) -> Sampler:
        smote = Smote(samples, self.sampling_ratio, self.k_neighbors, context)
        return smote_sampler(smote, ramo_probabilities(smote, self.m_neighbors, self.alpha))

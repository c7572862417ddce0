"""Ensembles of ensembles, and ensembles that seek out the hard common rows."""

from dataclasses import replace
from typing import Annotated, Literal

from numpy.random import Generator
from pydantic import Field

from service.algorithms.ensembles.bagging_loop import MembersFit, equal_members, fit_bagging
from service.algorithms.ensembles.cascades import cascade_sampler, fit_cascade, self_paced_sampler
from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.methods.bagging import reduced_rows
from service.algorithms.methods.base import CLASSIFICATION, About, Members, SamplingRatio, UnderSampling, tag
from service.algorithms.methods.boosting import AdaBoost
from service.algorithms.methods.gradient_boosting import LightGbm, XgBoost
from service.algorithms.methods.single import OfEstimators
from service.algorithms.predictors.base import Predictor
from service.algorithms.samples import Bag, Samples, Shape
from service.algorithms.sampling.samplers import under_sampler

CELLS_WORTH_THREADS = 100_000  # in a bag; a smaller round of boosting is mostly Python, which threads only fight over


class OfBoosters(UnderSampling):
    n_estimators: Members = 10
    sampling_ratio: SamplingRatio = 1.0
    member: Annotated[AdaBoost | XgBoost | LightGbm, Field(discriminator="algorithm")] = AdaBoost()
    """The boosted model that is trained on each bag."""

    def boosted_members(self, samples: Samples, context: FitContext) -> MembersFit:
        samples.binned(context.threads)

        def fit_member(bag: Bag, rng: Generator) -> tuple[Predictor, float]:
            # An AdaBoost weighs as much as its votes together, so averaging them sums all of the votes.
            fitted = self.member.fit(samples.take_binned(bag.rows), context.nested(rng))
            return fitted.predictor, fitted.vote

        return lambda bags, rngs: list(map(fit_member, bags, rngs))

    def check(self, shape: Shape) -> None:
        super().check(shape)
        self.member.check(shape)

    def obeys_monotonic(self) -> bool:
        return self.member.obeys_monotonic()

    def slow_seconds(self, shape: Shape) -> float:
        return self.n_estimators * self.member.slow_seconds(
            shape._replace(rows=reduced_rows(shape, self.sampling_ratio))
        )

    def total_members(self) -> int:
        return self.n_estimators * self.member.total_members()


class EasyEnsemble(OfBoosters):
    """Boosted models on separate under-samples: steady when there are few rare rows and the classes overlap."""

    about = About("nested", "Liu, Wu and Zhou 2009", CLASSIFICATION)
    algorithm: Literal["easy_ensemble"] = tag("easy_ensemble")

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        bags, fit = under_sampler(samples.strata, self.sampling_ratio), self.boosted_members(samples, context)
        cells = reduced_rows(samples.shape, self.sampling_ratio) * len(samples.levels)
        if isinstance(self.member, AdaBoost) and cells < CELLS_WORTH_THREADS:
            context = replace(context, threads=1)
        return fit_bagging(samples, bags, fit, self.n_estimators, context)


class BalanceCascade(OfBoosters):
    """EasyEnsemble that drops the easy common rows stage by stage: for clean labels and many easy rows."""

    about = About("nested", "Liu, Wu and Zhou 2009", CLASSIFICATION)
    algorithm: Literal["balance_cascade"] = tag("balance_cascade")

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        bags = cascade_sampler(samples, self.sampling_ratio, self.n_estimators)
        fit = self.boosted_members(samples, context)
        return fit_cascade(samples, bags, fit, self.n_estimators, context, remember=False)


class SelfPaced(OfEstimators, UnderSampling):
    """Under-sampling that moves toward the hard rows: usually the most precise of the resampling methods."""

    about = About("nested", "Liu et al. 2020", CLASSIFICATION)
    algorithm: Literal["self_paced"] = tag("self_paced")

    n_estimators: Members = 50
    sampling_ratio: SamplingRatio = 1.0
    k_bins: int = Field(5, ge=1, le=100)
    """How many bins of hardness the common rows are sorted into."""

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        bags = self_paced_sampler(samples, self.sampling_ratio, self.n_estimators, self.k_bins)
        fit = equal_members(samples, self.estimator, context)
        return fit_cascade(samples, bags, fit, self.n_estimators, context, remember=True)

    def slow_seconds(self, shape: Shape) -> float:
        each = self.estimator.member_seconds(reduced_rows(shape, self.sampling_ratio), shape.rows, shape)
        return self.n_estimators * each

    def total_members(self) -> int:
        return self.n_estimators

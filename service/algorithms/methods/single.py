"""Each base learner under its two names: as an ensemble's `estimator`, and as an `algorithm` by itself."""

from typing import Annotated, Literal

from pydantic import Field

from service.algorithms.methods.base import Method, require_task, tag
from service.algorithms.methods.learners import (
    BayesLearner,
    LogisticLearner,
    NeighboursLearner,
    RidgeLearner,
    SvmLearner,
    TreeLearner,
)
from service.algorithms.samples import Shape


class TreeEstimator(TreeLearner):
    """A decision tree as a member."""

    type: Literal["tree"] = tag("tree")


class LogisticEstimator(LogisticLearner):
    """Logistic regression as a member."""

    type: Literal["logistic_regression"] = tag("logistic_regression")


class LinearEstimator(RidgeLearner):
    """Linear regression as a member."""

    type: Literal["linear_regression"] = tag("linear_regression")


class KnnEstimator(NeighboursLearner):
    """Nearest neighbours as a member. It takes no weights, so boosting resamples for it."""

    type: Literal["knn"] = tag("knn")


class NaiveBayesEstimator(BayesLearner):
    """Naive Bayes as a member."""

    type: Literal["naive_bayes"] = tag("naive_bayes")


class SvmEstimator(SvmLearner):
    """A support-vector machine as a member."""

    type: Literal["svm"] = tag("svm")


Estimator = Annotated[
    TreeEstimator | LogisticEstimator | LinearEstimator | KnnEstimator | NaiveBayesEstimator | SvmEstimator,
    Field(discriminator="type", description="The base learner."),
]


class OfEstimators(Method):
    """A method whose members are all one base learner."""

    estimator: Estimator = TreeEstimator()

    def check(self, shape: Shape) -> None:
        super().check(shape)
        require_task(self.estimator.type, self.estimator.about.tasks, shape)

    def obeys_monotonic(self) -> bool:
        return self.estimator.obeys_monotonic()


class Tree(TreeLearner, Method):
    """A single decision tree: a weak baseline, and quick."""

    algorithm: Literal["tree"] = tag("tree")


class LogisticRegression(LogisticLearner, Method):
    """The baseline to beat, and hard to beat when there are only a few dozen rare rows."""

    algorithm: Literal["logistic_regression"] = tag("logistic_regression")


class LinearRegression(RidgeLearner, Method):
    """The baseline for predicting a number."""

    algorithm: Literal["linear_regression"] = tag("linear_regression")


class Knn(NeighboursLearner, Method):
    """For a few columns on which nearness means likeness; the model stores its training rows."""

    algorithm: Literal["knn"] = tag("knn")


class NaiveBayes(BayesLearner, Method):
    """A very quick baseline that treats the columns as independent."""

    algorithm: Literal["naive_bayes"] = tag("naive_bayes")


class Svm(SvmLearner, Method):
    """For smooth boundaries in up to some tens of thousands of rows; the model stores some of them."""

    algorithm: Literal["svm"] = tag("svm")

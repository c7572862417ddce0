"""Scikit-learn's linear, Bayes and support-vector learners, read back as arrays."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from service.algorithms.dense_bag import DenseBag
from service.algorithms.distances import as_points
from service.algorithms.predictors.dense import Linear, RadialBasis
from service.algorithms.predictors.design import Term
from service.native.arrays import Floats


def ignore_convergence_warnings() -> None:
    """A solver that stops at its limit still gives a usable model, and validation shows how good it is.

    Call at the start of a process that trains. Fits run in threads, where `catch_warnings` is not safe.
    """
    warnings.filterwarnings("ignore", category=ConvergenceWarning)


def fit_logistic(bag: DenseBag, c: float, max_iter: int) -> Linear:
    return _read_classifier(bag, LogisticRegression(C=c, max_iter=max_iter).fit(bag.x, bag.y, bag.weights))


def fit_ridge(bag: DenseBag, alpha: float) -> Linear:
    ridge = Ridge(alpha).fit(bag.x, bag.y, bag.weights)
    return Linear(design=bag.design, coefficients=ridge.coef_[None], intercepts=np.r_[ridge.intercept_], logits=False)


def fit_linear_svm(bag: DenseBag, c: float) -> Linear:
    if bag.n_classes:
        return _read_classifier(bag, LinearSVC(C=c, dual=False).fit(bag.x, bag.y, bag.weights))
    centre, unit = bag.y.mean(), bag.y.std() or 1.0
    machine = LinearSVR(C=c, loss="squared_epsilon_insensitive", dual=False)
    machine.fit(bag.x, (bag.y - centre) / unit, bag.weights)
    coefficients, intercepts = unit * machine.coef_[None], centre + unit * machine.intercept_
    return Linear(design=bag.design, coefficients=coefficients, intercepts=intercepts, logits=False)


def fit_radial_svm(bag: DenseBag, c: float, gamma: float | None) -> RadialBasis:
    """One machine for each class against the rest. By default gamma is one over the total variance."""
    gamma = gamma or 1 / (float(bag.x.var(axis=0).sum()) or 1.0)
    outputs = max(bag.n_classes, 1)
    centre, unit = (0.0, 1.0) if bag.n_classes else (bag.y.mean(), bag.y.std() or 1.0)
    coefficients, intercepts = np.zeros((outputs, len(bag.y))), np.zeros(outputs)
    for output in range(outputs == 2, outputs):
        if bag.n_classes:
            machine = SVC(C=c, gamma=gamma).fit(bag.x, bag.y == output, bag.weights)
        else:
            machine = SVR(C=c, gamma=gamma).fit(bag.x, (bag.y - centre) / unit, bag.weights)
        coefficients[output, machine.support_] = unit * machine.dual_coef_[0]
        intercepts[output] = centre + unit * machine.intercept_[0]
    support = coefficients.any(axis=0)
    return RadialBasis(
        design=bag.design,
        points=as_points(bag.x[support]),
        coefficients=coefficients[:, support],
        intercepts=intercepts,
        gamma=gamma,
        logits=bag.n_classes > 0,
    )


def fit_naive_bayes(bag: DenseBag, var_smoothing: float) -> Linear:
    """Gaussian for numbers and Bernoulli for indicators. The log-likelihood is linear in values and their squares."""
    is_number = bag.design.term == Term.NUMBER
    design = bag.design.with_squares()
    coefficients = np.zeros((bag.n_classes, design.width))
    plain, squares = coefficients[:, : len(is_number)], coefficients[:, len(is_number) :]
    intercepts = np.log(np.bincount(bag.y.astype(np.int64), bag.weights))
    if is_number.any():
        gaussian = GaussianNB(var_smoothing=0).fit(bag.x[:, is_number], bag.y, bag.weights)
        means, variances = gaussian.theta_, gaussian.var_ + var_smoothing  # the columns have unit variance
        plain[:, is_number], squares[:] = means / variances, -0.5 / variances
        intercepts -= 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
    if not is_number.all():
        log_set = BernoulliNB().fit(bag.x[:, ~is_number], bag.y, bag.weights).feature_log_prob_
        log_unset = np.log1p(-np.exp(log_set))
        plain[:, ~is_number] = log_set - log_unset
        intercepts += log_unset.sum(axis=1)
    return Linear(design=design, coefficients=coefficients, intercepts=intercepts, logits=True)


def _read_classifier(bag: DenseBag, estimator: Any) -> Linear:
    def with_zero_class(array: Floats) -> Floats:
        return np.concatenate([np.zeros_like(array), array]) if bag.n_classes == 2 else array

    coefficients, intercepts = with_zero_class(estimator.coef_), with_zero_class(estimator.intercept_)
    return Linear(design=bag.design, coefficients=coefficients, intercepts=intercepts, logits=True)

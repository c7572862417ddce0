"""Fitted models as plain data. Nothing here imports a training library."""

# Defining a predictor registers its kind, so all of them must be imported before a stored one is read.
from service.algorithms.predictors import calibrated, combined, dense, network, trees

__all__ = ["calibrated", "combined", "dense", "network", "trees"]

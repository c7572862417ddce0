"""What a search tries when the job gives no space of its own."""

from service.algorithms.methods import bagging, boosting, gradient_boosting, learners, nested, neural_network
from service.algorithms.methods.base import Specification
from service.training.search.parameters import parts_of
from service.training.search.specification import Dimension, Space


def _range(low: float, high: float) -> Dimension:
    return Dimension(low=low, high=high)


def _log(low: float, high: float) -> Dimension:
    return Dimension(low=low, high=high, log=True)


RATIO = {"sampling_ratio": _log(0.05, 1)}
NEIGHBOURS = {"k_neighbors": _log(2, 15)}
SCALING = {"scaling": Dimension(choices=["standard", "robust"])}
DEEP_TREE = {"min_samples_leaf": _log(1, 30), "max_features": _log(0.1, 1)}
BOOSTED_TREE = {"max_depth": _range(1, 8), "min_samples_leaf": _log(1, 30)}
ADABOOST = {"n_estimators": _log(30, 300), "learning_rate": _log(0.05, 1)}
BOOSTER = {"n_estimators": _log(50, 600), "learning_rate": _log(0.01, 0.3)}
SUBSAMPLED_BOOSTER = BOOSTER | {
    "subsample": _range(0.5, 1),
    "colsample_bytree": _range(0.3, 1),
    "reg_lambda": _log(0.1, 30),
}

# A class without an entry takes that of its nearest base. A bagged method's number of members is not searched,
# since more are only better and slower.
SPACES: dict[type, Space] = {
    bagging.Bagging: {"max_samples": _range(0.3, 1)},
    bagging.RandomForest: DEEP_TREE | {"max_samples": _range(0.3, 1)},
    bagging.BalancedRandomForest: DEEP_TREE | RATIO,
    bagging.UnderBagging: RATIO,
    bagging.OverBagging: RATIO,
    bagging.SmoteBagging: RATIO | NEIGHBOURS,
    bagging.BalancedBagging: RATIO,
    boosting.AdaBoost: ADABOOST,
    boosting.AdaCost: ADABOOST | RATIO,
    boosting.RusBoost: ADABOOST | RATIO,
    boosting.OverBoost: ADABOOST | RATIO,
    boosting.SmoteBoost: ADABOOST | RATIO | NEIGHBOURS,
    boosting.RamoBoost: ADABOOST | RATIO | NEIGHBOURS | {"alpha": _log(0.1, 3)},
    gradient_boosting.GradientBoosting: BOOSTER
    | {
        "max_leaf_nodes": _log(4, 128),
        "min_samples_leaf": _log(3, 100),
        "max_features": _range(0.3, 1),
        "l2_regularization": _log(0.1, 30),
    },
    gradient_boosting.XgBoost: SUBSAMPLED_BOOSTER | {"max_depth": _range(2, 10), "min_child_weight": _log(0.05, 10)},
    gradient_boosting.LightGbm: SUBSAMPLED_BOOSTER
    | {"num_leaves": _log(4, 128), "min_child_samples": _log(3, 100), "extra_trees": Dimension(choices=[False, True])},
    nested.OfBoosters: RATIO,
    nested.SelfPaced: RATIO | {"k_bins": _log(2, 20)},
    learners.TreeLearner: DEEP_TREE | {"max_depth": _log(3, 30)},
    learners.LogisticLearner: SCALING | {"C": _log(1e-3, 100)},
    learners.RidgeLearner: SCALING | {"alpha": _log(1e-3, 1e4)},
    learners.BayesLearner: {"var_smoothing": _log(1e-6, 10)},
    learners.NeighboursLearner: SCALING | {"n_neighbors": _log(3, 100)},
    neural_network.NeuralNetwork: {
        "hidden_units": _log(32, 256),
        "n_steps": _log(200, 4_000),
        "learning_rate": _log(0.002, 0.05),
        "weight_decay": _log(0.03, 3),
    },
    learners.SvmLearner: SCALING | {"C": _log(0.03, 30), "gamma": _log(1e-3, 1)},
}


def built_in_space(specification: Specification) -> Space:
    """Its own parameters, and those of its estimator or members."""
    space = dict(next((SPACES[kind] for kind in type(specification).__mro__ if kind in SPACES), {}))
    for path, part in parts_of(specification):
        is_boosted_tree = isinstance(specification, boosting.Boosted) and isinstance(part, learners.TreeLearner)
        inner = BOOSTED_TREE if is_boosted_tree else built_in_space(part)
        space |= {f"{path}.{name}": dimension for name, dimension in inner.items()}
    return space

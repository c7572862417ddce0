"""Gradient boosting, by three libraries. Parameters keep each library's names and defaults, but for one.

The L2 penalty defaults to 1 in all three. With none, a leaf of a few rare rows takes a step so large that the fit
diverges.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from service.algorithms.fitting import FitContext, Fitted
from service.algorithms.libraries.boosters import Library, fit_booster
from service.algorithms.methods.base import BOTH_TASKS, About, Depth, LearningRate, Members, Method, Share, tag
from service.algorithms.samples import Samples

Leaves = Annotated[int, Field(ge=2, le=4096, description="The most leaves in a tree.")]
LeafRows = Annotated[int, Field(ge=1, le=1_000_000, description="The fewest rows in a leaf.")]
LeafWeight = Annotated[float, Field(ge=0, le=1e6, description="The least sum of second derivatives in a leaf.")]
DepthLimit = Annotated[Depth | None, Field(description="The most splits on a path; null for no limit.")]
L1 = Annotated[float, Field(ge=0, le=1e6, description="The L1 penalty on leaf values.")]
L2 = Annotated[float, Field(ge=0, le=1e6, description="The L2 penalty on leaf values.")]
RowShare = Annotated[float, Field(ge=0.05, le=1, description="The share of the rows that each tree sees.")]
ColumnShare = Annotated[float, Field(ge=1e-4, le=1, description="The share of the columns that each tree sees.")]


class Booster(Method):
    library: ClassVar[Library]

    n_estimators: Members = 100
    class_weight: Literal["balanced"] | None = None
    """`balanced` gives every class the same total weight."""

    def fit(self, samples: Samples, context: FitContext) -> Fitted:
        parameters = self.model_dump(exclude=set(Booster.model_fields))
        return fit_booster(self.library, self.n_estimators, parameters, self.class_weight is not None, samples, context)

    def obeys_monotonic(self) -> bool:
        return True

    def total_members(self) -> int:
        return self.n_estimators


class GradientBoosting(Booster):
    """Scikit-learn's histogram gradient boosting: accurate on large tables."""

    about = About("gradient boosting", "Friedman 2001", BOTH_TASKS)
    library = "hist_gradient_boosting"
    algorithm: Literal["gradient_boosting"] = tag("gradient_boosting")

    learning_rate: LearningRate = 0.1
    max_depth: DepthLimit = None
    max_leaf_nodes: Leaves = 31
    min_samples_leaf: LeafRows = 20
    l2_regularization: L2 = 1.0
    max_features: Share = 1.0
    """The share of the columns that each split tries."""


class XgBoost(Booster):
    """XGBoost: accurate with its defaults on tables of most sizes."""

    about = About("gradient boosting", "Chen and Guestrin 2016", BOTH_TASKS)
    library = "xgboost"
    algorithm: Literal["xgboost"] = tag("xgboost")

    learning_rate: LearningRate = 0.3
    max_depth: int = Field(6, ge=1, le=30)
    """The most splits on a path."""
    min_child_weight: LeafWeight = 1.0
    subsample: RowShare = 1.0
    colsample_bytree: ColumnShare = 1.0
    gamma: float = Field(0.0, ge=0, le=1e6)
    """The least fall in loss that a split must bring."""
    reg_alpha: L1 = 0.0
    reg_lambda: L2 = 1.0


class LightGbm(Booster):
    """LightGBM: the quickest gradient boosting on large tables, and good with categories."""

    about = About("gradient boosting", "Ke et al. 2017", BOTH_TASKS)
    library = "lightgbm"
    algorithm: Literal["lightgbm"] = tag("lightgbm")

    learning_rate: LearningRate = 0.1
    num_leaves: Leaves = 31
    max_depth: DepthLimit = None
    min_child_samples: LeafRows = 20
    min_child_weight: LeafWeight = 1e-3
    subsample: RowShare = 1.0
    colsample_bytree: ColumnShare = 1.0
    feature_fraction_bynode: Share = 1.0
    """The share of a tree's columns that each split tries."""
    reg_alpha: L1 = 0.0
    reg_lambda: L2 = 1.0
    max_bin: int = Field(255, ge=2, le=255)
    """The most bins for a column; fewer are quicker."""
    extra_trees: bool = False
    """Whether each split tries one random cut of each column, which gives a smoother model."""
    max_cat_to_onehot: int = Field(4, ge=1, le=256)
    """A category of up to so many values is split one against the rest, which overfits less than any subset does."""
    early_stopping_rounds: int | None = Field(None, ge=1, le=1_000)
    """If set, an eighth of the rows is held back, and training stops once their loss has not fallen for so long."""

"""What can be known to be wrong with a request from the table's profile alone."""

from service.algorithms.catalogue import METHODS
from service.algorithms.methods.base import LearningTask, Recipe
from service.algorithms.samples import Shape
from service.errors import InvalidInput
from service.model import ModelCard
from service.model.threshold_rules import BalancedAccuracy, FBeta, Fixed, ThresholdRule
from service.model.validation_methods import ByTime
from service.settings import MB
from service.tables import MAX_CLASSES, ColumnProfile, Profile
from service.training.preparation.column_selection import choose_columns
from service.training.preparation.directions import check_monotonic
from service.training.request import ComparisonRequest, EvaluationRequest, Population, Setup, TrainingRequest
from service.training.search.scope import scope_of

MOST_IMPLIED_CLASSES = 20
MAX_TOTAL_MEMBERS = 100_000
MAX_SLOW_SECONDS = 3_600
LEAST_ROWS = 4
BYTES_PER_CELL, BYTES_PER_ROW = 9, 32  # a value and its bin; a label, a weight and two indices
LARGEST_NUMBER = 1e30  # leaves are held in single precision, and the metrics multiply sums of weights


def check_request(request: TrainingRequest | ComparisonRequest, profile: Profile) -> None:
    target = profile.find(request.target)
    rows = profile.rows - target.missing
    sizes = _class_sizes(request, target, rows)
    features, left_out = choose_columns(request, profile)
    shape = Shape(rows, len(features), sizes, bool(request.monotonic))
    if shape.rows < LEAST_ROWS:
        raise InvalidInput(f"Only {shape.rows} rows have a value in '{target.name}'; upload at least {LEAST_ROWS}.")
    _check_classes(request, target, shape)
    _check_population(request, profile, len(shape.class_sizes))
    _check_validation(request, profile)
    check_monotonic(request, profile, left_out, len(shape.class_sizes))
    if request.threshold is not None:
        check_rule(request.threshold, len(shape.class_sizes), request.is_validated)
    for name in request.cost_columns:
        _require_numbers(profile.find(name), "cost")
    for method in request.ensembles if isinstance(request, ComparisonRequest) else [request.ensemble]:
        check_method(method, shape, getattr(request.validation, "folds", int(request.is_validated)) + 1)
    if isinstance(request, TrainingRequest) and request.search is not None:
        if not request.is_validated:
            raise InvalidInput("`search` needs held-out rows; choose a validation method other than 'none'.")
        scope_of(request.search, request.ensemble, shape)


def check_memory(request: TrainingRequest | ComparisonRequest, profile: Profile, memory_mb: int) -> None:
    """Refuse a job whose matrix alone cannot fit."""
    rows, columns = profile.rows - profile.find(request.target).missing, len(choose_columns(request, profile)[0])
    needed_mb = rows * (BYTES_PER_CELL * columns + BYTES_PER_ROW) // MB
    if request.rows_needed == "all" and needed_mb > memory_mb:
        name = f"'{request.ensemble.algorithm}'" if isinstance(request, TrainingRequest) else "A comparison"
        names = ", ".join(f"'{other}'" for other, kind in METHODS.items() if kind.rows_needed != "all")
        raise InvalidInput(
            f"{name} needs every row in memory, which takes at least {needed_mb:,} MB where a job may have "
            f"{memory_mb:,}; raise RAREFY_JOB_MEMORY_MB, or train a method that streams the table: {names}."
        )


def check_evaluation(request: EvaluationRequest, card: ModelCard, profile: Profile) -> None:
    target = profile.find(request.target or card.target)
    if card.classes is None:
        _require_numbers(target, "target")
    elif target.distinct > MAX_CLASSES:
        raise InvalidInput(f"Column '{target.name}' has more than {MAX_CLASSES} values; name the labels in `target`.")
    _check_population(request, profile, len(card.classes or ()))


def check_rule(rule: ThresholdRule, n_classes: int, is_validated: bool) -> None:
    if not n_classes:
        raise InvalidInput("A regression has no threshold; leave `threshold` out.")
    if not is_validated and not (isinstance(rule, Fixed) and n_classes == 2):
        raise InvalidInput(
            "Validation 'none' holds no rows out, so the threshold can only be 'fixed', and only for two classes."
        )
    if n_classes > 2 and not isinstance(rule, FBeta | BalancedAccuracy):
        raise InvalidInput(f"The threshold rule '{rule.rule}' needs two classes; use 'f_beta' or 'balanced_accuracy'.")


def task_of(setup: Setup, target: ColumnProfile) -> LearningTask:
    if setup.task is not None:
        return setup.task
    if target.type != "number" or (target.whole and target.distinct <= MOST_IMPLIED_CLASSES):
        return "classification"
    if not target.whole:
        return "regression"
    raise InvalidInput(
        f"The target '{target.name}' holds more than {MOST_IMPLIED_CLASSES} whole numbers, which could be classes or "
        "amounts; set `task` to 'classification' or 'regression'."
    )


def find_label(label: str, classes: list[str]) -> int | None:
    """Its place among the classes, however it is cased or, if it is a number, written."""

    def meaning(text: str) -> str | float:
        try:
            return float(text)
        except ValueError:
            return " ".join(text.casefold().split())

    matches = [index for index, known in enumerate(classes) if meaning(known) == meaning(label)]
    return classes.index(label) if label in classes else matches[0] if len(matches) == 1 else None


def _class_sizes(setup: Setup, target: ColumnProfile, rows: int) -> tuple[int, ...]:
    if target.distinct < 2:
        raise InvalidInput(
            f"The target '{target.name}' has fewer than two values, so one class is all there is to learn."
        )
    if task_of(setup, target) == "regression":
        _require_numbers(target, "target of a regression")
        return ()
    if target.distinct > MAX_CLASSES:
        raise InvalidInput(
            f"The target '{target.name}' has more than {MAX_CLASSES} classes, the limit; merge some or choose another."
        )
    # A profile counts the values only when they are few, and an even share is close enough for an estimate.
    return tuple(target.values.values()) if target.values else (-(-rows // target.distinct),) * target.distinct


def _check_classes(setup: Setup, target: ColumnProfile, shape: Shape) -> None:
    if setup.positive_label is not None:
        if len(shape.class_sizes) != 2:
            raise InvalidInput(f"`positive_label` needs a target of two classes, which '{target.name}' is not.")
        if find_label(setup.positive_label, list(target.spellings)) is None:
            raise InvalidInput(f"`positive_label` is not a class of '{target.name}'; use one of its profile's values.")
    if setup.is_validated and shape.class_sizes and sorted(shape.class_sizes)[-2] < 2:
        raise InvalidInput(
            f"A class of '{target.name}' has a single row, which cannot be both learned from and held out; "
            "add rows, or set validation to 'none'."
        )


def _check_population(request: Population, profile: Profile, n_classes: int) -> None:
    if request.base_rate is not None and n_classes != 2:
        raise InvalidInput("`base_rate` needs a target of two classes; use `weight_column` instead.")
    if request.weight_column is not None:
        column = profile.find(request.weight_column)
        _require_numbers(column, "weight")
        if column.missing or not isinstance(column.minimum, float) or column.minimum <= 0:
            raise InvalidInput(f"The weight column '{column.name}' needs a number above zero in every row.")


def _check_validation(request: TrainingRequest | ComparisonRequest, profile: Profile) -> None:
    if not request.is_validated and request.base_rate is not None:
        raise InvalidInput(
            "`base_rate` works through calibration, which validation 'none' skips; choose another method."
        )
    if not request.is_validated and isinstance(request, ComparisonRequest):
        raise InvalidInput("A comparison needs held-out rows; choose a validation method other than 'none'.")
    if request.split_column is None:
        return
    column = profile.find(request.split_column)
    if column.distinct < 2 or column is profile.find(request.target):
        raise InvalidInput(
            f"Column '{column.name}' cannot split the rows; name one with several values, not the target."
        )
    if isinstance(request.validation, ByTime) and (column.type not in ("number", "datetime") or column.missing):
        raise InvalidInput(f"Validation by time needs a date or a number in every row of '{column.name}'.")


def check_method(method: Recipe, shape: Shape, fits: int) -> None:
    method.check(shape)
    if shape.is_constrained and not method.obeys_monotonic():
        raise InvalidInput(
            f"'{method.algorithm}' cannot obey `monotonic`, which needs trees throughout and no stacking; "
            "choose one such as 'auto', 'lightgbm' or 'random_forest'."
        )
    if method.resolved(shape).total_members() > MAX_TOTAL_MEMBERS:
        raise InvalidInput(
            f"'{method.algorithm}' would train more than {MAX_TOTAL_MEMBERS:,} members in all; lower `n_estimators`."
        )
    if (seconds := fits * method.slow_seconds(shape)) > MAX_SLOW_SECONDS:
        raise InvalidInput(
            f"'{method.algorithm}' would take about {seconds / 3600:,.0f} hours on {shape.rows:,} rows, since svm, knn "
            "and neighbour samplers compare every pair of rows; use trees, fewer members, or 'under_bagging' around it."
        )


def _require_numbers(column: ColumnProfile, role: str) -> None:
    if column.type != "number":
        raise InvalidInput(f"Column '{column.name}' holds {column.type} values, but the {role} must be a number.")
    if any(isinstance(end, float) and abs(end) > LARGEST_NUMBER for end in (column.minimum, column.maximum)):
        raise InvalidInput(f"Column '{column.name}' passes {LARGEST_NUMBER:g}, too large for a {role}; scale it down.")

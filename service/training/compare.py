"""Train several methods on the same folds, and rank them."""

from service.algorithms.methods.base import Recipe
from service.algorithms.methods.single import LinearRegression, LogisticRegression
from service.model import Model
from service.model.specification_records import MethodRecord
from service.training.preparation.target import Source
from service.training.request import ComparisonRequest
from service.training.request_checks import task_of
from service.training.results import Leaderboard, LeaderboardEntry
from service.training.runner import Runner
from service.training.train import train_each


def compare(source: Source, request: ComparisonRequest, runner: Runner) -> tuple[Leaderboard, list[Model]]:
    """The leaderboard, and its entries' models in the same order."""
    has_classes = task_of(request, source.column(request.target)) == "classification"
    baseline, ranked_by = (LogisticRegression(), "average_precision") if has_classes else (LinearRegression(), "r2")
    methods: list[Recipe] = [*request.ensembles, *([] if baseline in request.ensembles else [baseline])]
    baseline_record, trained = MethodRecord.of(baseline), train_each(source, request, methods, runner)
    trained.sort(key=lambda each: -(getattr(each.model.card.metrics, ranked_by) or 0.0))
    entries = [
        LeaderboardEntry(
            ensemble=card.ensemble,
            is_baseline=card.ensemble == baseline_record,
            metrics=card.metrics,
            seconds=seconds,
        )
        for card, seconds in ((each.model.card, each.seconds) for each in trained)
        if card.metrics is not None
    ]
    models = [each.model for each in trained]
    return Leaderboard(ranked_by=ranked_by, validation=models[0].card.validation, entries=entries), models

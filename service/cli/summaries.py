"""Models, leaderboards and lists, as a person reads them."""

import json
from collections.abc import Callable
from datetime import datetime
from operator import itemgetter

from service.cli.client import Json
from service.cli.terminal import print_table, say, shorten

NAMES_SHOWN = 5
METRIC_TITLES = {
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "r2": "R squared",
    "mae": "Mean absolute error",
    "rmse": "RMS error",
}


def print_model(model: Json, report: Json | None) -> None:
    subject = model["target"] if model["positive_label"] is None else f"{model['target']} = {model['positive_label']}"
    say(f"Model {model['id']}", "bold")
    say(
        f"Predicts {subject} with {model['ensemble']['algorithm']}, "
        f"from {model['rows']:,} rows and {len(model['features']):,} columns."
    )
    say()
    if model["metrics"] is None:
        say("No rows were held out, so it has no metrics, and its scores are not calibrated.")
    else:
        _print_metrics(model["metrics"])
        _print_validation(model["validation"])
        _print_decisions(model)
    if trials := model.get("search"):
        _print_search(trials)
    if report and (leaders := [each for each in report["importance"][:NAMES_SHOWN] if each["importance"] >= 0.005]):
        say("Relies on " + ", ".join(f"{shorten(each['name'])} ({each['importance']:.0%})" for each in leaders) + ".")
    for column in model["left_out"][:NAMES_SHOWN]:
        say(f"Left out {shorten(column['name'])}: {column['reason']}")
    if (more := len(model["left_out"]) - NAMES_SHOWN) > 0:
        say(f"Left out {more:,} more columns, which --json lists.")


def print_leaderboard(leaderboard: Json) -> None:
    ranked_by, entries = leaderboard["ranked_by"], leaderboard["entries"]
    others = ("mae", "rmse") if ranked_by == "r2" else ("roc_auc", "brier")

    def row(entry: Json) -> list[str]:
        metrics = entry["metrics"]
        method = entry["ensemble"]["algorithm"] + (" (baseline)" if entry["is_baseline"] else "")
        figures = [_figure(metrics[ranked_by]), _interval(metrics, ranked_by), *(_figure(metrics[n]) for n in others)]
        return [method, *figures, f"{entry['seconds']:.1f} s", entry["model_id"]]

    titles = [f">{METRIC_TITLES[ranked_by]}", "95% interval", *(f">{METRIC_TITLES[name]}" for name in others)]
    print_table(["Method", *titles, ">Time", "Model"], map(row, entries))
    say()
    guess = _figure(entries[0]["metrics"]["baselines"].get(ranked_by))
    say(f"Guessing scores {guess}. Methods whose intervals largely overlap are about as good.")
    _print_validation(leaderboard["validation"])


def print_list(collection: str, items: list[Json]) -> None:
    columns = LISTS[collection]
    print_table(list(columns), ([cell(item) for cell in columns.values()] for item in items))


def _print_metrics(metrics: Json) -> None:
    rows = [
        (title, _figure(metrics[name]), _interval(metrics, name), _figure(metrics["baselines"][name]))
        for name, title in METRIC_TITLES.items()
        if metrics[name] is not None
    ]
    print_table(("", ">Held out", "95% interval", ">Guessing"), rows)
    say()


def _print_validation(validation: Json) -> None:
    say(" ".join(filter(None, (f"Tested {_tested(validation)}.", validation["reason"]))))


def _tested(validation: Json) -> str:
    column = validation["column"] and shorten(validation["column"])
    if validation["method"] == "time":
        return f"forward by {column}"
    if validation["method"] == "group":
        return f"on runs of {column or 'rows'}" if validation["runs"] else f"on unseen {column}"
    return {"cross_validation": "on shuffled folds", "holdout": "on a holdout", "none": ""}[validation["method"]]


def _print_decisions(model: Json) -> None:
    metrics = model["metrics"]
    if model["threshold"] is not None:
        flagged, caught, right = (_percent(metrics[name]) for name in ("alert_rate", "recall", "precision"))
        say(f"At a probability of {_percent(model['threshold'])} or more, it flags {flagged} of rows.")
        say(f"That catches {caught} of cases, and {right} of its alerts are right.")
    elif metrics["per_class"]:
        rows = [
            (
                shorten(label),
                _figure(own["average_precision"]),
                *(_percent(own[n]) for n in ("share", "recall", "precision")),
            )
            for label, own in metrics["per_class"].items()
        ]
        print_table(("Class", ">Average precision", ">Of rows", ">Caught", ">Labels right"), rows)
        say()


def _print_search(trials: list[Json]) -> None:
    chosen = next(trial for trial in trials if trial["chosen"])
    values = (
        f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={json.dumps(v)}" for k, v in chosen["parameters"].items()
    )
    outcome = "kept the settings as given" if chosen is trials[0] else f"chose {', '.join(values)}"
    say(f"A search of {len(trials):,} trials {outcome}.")


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}" if 0 < abs(value) < 0.01 else f"{value:.3f}"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _interval(metrics: Json, name: str) -> str:
    return " to ".join(map(_figure, metrics["intervals"].get(name, ())))


def _quality(model: Json) -> str:
    name = "r2" if model["task"] == "regression" else "average_precision"
    return f"{METRIC_TITLES[name]} {_figure(model['metrics'][name])}" if model["metrics"] else "Not measured"


def _created(item: Json) -> str:
    return f"{datetime.fromisoformat(item['created_at']).astimezone():%Y-%m-%d %H:%M}"


LISTS: dict[str, dict[str, Callable[[Json], str]]] = {
    "datasets": {
        "Id": itemgetter("id"),
        "Created": _created,
        ">Rows": lambda dataset: f"{dataset['rows']:,}",
        ">Columns": lambda dataset: f"{len(dataset['columns']):,}",
        "File": itemgetter("name"),
    },
    "jobs": {
        "Id": itemgetter("id"),
        "Created": _created,
        "Kind": itemgetter("kind"),
        "Status": lambda job: f"running {job['progress']:.0%}" if job["status"] == "running" else job["status"],
        "Outcome": lambda job: job["error"] or job["model_id"] or "",
    },
    "models": {
        "Id": itemgetter("id"),
        "Created": _created,
        "Predicts": lambda model: shorten(model["target"]),
        "Method": lambda model: model["ensemble"]["algorithm"],
        "Quality": _quality,
        "Tested": lambda model: _tested(model["validation"]),
    },
    "aliases": {"Alias": itemgetter("name"), "Model": itemgetter("model_id")},
    "methods": {"Method": itemgetter("algorithm"), "When to choose it": itemgetter("when")},
}

"""A job with `search`, beside Optuna over imbalanced-learn with the same space, trials and number of folds."""

from argparse import Namespace

import numpy as np
import optuna
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

from benchmarks.harness import Json, Server
from benchmarks.matches import MATCHES
from benchmarks.measure import cost_of, print_heading, print_row, served_cost
from benchmarks.peer import build
from benchmarks.shapes import Shape, Table, generate

FOREST = MATCHES["balanced_random_forest"]
ROWS, TRIALS, FOLDS = 20_000, 20, 5
SPACE: Json = {
    "min_samples_leaf": {"low": 1, "high": 30, "log": True},
    "max_features": {"low": 0.1, "high": 1.0, "log": True},
    "sampling_ratio": {"low": 0.2, "high": 1.0, "log": True},
}


def peer_search(table: Table, seed: int) -> BalancedRandomForestClassifier:
    x, folds = table.for_peers(), StratifiedKFold(FOLDS, shuffle=True, random_state=seed)

    def forest(trial: optuna.trial.BaseTrial) -> BalancedRandomForestClassifier:
        return build(FOREST.peer).set_params(
            min_samples_leaf=trial.suggest_int("min_samples_leaf", **SPACE["min_samples_leaf"]),
            max_features=trial.suggest_float("max_features", **SPACE["max_features"]),
            sampling_strategy=trial.suggest_float("sampling_ratio", **SPACE["sampling_ratio"]),
        )

    def objective(trial: optuna.Trial) -> float:
        return float(cross_val_score(forest(trial), x, table.y, cv=folds, scoring="average_precision").mean())

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, TRIALS)
    return forest(study.best_trial).fit(x, table.y)


def search(server: Server, options: Namespace) -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    train, test = generate(Shape(rows=options.rows or ROWS, columns=options.columns or Shape().columns), options.seed)
    dataset, models, peers = server.upload(train.parquet(), "table.parquet"), [], []
    job = {
        "ensemble": FOREST.ours,
        "search": {"trials": TRIALS, "space": SPACE},
        "validation": {"method": "cross_validation", "folds": FOLDS},
        "seed": options.seed,
    }
    ours = served_cost(server, lambda: models.append(server.train(dataset, "target", **job)))
    theirs = cost_of(lambda: peers.append(peer_search(train, options.seed)))
    rows = test.arrow().drop_columns("target").to_pandas().to_csv(index=False).encode()
    scores = np.array(server.predict(models[0], rows)["probabilities"]), peers[0].predict_proba(test.for_peers())
    print_heading(f"A search of {TRIALS} trials on {FOLDS} folds", "Rarefy, test AP", "Peer, test AP")
    figures = (f"{average_precision_score(test.y, each[:, 1]):.3f}" for each in scores)
    print_row(f"Balanced forest, {len(train.y):,} rows", ours, theirs, *figures)

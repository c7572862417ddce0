"""Each method, and the peer that a user would otherwise train, with the same members."""

from typing import NamedTuple

from benchmarks.harness import Json


class Match(NamedTuple):
    ours: Json
    peer: Json


def match(algorithm: str, members: int, peer_class: str, ours: Json | None = None, **peer: object) -> Match:
    return Match(
        {"algorithm": algorithm, "n_estimators": members} | (ours or {}),
        {"class": peer_class, "n_estimators": members, "random_state": 0} | peer,
    )


BAGS = "imblearn.ensemble.BalancedBaggingClassifier"
IMBENS = "imbens.ensemble."
DEPTH_3 = {"class": "sklearn.tree.DecisionTreeClassifier", "max_depth": 3}
ADABOOST = {"class": "sklearn.ensemble.AdaBoostClassifier", "n_estimators": 50}
HEADLINE = {
    "balanced_random_forest": match(
        "balanced_random_forest", 100, "imblearn.ensemble.BalancedRandomForestClassifier", n_jobs=-1
    ),
    "under_bagging": match("under_bagging", 100, BAGS, n_jobs=-1),
    "over_bagging": match(
        "over_bagging", 10, BAGS, n_jobs=-1, sampler={"class": "imblearn.over_sampling.RandomOverSampler"}
    ),
    "smote_bagging": match("smote_bagging", 10, BAGS, n_jobs=-1, sampler={"class": "imblearn.over_sampling.SMOTE"}),
    "random_forest": match("random_forest", 100, "sklearn.ensemble.RandomForestClassifier", n_jobs=-1),
    "adaboost": match("adaboost", 50, "sklearn.ensemble.AdaBoostClassifier"),
    "easy_ensemble": match("easy_ensemble", 10, "imblearn.ensemble.EasyEnsembleClassifier", n_jobs=-1),
}
OTHERS = {
    "bagging": match("bagging", 10, "sklearn.ensemble.BaggingClassifier", n_jobs=-1),
    "extra_trees": match("extra_trees", 100, "sklearn.ensemble.ExtraTreesClassifier", n_jobs=-1),
    "balanced_bagging": match("balanced_bagging", 100, BAGS, n_jobs=-1),
}
WRAPPED = {
    "gradient_boosting": Match(
        {"algorithm": "gradient_boosting", "n_estimators": 500},
        {
            "class": "sklearn.ensemble.HistGradientBoostingClassifier",
            "max_iter": 500,
            "l2_regularization": 1.0,
            "early_stopping": False,
        },
    ),
    "lightgbm": match("lightgbm", 1000, "lightgbm.LGBMClassifier", reg_lambda=1.0, verbosity=-1),
    "xgboost": match("xgboost", 1000, "xgboost.XGBClassifier", {"learning_rate": 0.03}, learning_rate=0.03),
}
ELSEWHERE = {  # imbalanced-ensemble holds scikit-learn back, so these peers need an environment of their own
    "rusboost": match("rusboost", 50, IMBENS + "RUSBoostClassifier", estimator=DEPTH_3),
    "overboost": match("overboost", 10, IMBENS + "OverBoostClassifier", estimator=DEPTH_3),
    "smoteboost": match("smoteboost", 10, IMBENS + "SMOTEBoostClassifier", estimator=DEPTH_3),
    "adacost": match("adacost", 10, IMBENS + "AdaCostClassifier", estimator=DEPTH_3),
    "balance_cascade": match("balance_cascade", 10, IMBENS + "BalanceCascadeClassifier", estimator=ADABOOST, n_jobs=-1),
    "self_paced": match("self_paced", 50, IMBENS + "SelfPacedEnsembleClassifier", n_jobs=-1),
    "intelex_forest": match("random_forest", 100, "sklearnex.ensemble.RandomForestClassifier", n_jobs=-1),
}
MATCHES = HEADLINE | OTHERS | WRAPPED | ELSEWHERE

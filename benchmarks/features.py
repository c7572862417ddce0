"""What users do around a fit, each beside the Python that they would otherwise write."""

import io
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import shap
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import Json, Server, ok
from benchmarks.matches import MATCHES
from benchmarks.measure import cost_of, print_heading, print_row, served_cost
from benchmarks.peer import build
from benchmarks.shapes import Shape, generate
from service.model import load_model

FOREST = MATCHES["balanced_random_forest"]
COMPARED = [MATCHES[name] for name in ("balanced_random_forest", "under_bagging", "easy_ensemble")]
TRAINING_ROWS, FRESH_ROWS, EXPLAINED_ROWS = 72_000, 500_000, 200


class Contest:
    """The same forest and tables on both sides."""

    def __init__(self, server: Server, folder: Path, seed: int) -> None:
        self.server, self.folder = server, folder
        whole = generate(Shape(rows=TRAINING_ROWS + FRESH_ROWS), seed)[0].arrow().to_pandas()
        self.x, self.y = whole[:TRAINING_ROWS].drop(columns="target"), whole["target"][:TRAINING_ROWS]
        whole[TRAINING_ROWS:].to_parquet(folder / "fresh.parquet", index=False)
        self.dataset = server.upload(whole[:TRAINING_ROWS].to_parquet(index=False), "table.parquet")
        self.fresh = server.upload(folder / "fresh.parquet")
        self.model = server.train(self.dataset, "target", ensemble=FOREST.ours)
        self.forest = build(FOREST.peer).fit(self.x, self.y)

    def report(self, name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
        print_row(name, served_cost(self.server, ours), cost_of(theirs))

    def job(self, path: str, **body: object) -> Json:
        job = self.server.finish(ok(self.server.http.post(path, json=body))["id"])
        if job["status"] != "succeeded":
            raise RuntimeError(job["error"])
        return job

    def comparison(self) -> None:
        def cross_validate() -> None:
            baseline = make_pipeline(StandardScaler(), LogisticRegression())
            for peer in [*(build(each.peer) for each in COMPARED), baseline]:
                _measure(self.y, cross_val_predict(peer, self.x, self.y, method="predict_proba")[:, 1])
                peer.fit(self.x, self.y)

        body = {"dataset_id": self.dataset, "target": "target", "ensembles": [each.ours for each in COMPARED]}
        self.report(
            "Compare three methods and a baseline", partial(self.job, "/v1/comparisons", **body), cross_validate
        )

    def evaluation(self) -> None:
        def evaluate() -> None:
            fresh = pd.read_parquet(self.folder / "fresh.parquet")
            _measure(fresh.pop("target"), self.forest.predict_proba(fresh)[:, 1])

        ours = partial(self.job, f"/v1/models/{self.model}/evaluations", dataset_id=self.fresh)
        self.report(f"Evaluate on {FRESH_ROWS:,} rows", ours, evaluate)

    def scoring(self) -> None:
        def ours() -> None:
            job = self.job(f"/v1/models/{self.model}/scorings", dataset_id=self.fresh, keep=["x0"])
            self.server.http.get(f"/v1/jobs/{job['id']}/file").raise_for_status()

        def theirs() -> None:
            fresh = pd.read_parquet(self.folder / "fresh.parquet", columns=list(self.x))
            probabilities = self.forest.predict_proba(fresh)
            fresh[["x0"]].assign(
                label=probabilities.argmax(axis=1), no=probabilities[:, 0], yes=probabilities[:, 1]
            ).to_csv(io.BytesIO())

        self.report(f"Score {FRESH_ROWS:,} stored rows to CSV", ours, theirs)

    def reasons(self) -> None:
        rows, explainer = self.x[:EXPLAINED_ROWS], shap.TreeExplainer(self.forest)
        path, body = f"/v1/models/{self.model}/predict?reasons=3", {"rows": rows.to_dict("records")}
        self.report(
            f"Reasons for {EXPLAINED_ROWS} rows",
            lambda: ok(self.server.http.post(path, json=body)),
            partial(explainer.shap_values, rows),
        )

    def loading(self) -> None:
        ours, theirs = self.folder / "model.npz", self.folder / "model.joblib"
        ours.write_bytes(self.server.http.get(f"/v1/models/{self.model}/file").content)
        joblib.dump(self.forest, theirs)
        print_row("Load a model file", cost_of(partial(load_model, ours)), cost_of(partial(joblib.load, theirs)))


def _measure(y: pd.Series, probabilities: np.ndarray) -> None:
    scores = metrics.average_precision_score, metrics.roc_auc_score, metrics.brier_score_loss, metrics.log_loss
    for measure in (*scores, metrics.precision_recall_curve, metrics.roc_curve):
        measure(y, probabilities)
    metrics.confusion_matrix(y, probabilities > 0.5)


def features(server: Server, options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(server, Path(folder), options.seed)
        print_heading("With a balanced forest")
        for part in (contest.comparison, contest.evaluation, contest.scoring, contest.reasons, contest.loading):
            part()

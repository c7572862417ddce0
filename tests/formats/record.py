"""Record a small data folder and model file in today's formats, for every later release to be tested on.

Run `python -m tests.formats.record` after adding a migration or raising the model file's version.
"""

import json
import shutil
from pathlib import Path

from alembic.script import ScriptDirectory

from benchmarks.harness import PAYMENTS, running
from service.bundled import bundled
from service.model.file import FORMAT_VERSION
from service.store.backup import copy_data
from tests.helpers import RISKY, SAFE

SCHEMA = ScriptDirectory(str(bundled("migrations"))).get_current_head()
CURRENT = Path(__file__).with_name(f"schema-{SCHEMA}-model-{FORMAT_VERSION}")

ROWS = [row | {"fraud": "no"} for row in (RISKY, SAFE, RISKY | {"country": "JP", "amount": None})]
TREES = [{"algorithm": name, "n_estimators": 3} for name in ("balanced_random_forest", "adaboost", "lightgbm")]
OTHERS = [{"algorithm": name} for name in ("logistic_regression", "knn", "naive_bayes", "svm")]
JOBS = [
    {"target": "fraud", "ensemble": {"algorithm": "stacking", "members": TREES + OTHERS}},
    {"target": "channel", "ensemble": {"algorithm": "voting", "members": TREES}, "validation": {"method": "holdout"}},
    {"target": "amount", "ensemble": {"algorithm": "extra_trees", "n_estimators": 2}, "validation": {"method": "none"}},
]


def main():
    shutil.rmtree(CURRENT, ignore_errors=True)
    with running() as server:
        dataset_id = server.upload(b"\n".join(PAYMENTS.read_bytes().splitlines()[:401]))
        models = [server.train(dataset_id, **job) for job in JOBS]
        expected = {"rows": ROWS, "replies": [server.predict(model_id, ROWS) for model_id in models]}
        copy_data(server.data_dir, CURRENT / "data")
        (CURRENT / "model.npz").write_bytes(server.http.get(f"/v1/models/{models[0]}/file").raise_for_status().content)
    (CURRENT / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()

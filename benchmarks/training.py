"""Time a job, from its submission to its stored model, beside a peer's fit on every core."""

import io
import json
import os
import select
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import psutil
import pyarrow.csv
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Json, Server
from benchmarks.matches import ELSEWHERE, HEADLINE, MATCHES, OTHERS
from benchmarks.measure import Cost, print_heading, print_row, served_cost, watching
from benchmarks.shapes import SHAPES, Shape, Table, generate

TEST_CELLS = 3_000_000


def bare_fits(server: Server, options: Namespace) -> None:
    race(server, "standard", list(MATCHES), options, calibrated=False)


def default_jobs(server: Server, options: Namespace) -> None:
    race(server, "standard", list(MATCHES), options, calibrated=True)


def other_shapes(server: Server, options: Namespace) -> None:
    for name in options.shapes:
        race(server, name, list(HEADLINE | OTHERS | ELSEWHERE), options, calibrated=False)


def scaling(server: Server, options: Namespace) -> None:
    tall = SHAPES["tall"]
    shapes = tall._replace(rows=tall.rows // 10), tall
    datasets = [server.upload(generate(shape, options.seed)[0].parquet(), "table.parquet") for shape in shapes]
    matrix_megabytes = tall.rows * tall.columns * 4 / 2**20
    print(f"\n| Job | {shapes[0].rows:,} rows, s | {tall.rows:,} rows, s | Ratio | MiB | Float32 matrices |")
    print("|---|" + "--:|" * 5)
    jobs = [(name, False) for name in options.methods or HEADLINE] + [("balanced_random_forest", True)]
    for name, calibrated in jobs:
        small, large = (_time_job(server, dataset, MATCHES[name].ours, calibrated)[0] for dataset in datasets)
        print(
            f"| `{name}`{', default job' * calibrated} | {small.seconds:.3g} | {large.seconds:.3g} |",
            f"{large.seconds / small.seconds:.1f} | {large.megabytes:,.0f} |",
            f"{large.megabytes / matrix_megabytes:.1f} |",
            flush=True,
        )


def race(server: Server, shape_name: str, methods: Sequence[str], options: Namespace, *, calibrated: bool) -> None:
    shape: Shape = SHAPES[shape_name]
    shape = shape._replace(rows=options.rows or shape.rows, columns=options.columns or shape.columns)
    train, test = generate(shape, options.seed)
    test = test._replace(x=test.x[: TEST_CELLS // shape.columns], y=test.y[: TEST_CELLS // shape.columns])
    dataset, ratios = server.upload(train.parquet(), "table.parquet"), {}
    kind = "Default job" if calibrated else "Bare fit"
    print_heading(f"{kind}, {shape_name}: {shape.rows:,} by {shape.columns:,}", "AUC", "Peer's AUC")
    with tempfile.TemporaryDirectory() as folder:
        for name, array in {"x_train": train.for_peers(), "y_train": train.y, "x_test": test.for_peers()}.items():
            np.save(Path(folder) / name, array)
        for name in options.methods or methods:
            if (python := options.peer_python if name in ELSEWHERE else sys.executable) is None:
                continue
            ensemble, peer = MATCHES[name]
            if calibrated:
                peer = {"class": "sklearn.calibration.CalibratedClassifierCV", "estimator": peer, "ensemble": False}
            ours, model = _time_job(server, dataset, ensemble, calibrated)
            theirs = _time_peer(python, Path(folder), peer, max(options.patience, 2 * ours.seconds))
            their_auc = _mean_auc(test, np.load(Path(folder, "scores.npy"))) if theirs.finished else ""
            print_row(f"`{name}`", ours, theirs, _mean_auc(test, _scores(server, model, test)), their_auc)
            ratios[name] = theirs.seconds / ours.seconds
    if ratios.keys() >= HEADLINE.keys():
        print(f"\nGeometric mean of the first {len(HEADLINE)}: {geometric_mean(map(ratios.get, HEADLINE)):.1f}x")


def _time_job(server: Server, dataset: str, ensemble: Json, calibrated: bool) -> tuple[Cost, str]:
    validation, models = {"method": "cross_validation" if calibrated else "none"}, list[str]()

    def train() -> None:
        models.append(server.train(dataset, "target", ensemble=ensemble, validation=validation, seed=len(models)))

    return served_cost(server, train), models[0]


def _time_peer(python: str, folder: Path, peer: Json, patience: float) -> Cost:
    command = [python, Path(__file__).with_name("peer.py"), folder, json.dumps(peer)]
    quiet = os.environ | {"PYTHONWARNINGS": "ignore"}
    with psutil.Popen(
        command, env=quiet, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        process.stdout.readline()
        with watching(process) as growth:
            print(file=process.stdin)
            finished = select.select([process.stdout], [], [], patience)[0]
        if finished:
            return Cost(float(process.stdout.readline()), max(growth))
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                if "resource_tracker" not in " ".join(member.cmdline()):  # it lives on to delete joblib's files
                    member.kill()
    return Cost(patience, max(growth), finished=False)


def _scores(server: Server, model: str, test: Table) -> np.ndarray:
    rows = io.BytesIO()
    pyarrow.csv.write_csv(test.arrow(), rows)
    return np.array(server.predict(model, rows.getvalue())["probabilities"])


def _mean_auc(test: Table, scores: np.ndarray) -> str:
    return f"{np.mean([roc_auc_score(test.y == k, scores[:, k]) for k in range(1, scores.shape[1])]):.3f}"

"""What the default job claims and then gets on dependent rows, beside shuffled folds, and what finding out costs."""

import io
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sklearn.metrics import average_precision_score, brier_score_loss

from benchmarks.dependent import card_payments, chargebacks, independent, readings, visits
from benchmarks.harness import Server
from benchmarks.measure import cost_of, seconds_of
from service.tables import ReadOptions, TableLimits, ingest
from service.training.preparation.prepared_data import prepare
from service.training.preparation.target import Source
from service.training.request import Setup

Table = dict[str, np.ndarray]
SHUFFLED = {"method": "cross_validation"}


def _cases(seed: int) -> Iterator[tuple[str, Table, Table]]:
    """A name, a table, and the rows that its model would later meet."""

    def halves(table: Table) -> tuple[Table, Table]:
        half = len(table["target"]) // 2
        return {name: cells[:half] for name, cells in table.items()}, {name: c[half:] for name, c in table.items()}

    yield "Patients with several visits", *halves(visits(4000, seed))
    yield "Sensors with a clock", *halves(readings(60_000, seed))
    past, future = halves(readings(60_000, seed + 1))
    yield "Sensors with no clock", {name: cells for name, cells in past.items() if name != "read_at"}, future
    yield "Cards and terminals", *halves(card_payments(80_000, 240, seed))
    yield (
        "Labels 7 to 30 days late",
        chargebacks(40_000, seed=seed),
        halves(chargebacks(80_000, 240, (0, 0), seed + 1))[1],
    )
    yield "Independent rows", *halves(independent(40_000, seed))


def _csv(table: Table) -> bytes:
    file = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(table), file)
    return file.getvalue()


def _outcome(server: Server, dataset: str, future: Table, **fields: object) -> tuple[str, float]:
    """The claim, the average precision and Brier skill on the future, and the job's seconds."""
    models = []
    seconds = seconds_of(lambda: models.append(server.train(dataset, "target", **fields)))
    claim = server.get(f"/v1/models/{models[0]}")["metrics"]["average_precision"]
    y, probabilities = future["target"], np.array(server.predict(models[0], _csv(future))["probabilities"])[:, 1]
    skill = 1 - brier_score_loss(y, probabilities) / y.var()
    return f"{claim:.2f} | {average_precision_score(y, probabilities):.2f} | {skill:.2f}", seconds


def _search_seconds(table: Table, threads: int) -> float:
    """Preparing the table with the trial fits, less preparing it from their outcome."""
    with tempfile.TemporaryDirectory() as folder:
        text, stored = Path(folder, "table.csv"), Path(folder, "table.arrow")
        text.write_bytes(_csv(table))
        source = Source(stored, ingest(text, text.name, stored, ReadOptions(), TableLimits()))
        search = partial(prepare, source, Setup(target="target"), threads)
        return cost_of(search).seconds - cost_of(partial(search, search().plan)).seconds


def splits(server: Server, options: Namespace) -> None:
    print("\n| Table | Default: claims | Gets | Skill | Shuffled: claims | Gets | Skill | Search, of the job's time |")
    print("|---|" + "--:|" * 7)
    for name, table, future in _cases(options.seed):
        dataset = server.upload(_csv(table))
        default, seconds = _outcome(server, dataset, future)
        shuffled, _ = _outcome(server, dataset, future, validation=SHUFFLED)
        print(f"| {name} | {default} | {shuffled} | {_search_seconds(table, threads=2) / seconds:.0%} |", flush=True)

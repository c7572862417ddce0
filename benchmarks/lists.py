"""Read the list of jobs as it grows. No peer keeps such a list, so a short one stands in."""

from argparse import Namespace
from functools import partial
from statistics import median

from benchmarks.harness import PAYMENTS, Server
from benchmarks.measure import seconds_of
from service.settings import Settings
from service.store.database.orm import JobRow
from service.store.database.queries import get
from service.store.ids import new_id
from service.store.store import open_store

SIZES = (100, 10_000)
REQUESTS = 50


def lists(server: Server, options: Namespace) -> None:
    dataset = server.upload(PAYMENTS)
    job = server.finish(server.submit(dataset, "fraud", ensemble={"algorithm": "tree"}))
    database = open_store(Settings(data_dir=server.data_dir)).database
    row = get(database, JobRow, job["id"])
    fields = {column: getattr(row, column) for column in JobRow.__table__.columns.keys()}  # noqa: SIM118
    queries = {
        "The newest 50": {},
        "The 50 of a dataset": {"dataset_id": dataset},
        "A status that none has": {"status": "failed"},
        "A kind that none has": {"kind": "score"},
    }
    times = {name: list[float]() for name in queries}
    for added in (SIZES[0], SIZES[1] - SIZES[0]):
        with database.write() as session:  # copies of a real job, since running so many would take minutes
            session.add_all(JobRow(**fields | {"id": new_id("job")}) for _ in range(added))
        for name, query in queries.items():
            times[name].append(median(seconds_of(partial(server.get, "/v1/jobs", **query)) for _ in range(REQUESTS)))
    database.close()
    print(f"\n| Jobs listed | Among {SIZES[0]:,}, ms | Among {SIZES[1]:,}, ms |\n|---|--:|--:|")
    for name, (few, many) in times.items():
        print(f"| {name} | {1000 * few:.1f} | {1000 * many:.1f} |")

"""Time one `auto` job on one and on two single-core Dask workers, and the cost of sending them a task.

    python -m benchmarks.cluster [--rows N] [--repeats N]

It needs the programs that docs/deployment.md lists under Testing.
"""

import argparse
import time
from contextlib import ExitStack, closing
from statistics import median

from benchmarks.harness import Server, eventually
from benchmarks.shapes import Shape, generate
from benchmarks.stack import Container, let_in, running_stack, up
from service.jobs.executors.dask.cluster import Cluster
from service.jobs.tasks import Task

NOTHING = Task(id)


def time_job(server: Server, dataset_id: str, **fields: object) -> float:
    started = time.perf_counter()
    server.train(dataset_id, "target", **fields)
    return time.perf_counter() - started


def time_tasks(cluster: Cluster, at_once: int) -> float:
    started = time.perf_counter()
    for future in [cluster.submit(NOTHING, lambda progress, stage: None) for _ in range(at_once)]:
        future.result().unwrap()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    with running_stack() as stack, ExitStack() as running:
        shared = stack.new_deployment()
        api, scheduler = Container(stack, "api", **shared), Container(stack, "scheduler")
        running.enter_context(up(scheduler, api))
        let_in(api)
        table, tiny = (api.upload(generate(Shape(rows, rare=0.05), 0)[0].parquet()) for rows in (options.rows, 500))
        cluster = running.enter_context(
            closing(Cluster(api.environment["RAREFY_DASK_SCHEDULER"], shared["RAREFY_STORAGE_URL"], True))
        )
        seconds = []
        for count in (1, 2):
            running.enter_context(up(Container(stack, "worker", **shared)))
            eventually(lambda count=count: cluster.count_workers() == count)
            time_job(api, tiny)
            seconds.append(median(time_job(api, table) for _ in range(options.repeats)))
            print(f"auto on {count} worker(s): {seconds[-1]:.2f} s, {seconds[0] / seconds[-1]:.2f}x", flush=True)

        print(f"one empty task, there and back: {median(time_tasks(cluster, 1) for _ in range(30)) * 1e3:.1f} ms")
        before = sum(scheduler.process.cpu_times()[:2])
        print(f"500 empty tasks at once: {time_tasks(cluster, 500) / 500 * 1e3:.1f} ms each")
        print(f"the scheduler's CPU: {(sum(scheduler.process.cpu_times()[:2]) - before) / 500 * 1e3:.1f} ms each")
        smallest = {"ensemble": {"algorithm": "bagging", "n_estimators": 1}, "validation": {"method": "none"}}
        print(f"the smallest job: {median(time_job(api, tiny, **smallest) for _ in range(9)) * 1e3:.0f} ms")


if __name__ == "__main__":
    main()

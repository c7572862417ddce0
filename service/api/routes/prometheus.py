"""The page that Prometheus scrapes."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from service.api.server.runtime import Parts, Runtime
from service.errors import Unavailable
from service.telemetry import REGISTRY

router = APIRouter(tags=["health"])


@dataclass
class Scrape(Collector):
    parts: Runtime

    def collect(self) -> Iterator[Metric]:
        if self.parts.settings.http_workers > 1:
            yield from MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        else:
            yield from REGISTRY.collect()
        try:
            counts = self.parts.queue.count_active()
        except Unavailable:  # predictions go on without the database, and their figures matter most then
            return
        yield GaugeMetricFamily("rarefy_queue_depth", "Jobs that wait to run.", counts.get("queued", 0))
        yield GaugeMetricFamily("rarefy_jobs_running", "Jobs that are running.", counts.get("running", 0))


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(parts: Parts) -> PlainTextResponse:
    """Latency, predictions, the queue and the outcomes of jobs, summed over the processes, for Prometheus."""
    return PlainTextResponse(generate_latest(Scrape(parts)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

"""What a serving process counts for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Histogram

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # where several processes keep their counts; read as the library loads
BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

REGISTRY = CollectorRegistry()
REQUEST_SECONDS = Histogram(
    "rarefy_request_duration_seconds",
    "From a request's headers to the end of its reply.",
    ["method", "route", "status"],
    buckets=BUCKETS,
    registry=REGISTRY,
)
PREDICTIONS = Counter("rarefy_predictions", "Rows that requests had scored.", ["model_id"], registry=REGISTRY)
JOBS_ENDED = Counter("rarefy_jobs_ended", "Jobs that ended, by outcome.", ["kind", "status"], registry=REGISTRY)

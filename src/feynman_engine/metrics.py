"""What this process has counted. The figures that live in the database are in `http/operations.py`."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

SUBMISSIONS = Counter("feynman_submissions", "Accepted submissions", ["engine", "outcome"])
ATTEMPT_SECONDS = Histogram(
    "feynman_job_attempt_seconds",
    "Time from locking a job to the end of that attempt",
    ["job_type", "outcome"],
    buckets=(0.1, 0.5, 1, 2.5, 5, 10, 20, 40, 60, 120, 180),
)
RESCUES = Counter("feynman_job_rescues", "Jobs that the rescuer found stranded", ["cause"])
MODEL_CALLS = Counter("feynman_model_calls", "HTTP calls to a model provider", ["tier", "outcome"])
MODEL_UP = Gauge("feynman_model_up", "0 while this worker waits out an outage of the provider", ["tier"])
MODEL_TOKENS = Counter("feynman_model_tokens", "Tokens that providers reported", ["tier", "kind"])
REQUEST_SECONDS = Histogram("feynman_http_request_seconds", "Time to answer", ["route", "status"])

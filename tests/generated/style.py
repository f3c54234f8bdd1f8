"""The ways in which services differ that have nothing to do with whether they are sound."""

from dataclasses import dataclass

CHOICES = {
    "ids": ["serial", "identity", "uuid from the database", "uuid", "prefixed", "sortable", "snowflake"],
    "names": ["plain", "prefixed", "camel case", "own schema"],
    "times": ["none", "database", "application", "no zone", "milliseconds", "seconds"],
    "binding": ["server", "client", "prepared"],
    "autocommit": [True, False],
    "pool": ["none", "plain", "checked"],
    "activity": ["none", "none", "plain", "with request ids"],
    "lines": [1, 2, 3],
    "key_in": ["header", "body"],
    "outage_status": [500, 503],
    "worker_in": ["thread", "process"],
    "poll_seconds": [0.05, 0.1, 0.2],
    "flavour": [0, 1, 2],
}


@dataclass(frozen=True)
class Style:
    ids: str
    names: str
    times: str
    binding: str
    """Who puts the parameters into a statement."""
    autocommit: bool
    pool: str
    activity: str
    """Whether each transaction of a request that writes also adds a row to an activity log."""
    lines: int
    """How many child rows an order or an invoice has."""
    key_in: str
    outage_status: int
    worker_in: str
    poll_seconds: float
    flavour: int
    """Picks among a design's own sound forms."""

    @classmethod
    def draw(cls, random):
        return cls(**{name: random.choice(choices) for name, choices in CHOICES.items()})

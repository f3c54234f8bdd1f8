"""The plain words that stand beside the harness's own terms."""

LEVELS = {
    "frozen": "the contract demands it",
    "safety": "a breach loses, doubles or leaks data",
    "convention": "a choice of the reference engine",
}
FAULTS = {
    "error": "The step is answered with an error, and has no effect.",
    "throttle": "The step is refused with 429, Too Many Requests.",
    "cut-before": "The connection breaks before the step, which has no effect.",
    "cut-after": "The step is answered, and then the connection breaks.",
    "cut-stream": "A streamed answer breaks off half-way.",
    "lost-ack": "The step takes effect, but its answer is lost, so the service cannot tell.",
    "kill": "The service's process is killed right after the step.",
}

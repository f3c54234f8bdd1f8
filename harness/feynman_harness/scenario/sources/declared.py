"""The requests that a target file or a pack declares."""

import httpx

from feynman_harness.scenario.case import Case
from feynman_harness.scenario.scenario import Scenario
from feynman_harness.target import spec


def scenario_of(operation: spec.Operation) -> Scenario:
    return Scenario(
        operation.name,
        case_of(operation.request),
        tuple(map(case_of, operation.given)),
        operation.until,
        operation.races_itself,
    )


def case_of(request: spec.Request) -> Case:
    """Equal requests give equal cases, so two operations can share a `given`."""
    encoded = httpx.Request(request.method, "/", json=request.json_body, content=request.body)
    headers = {name: value for name, value in encoded.headers.items() if name == "content-type"}
    headers |= {name.lower(): value for name, value in request.headers.items()}
    return Case(
        "the target file",
        request.method,
        request.path,
        headers,
        encoded.read(),
        request.user,
        is_declared=True,
    )

"""The requests that a target file or a pack declares."""

import hashlib
from dataclasses import replace
from typing import Any

import httpx

from feynman_harness.scenario.case import Case
from feynman_harness.scenario.scenario import Scenario
from feynman_harness.target import spec
from feynman_harness.target.request import Body, Request, Upload

BOUNDARY = "feynman-6f1c0d9a4b7e"


def scenario_of(operation: spec.Operation) -> Scenario:
    cases: list[Case] = []
    slots: dict[str, str] = {}
    for request in (*operation.given, operation.request):
        case = replace(case_of(request), placeholders=dict(slots))
        # Two operations in a race share a value only if they captured it with the same request.
        owner = hashlib.sha256(repr(case).encode()).hexdigest()[:16]
        slots |= {name: f"{name} {owner}" for name in request.capture}
        cases.append(replace(case, capture={slots[name]: how for name, how in request.capture.items()}))
    return Scenario(operation.name, cases[-1], tuple(cases[:-1]), operation.until, operation.races_itself)


def case_of(request: Request) -> Case:
    """Equal requests give equal cases, so two operations can share a `given`."""
    headers, body = encoded(request)
    own = {name.lower(): value for name, value in request.headers.items()}
    headers = own | headers if request.multipart else headers | own  # only ours names the boundary
    return Case(
        "the target file", request.method, request.path, headers, body, request.user, is_declared=True
    )


def encoded(body: Body) -> tuple[dict[str, str], bytes]:
    """The body's bytes, and the Content-Type header that they need, if any."""
    parts = [
        (name, _part(value))
        for name, values in (body.multipart or {}).items()
        for value in (values if isinstance(values, list) else [values])
    ]
    request = httpx.Request(
        "POST",
        "/",
        headers={"content-type": f"multipart/form-data; boundary={BOUNDARY}"} if parts else {},
        json=body.json_body,
        content=body.body,
        data=body.form,
        files=parts,
    )
    return {name: value for name, value in request.headers.items() if name == "content-type"}, request.read()


def _part(value: str | Upload) -> Any:
    if isinstance(value, str):
        return None, value
    return value.filename, value.base64 or value.content.encode(), value.content_type

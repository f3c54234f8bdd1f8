"""Who sent each recorded request, as far as the recording shows it or has had it removed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from feynman_harness.scenario.case import Case, cookies_in
from feynman_harness.scenario.embedded import looks_generated
from feynman_harness.scenario.fields import fields_of
from feynman_harness.store import Table

PASSWORD = re.compile(r"passw|passcode|pwd|^pass$|client_?secret", re.IGNORECASE)
SIGN_IN = re.compile(r"log-?_?in|sign-?_?(in|up)|auth|session|refresh|/token/?$", re.IGNORECASE)
ACCESS_TOKENS = ("accesstoken", "access", "token", "jwt", "authtoken", "idtoken")


def sends_password(case: Case) -> bool:
    return any(PASSWORD.search(field.name) for field in fields_of(case) if field.place in ("body", "query"))


def with_jars(cases: Iterable[Case]) -> Iterator[Case]:
    """Give each recorded browser a cookie jar of its own, by following the cookies that it was given."""
    jar_of = Table()
    for case in cases:
        sent = cookies_in(case.credentials.get("cookie", ""))
        # The longest value is the likeliest to be a session's. Many browsers share `lang=en`.
        owners = [
            (jar, value)
            for name, value in sorted(sent.items(), key=lambda cookie: -len(cookie[1]))
            if (jar := jar_of.get(f"{name}={value}"))
        ]
        jars = tuple(
            dict.fromkeys(jar for jar, value in owners if looks_generated(value) or jar == owners[0][0])
        )
        if not sent and case.recorded.status:
            jars = (case.source,)
        case = replace(case, own_jars=jars)
        for name, value in case.recorded.cookies.items():
            jar_of.put(f"{name}={value}", case.jars[0])
        jar_of.keep()
        yield case


def with_tokens(cases: Iterable[Case]) -> Iterator[Case]:
    """Put back the Authorization header that Chrome strips, with the token that the last sign-in gave."""
    token = None
    for case in cases:
        is_sign_in = not case.is_read and sends_password(case)
        if token and case.user is not None and not is_sign_in:
            case = replace(case, credentials=case.credentials | {"authorization": f"Bearer {token}"})
        if is_sign_in or SIGN_IN.search(case.path.partition("?")[0]):
            token = _access_token(case.recorded.body) or token
        yield case


def _access_token(body: Any) -> str | None:
    if not isinstance(body, dict):
        return None
    members = {key.lower().replace("_", ""): value for key, value in body.items()}
    own = (members[name] for name in ACCESS_TOKENS if isinstance(members.get(name), str))
    return next(own, None) or next(filter(None, map(_access_token, body.values())), None)

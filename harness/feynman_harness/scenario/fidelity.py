"""Whether a replay did what the recording did. If it did not, to agree with it proves nothing."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from feynman_harness.scenario.case import STILL_OPEN, Case, Response
from feynman_harness.scenario.stand_ins import VARIABLE

NAMED = 3
REDIRECTS = (301, 302, 303, 307, 308)
NO_SUCH_ROUTE = {404, 405, 501}
SIGN_IN_PAGE = re.compile(r"log-?_?in|sign-?_?in|session/new", re.IGNORECASE)


def is_success(answer: Response) -> bool:
    """By its status, and by its body where a protocol reports errors with 200, as GraphQL and JSON-RPC do."""
    return answer.status is not None and answer.status < 400 and not _reports_error(answer.body)


def shortfall(case: Case, answer: Response) -> str | None:
    """How the answer falls short of the success that was recorded, if it does."""
    recorded = case.recorded
    if recorded.status is None or not is_success(recorded):
        return None
    if answer.status is None or answer.status >= 400:
        return str(answer.status or "no answer")
    if recorded.body and _reports_error(answer.body):
        return f"{answer.status} with an error"
    was_redirect, is_redirect = recorded.status in REDIRECTS, answer.status in REDIRECTS
    if is_redirect and _leads_to_sign_in(answer) and "location" in recorded.headers:
        return None if _leads_to_sign_in(recorded) else "a redirect to the sign-in page"
    # A form that is refused is shown again, with 200.
    if is_redirect != was_redirect and (is_redirect or not case.is_read):
        return f"{answer.status}, not {recorded.status}"
    return None


def _reports_error(body: Any) -> bool:
    if not isinstance(body, dict):
        return False
    is_graphql = body.get("errors") and body.keys() <= {"errors", "data", "extensions"}
    is_rpc = body.get("error") and body.keys() <= {
        "error",
        "jsonrpc",
        "id",
        "ok",
        "success",
        "message",
        "code",
    }
    return bool(is_graphql or is_rpc)


def _leads_to_sign_in(answer: Response) -> bool:
    return bool(SIGN_IN_PAGE.search(answer.headers.get("location", "").partition("?")[0]))


@dataclass
class _Host:
    """The requests that were recorded on their way to one host."""

    counts: Counter[str] = field(default_factory=Counter)
    refusals: set[int | None] = field(default_factory=set)
    strayed: list[str] = field(default_factory=list)
    """The first few that succeeded when recorded and fail now."""
    unexplained: list[str] = field(default_factory=list)
    """The first few with no recorded status that are refused."""

    @property
    def works(self) -> bool:
        # An application for one page answers 200 to any GET, so a write says more.
        return bool(self.counts["writes done"] if self.counts["writes"] else self.counts["done"])


class Fidelity:
    def __init__(self) -> None:
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._open_streams: set[str] = set()

    def add(self, case: Case, answer: Response) -> None:
        host, succeeded = self._hosts[case.origin], is_success(answer)
        strayed, is_unexplained = shortfall(case, answer), not (succeeded or case.recorded.status)
        facts = {
            "all": True,
            "done": succeeded,
            "writes": not case.is_read,
            "writes done": not case.is_read and succeeded,
            "strayed": strayed,
            "stand-ins": strayed and case.stand_ins,
            "unexplained": is_unexplained,
            "unexplained writes": is_unexplained and not case.is_read,
        }
        host.counts.update(fact for fact, holds in facts.items() if holds)
        last = answer.body[-1] if isinstance(answer.body, list) and answer.body else None
        if isinstance(last, dict) and last.get("event") == STILL_OPEN:
            self._open_streams.add(case.route)
        if not succeeded:
            host.refusals.add(answer.status)
        examples = host.strayed if strayed else host.unexplained
        if (strayed or is_unexplained) and len(examples) < NAMED:
            examples.append(f"{case.source} ({case.route}) got {strayed or answer.status or 'no answer'}")

    def foreign(self) -> set[str]:
        """The recorded origins that turned out not to be this service, such as that of a page's analytics."""
        working = {origin: host for origin, host in self._hosts.items() if host.works}
        own_sites = set(map(_site, working))
        has_written = any(host.counts["writes done"] for host in working.values())
        return {
            origin
            for origin, host in self._hosts.items()
            if working and not host.works
            if (host.refusals <= NO_SUCH_ROUTE and (has_written or _site(origin) not in own_sites))
            or (has_written and _site(origin) not in own_sites)
        }

    def left_out(self) -> list[str]:
        return [
            f"{self._hosts[origin].counts['all']} requests for {origin}, another host. This service refused them."
            for origin in sorted(self.foreign())
        ] + [
            f"The stream of {route} fell silent and did not end, so later events were not seen."
            for route in sorted(self._open_streams)
        ]

    def doubts(self) -> list[str]:
        foreign = self.foreign()
        hosts = [host for origin, host in self._hosts.items() if origin not in foreign]
        counts = sum((host.counts for host in hosts), Counter[str]())
        doubts = []
        if counts["strayed"]:
            examples = "; ".join([example for host in hosts for example in host.strayed][:NAMED])
            cure = f"If they need a secret that `feynman record` kept aside, set {VARIABLE}. " * bool(
                counts["stand-ins"]
            )
            doubts.append(
                f"{counts['strayed']} of {counts['all']} requests succeeded when they were recorded, and fail on "
                f"replay: {examples}. {cure}Seed the data that they need, say under [auth] how to make a token, "
                "or record again with `feynman record`."
            )
        is_most = 2 * counts["unexplained"] > counts["all"]
        if is_most or (counts["unexplained writes"] and not counts["writes done"]):
            examples = "; ".join([example for host in hosts for example in host.unexplained][:NAMED])
            how_many = (
                f"{counts['unexplained']} of {counts['all']} requests" if is_most else "All writing requests"
            )
            doubts.append(
                f"{how_many} were refused: {examples}. Correct them, or, where a refusal is meant, give the "
                'record its status, as in "response": {"status": 400}.'
            )
        return doubts


def _site(origin: str) -> str:
    """`app.shop.example` and `api.shop.example` are one site."""
    try:
        return ".".join((urlsplit(origin).hostname or "").split(".")[-2:])
    except ValueError:
        return origin

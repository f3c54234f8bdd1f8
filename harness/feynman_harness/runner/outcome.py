"""Turning how a pytest item ended into checks and findings."""

import httpx
import pytest

from feynman_harness.errors import Inconclusive, NotSupported, ServiceDied, StartError, UsageError
from feynman_harness.masking import Secrets
from feynman_harness.oracles.violation import BUILT_IN
from feynman_harness.report.evidence import Evidence, ItemResult
from feynman_harness.report.masked import masked
from feynman_harness.runner import explanation


def record_exception(
    evidence: Evidence,
    clauses: list[str],
    failure: pytest.ExceptionInfo[BaseException],
    log: str,
    secrets: Secrets,
) -> None:
    """Only a failed assertion fails a clause. Any other exception proves nothing, either way."""
    error = failure.value
    message, trace = str(error).strip(), explanation.detail(failure, secrets.mask)
    log = explanation.brief(secrets.mask(log))
    if isinstance(error, ServiceDied):
        trace = message.partition("\n")[2]  # its log says more than the way by which we noticed
    for clause in clauses:
        if isinstance(error, AssertionError | pytest.fail.Exception) and not isinstance(
            error, pytest.xfail.Exception
        ):
            evidence.failed(clause, explanation.summary(failure, secrets.mask), trace, log=log)
        elif isinstance(error, NotSupported | pytest.skip.Exception):
            if clause in _own(clauses):
                evidence.record(clause, "not_checked", message)
        elif isinstance(error, Inconclusive | StartError | UsageError):
            evidence.inconclusive(clause, message)
        elif isinstance(error, httpx.TransportError):
            evidence.inconclusive(clause, f"The service did not answer a request: {error!r}\n\n{log}")
        else:
            cause = f"{type(error).__name__}: {explanation.summary(failure, secrets.mask)}"
            evidence.inconclusive(clause, f"The check broke: {cause}\n\n{trace}\n{log}")
    if isinstance(error, UsageError) or (isinstance(error, StartError) and error.fatal):
        evidence.result.cannot_start = message


def clauses_at_stake(marked: list[str], fixtures: list[str]) -> list[str]:
    """An item's own clauses, and the built-in ones if it sweeps or races, which judges those unasked."""
    return [*marked, *(BUILT_IN if {"sweep", "race"} & set(fixtures) else ())]


def complete(evidence: Evidence, clauses: list[str], seconds: float, secrets: Secrets) -> ItemResult:
    """The item's result, fit to be written: with a check for each of its clauses, and no secret."""
    result = evidence.result
    unsupported = any(check.status == "not_checked" for check in result.checks)
    for clause in _own(clauses) if unsupported else clauses:
        if not any(check.clause == clause for check in result.checks):
            evidence.passed(clause, "\n".join(result.notes))
    for check in result.checks:
        check.seconds = round(seconds / len(result.checks), 3)
    return masked(result, secrets)


def _own(clauses: list[str]) -> list[str]:
    """A race that a target cannot run says nothing of the built-in clauses, which others may yet judge.

    Otherwise the target would have to waive them, and with them their real failures.
    """
    return [clause for clause in clauses if clause not in BUILT_IN] or clauses

"""What counts as a kill: the named check saw the planted fault, and not just a broken or slow service."""

import re

from feynman_harness.oracles.violation import FINISHES, RESUMES, SURVIVES

DEATH = re.compile(r"`.*` (exited with status|was ended by signal)")
TIMEOUT = re.compile(r"Waited \S+ s in vain")
# The engine logs an exception by its type. BullMQ raises a TypeError of its own for a lock that it has lost.
SLIP = re.compile(
    r'(?m)^(?!.*"queue_error").*"error":"((Name|UnboundLocal|Attribute|Type|Key|Import|Compile)Error|Undefined)'
)


def objections(mutant, results):
    """Why the mutant is not killed: a line for each named clause that did not fail as it must."""
    ran = {result.item: result for result in results.items}
    return [
        f"{clause}, in {item}: {objection}"
        for item, clauses in mutant.fails.items()
        for clause in clauses
        if (objection := _objection(mutant, ran[item], clause) if item in ran else "it did not run")
    ]


def all_passed(results):
    statuses = {check.status for result in results.items for check in result.checks}
    return statuses == {"passed"} and len(results.items) == len(results.plan)


def is_timeout(clause, summary):
    return bool(TIMEOUT.match(summary)) or clause in (FINISHES, RESUMES)


def _objection(mutant, result, clause):
    findings = [finding for finding in result.findings if finding.clause == clause]
    if not findings:
        return "; ".join(f"{c.status}: {c.detail}" for c in result.checks if c.clause == clause) or "no check"
    flaws = [_flaw(mutant, finding) for finding in findings]
    return f"{flaws[0]}: {findings[0].summary}\n{findings[0].log}" if all(flaws) else None


def _flaw(mutant, finding):
    if SLIP.search(finding.log):
        return "the edit itself is broken"
    if DEATH.match(finding.summary) and finding.clause != SURVIVES:
        return "a process died"
    if is_timeout(finding.clause, finding.summary) and not (
        mutant.waits_for and mutant.waits_for in finding.summary
    ):
        return "a wait ran out that the mutant does not name"
    if finding.focus.get("fault") == "none" or finding.focus.get("switches") == []:
        return "it fails with no fault and no preemption, which proves nothing of the search"
    return None

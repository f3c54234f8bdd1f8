"""JUnit XML: one test case for each check. What blocks the verdict is never shown as skipped."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from feynman_harness.report.causes import evidence_text
from feynman_harness.report.model import Check, ClauseResult, Finding, Report
from feynman_harness.report.overview import headline, variants
from feynman_harness.report.text import one_line, printable


def render(report: Report) -> str:
    root = Element("testsuites", name=printable(f"feynman {report.command}"))
    title = ", ".join(filter(None, [report.subject.target, variants(report)]))
    if report.partial:
        title += f" (partial run: {report.partial})"
    suite = SubElement(root, "testsuite", name=printable(title), time=f"{report.seconds:.3f}")
    SubElement(SubElement(suite, "properties"), "property", name="verdict", value=printable(headline(report)))
    findings = {finding.id: finding for finding in report.findings}
    for clause in report.clauses:
        stand_in = Check(clause=clause.id, name=clause.says, status="not_checked", detail=clause.reason)
        for check in clause.checks or [stand_in]:
            name = f"{check.name} (run {check.repeat + 1})" if report.stability else check.name
            story = _story(check, findings.get(check.finding or ""))
            _add_case(suite, clause.id, name, _outcome(clause, check), story, check.seconds)
    if report.problems or (report.verdict == "INCONCLUSIVE" and not report.unresolved()):
        _add_case(
            suite, "run", "The run reached a verdict", "error", "\n".join([report.reason, *report.problems])
        )
    for name, path in (("tests", "."), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        count = str(len(suite.findall(f"testcase/{path}")))
        suite.set(name, count)
        root.set(name, count)
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _outcome(clause: ClauseResult, check: Check) -> str | None:
    if check.status == "passed":
        return None
    if "waived" in (clause.status, check.status) or not clause.required:
        return "skipped"
    return "failure" if check.status == "failed" else "error"


def _story(check: Check, finding: Finding | None) -> str:
    if finding is None:
        return check.detail
    accepted = finding.accepted and f"Accepted: {finding.accepted}"
    parts = [check.detail, accepted, evidence_text(finding, len(finding.detail)), f"Replay: {finding.replay}"]
    return "\n\n".join(filter(None, parts))


def _add_case(
    suite: Element, group: str, name: str, outcome: str | None, story: str, seconds: float = 0
) -> None:
    case = SubElement(suite, "testcase", classname=group, name=printable(name), time=f"{seconds:.3f}")
    if outcome:
        message = printable(one_line(story.partition("\n\n")[0]))
        SubElement(case, outcome, message=message).text = printable(story)
